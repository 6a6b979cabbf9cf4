//! Some of a file's bytes, which keep the file alive.

use std::ops::{Deref, Range};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::matrix::Bytes;

#[derive(Clone)]
pub struct Window {
    file: Arc<Bytes>,
    range: Range<usize>,
}

impl Window {
    pub fn whole(file: Bytes) -> Self {
        Self { range: 0..file.len(), file: file.into() }
    }

    pub fn narrowed(&self, start: u64, length: u64) -> Result<Self> {
        let (end, present) = (start.saturating_add(length), self.len());
        ensure!(
            end <= present as u64,
            "the file is cut short at byte {present}, within {length} bytes from byte {start}"
        );
        let range = self.range.start + start as usize..self.range.start + end as usize;
        Ok(Self { file: Arc::clone(&self.file), range })
    }
}

impl Deref for Window {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }
}

impl AsRef<[u8]> for Window {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
