//! Follows the bytes of a file as they are read or written: their checksum, and their progress.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use super::header::CHECKSUM_BYTES;
use crate::model::{Error, ErrorKind, Result};

/// The bytes that are moved at once. They are still in the cache when they are summed.
pub(super) const BLOCK_BYTES: usize = 1 << 19;

pub(super) type Watch<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// Tells one collection's file from another, with no need to read either.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(in crate::collection) struct Fingerprint {
    pub length: u64,
    pub checksum: [u8; CHECKSUM_BYTES],
}

impl Fingerprint {
    /// It leaves the file at its start.
    pub fn of(mut file: &File) -> io::Result<Self> {
        let (length, mut checksum) = (file.metadata()?.len(), [0; CHECKSUM_BYTES]);
        if let Some(start) = length.checked_sub(CHECKSUM_BYTES as u64) {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut checksum)?;
        }
        file.rewind().map(|()| Self { length, checksum })
    }
}

pub(super) struct Tally<'a> {
    hasher: crc32fast::Hasher,
    done: u64,
    /// The bytes before the checksum.
    total: u64,
    callback: Watch<'a>,
}

impl<'a> Tally<'a> {
    pub fn new(file_length: u64, callback: Watch<'a>) -> Result<Self> {
        // Values are copied as they lie in memory.
        if cfg!(target_endian = "big") {
            let message = "a big-endian machine cannot read or write a collection's file";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let total = file_length - CHECKSUM_BYTES as u64;
        Ok(Self { hasher: crc32fast::Hasher::new(), done: 0, total, callback })
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.advance(bytes.len())
    }

    /// For the next bytes, which another thread has summed.
    pub fn add_summed(&mut self, sum: &crc32fast::Hasher, bytes: usize) -> Result<()> {
        self.hasher.combine(sum);
        self.advance(bytes)
    }

    fn advance(&mut self, bytes: usize) -> Result<()> {
        self.done += bytes as u64;
        Error::unless_continued((self.callback)(self.done as f64 / self.total as f64))
    }

    pub fn checksum(self) -> [u8; CHECKSUM_BYTES] {
        self.hasher.finalize().to_le_bytes()
    }
}
