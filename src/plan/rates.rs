//! How fast a device is taken to be.

use std::time::Duration;

use crate::model::{Limits, Vendor};

/// A rough rate for a tuned f32 kernel, good only for keeping launches short.
pub(crate) fn f32_products_per_second(limits: &Limits) -> f64 {
    let per_unit = match limits.vendor {
        _ if limits.is_cpu() => 3e9 * limits.float_lanes.max(4) as f64,
        Vendor::Nvidia => 1.5e11,
        Vendor::Amd => 1e11,
        // Intel counts each execution unit of eight lanes as a compute unit.
        Vendor::Intel => 8e9,
        Vendor::Other => 3e10,
    };
    per_unit * limits.compute_units as f64
}

/// How long a launch should take at most. A GPU may have a display's watchdog over it.
pub(crate) fn launch_time(limits: &Limits) -> Duration {
    Duration::from_millis(if limits.is_cpu() { 400 } else { 100 })
}
