//! Which of the caller's memory an engine is using, so that it never writes where it reads.

use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use crate::model::{Error, Result};
use crate::system::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(super) struct Extent {
    /// The buffer from whose start `bytes` count, or `None` if they are addresses on the host.
    pub within: Option<usize>,
    pub bytes: Range<usize>,
}

/// One use of a buffer, which lasts until it is dropped.
pub(in crate::opencl) struct Claim {
    pub(super) what: &'static str,
    pub(super) extent: Extent,
    pub(super) access: Access,
    pub flags: u64,
}

impl Claim {
    fn conflicts_with(&self, other: &Claim) -> bool {
        let (own, others) = (&self.extent, &other.extent);
        (self.access == Access::Write || other.access == Access::Write)
            && own.within == others.within
            && own.bytes.start < others.bytes.end
            && others.bytes.start < own.bytes.end
    }
}

#[derive(Default)]
pub(super) struct Claims(Mutex<Vec<Weak<Claim>>>);

impl Claims {
    pub(super) fn add(&self, claim: Claim) -> Result<Arc<Claim>> {
        let mut claims = lock(&self.0);
        claims.retain(|known| known.strong_count() > 0);
        let mut live = claims.iter().filter_map(Weak::upgrade);
        if let Some(known) = live.find(|known| known.conflicts_with(&claim)) {
            let message = format!("{} overlaps {}, which is in use", claim.what, known.what);
            return Err(Error::invalid(message));
        }
        let claim = Arc::new(claim);
        claims.push(Arc::downgrade(&claim));
        Ok(claim)
    }
}
