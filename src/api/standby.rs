//! Decides when an `auto` engine answers on the host, in its device's place.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::compute::OpenDevice;
use crate::device::host;

/// About what it takes to load a GPU's driver, open the card and build the first kernels.
const START_SECONDS: f64 = 0.4;

/// About what a search from host memory takes on a GPU that has started, however small it is.
const CALL_SECONDS: f64 = 1e-4;

pub(super) struct Standby {
    pub host: [OpenDevice; 1],
    /// The host's work so far, in nanoseconds. Once that would have paid for the device's start, the
    /// device starts, so a long run of small jobs loses at most that much.
    spent: AtomicU64,
}

impl Standby {
    pub fn new() -> Self {
        Self { host: [OpenDevice { device: host(), accelerator: None }], spent: AtomicU64::new(0) }
    }

    /// Whether the host would be done with so many seconds of work before a GPU.
    pub fn is_sooner(&self, seconds: f64, has_device_started: bool) -> bool {
        let spent = 1e-9 * self.spent.load(Ordering::Relaxed) as f64;
        seconds < CALL_SECONDS || !has_device_started && spent + seconds < START_SECONDS
    }

    pub fn spend(&self, seconds: f64) {
        self.spent.fetch_add((1e9 * seconds.min(START_SECONDS)) as u64, Ordering::Relaxed);
    }
}
