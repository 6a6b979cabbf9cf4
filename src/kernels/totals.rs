//! The counts that finishing kernels keep. `Totals` in `common.cl` describes them.

use crate::compute::{Buffer, Run};
use crate::model::{Error, Result};

pub(crate) struct Totals {
    pub listed: u64,
    pub scored: u64,
    pub unsettled: usize,
}

impl Totals {
    /// It fails if a kernel has caught a lower bound above a true distance.
    pub fn read(run: &Run<'_>, buffer: &Buffer) -> Result<Self> {
        Self::new(run.read(buffer, 1)?[0])
    }

    pub(super) fn new(words: [u32; 4]) -> Result<Self> {
        match words {
            [listed, scored, unsettled, 0] => Ok(Self {
                listed: listed.into(),
                scored: scored.into(),
                unsettled: unsettled as usize,
            }),
            _ => Err(Error::wrong_bound()),
        }
    }
}
