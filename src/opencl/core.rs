//! What all the objects of one context share.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::driver::{Driver, Handle, Raw};
use super::facts::DeviceId;
use crate::model::{Error, ErrorKind, Limits, Result};

/// The part of a context that its objects keep alive. It holds none of them, so there is no cycle.
pub(super) struct Core {
    handle: Handle,
    id: DeviceId,
    pub(super) limits: Limits,
    pub(super) usage: Usage,
}

impl Core {
    pub(super) fn new(handle: Handle, id: DeviceId, limits: &Limits) -> Self {
        Self { handle, id, limits: limits.clone(), usage: Usage::default() }
    }

    pub(super) fn raw(&self) -> Raw {
        self.handle.raw()
    }

    pub(super) fn device(&self) -> Raw {
        self.id.device
    }

    pub(super) fn driver(&self) -> &Driver {
        self.handle.driver()
    }

    /// Refuses an object of another context, which not every driver would notice.
    pub(super) fn check_owns(&self, what: &str, owner: &Core) -> Result<()> {
        if ptr::eq(self, owner) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::WrongEngine, format!("the {what} belongs to another engine")))
    }
}

/// The bytes in one context's buffers.
#[derive(Default)]
pub(crate) struct Usage {
    live: AtomicU64,
    peak: AtomicU64,
}

impl Usage {
    #[cfg(test)]
    pub(super) fn live(&self) -> u64 {
        self.live.load(Relaxed)
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.peak.fetch_max(self.live.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub(crate) fn subtract(&self, bytes: u64) {
        self.live.fetch_sub(bytes, Relaxed);
    }
}
