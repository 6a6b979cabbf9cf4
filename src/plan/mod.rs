//! Pure functions from a device's limits and a shape to samples, batches and shards.

mod batch;
mod exact;
mod memory;
mod sampling;
mod scatter;
mod tree;

use std::time::Duration;

pub(crate) use batch::{Attempt, Batch, ScanShape, Work};
pub(crate) use exact::ExactBatch;
pub(crate) use memory::{Budget, MemoryPlan, Placement};
pub(crate) use scatter::Scatter;
pub(crate) use tree::TreePlan;

use crate::DeviceKind;
use crate::device::{Limits, Vendor};

pub(crate) fn is_cpu(limits: &Limits) -> bool {
    limits.kind == DeviceKind::Cpu
}

/// A rough rate for a tuned f32 kernel, good only for keeping launches short.
pub(crate) fn f32_products_per_second(limits: &Limits) -> f64 {
    let per_unit = match limits.vendor {
        _ if is_cpu(limits) => 3e9 * limits.float_lanes.max(4) as f64,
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
    Duration::from_millis(if is_cpu(limits) { 400 } else { 100 })
}

/// The work-group size, a power of two, for kernels that give each of `queries` a work-group with
/// about `entries` things to handle.
pub(crate) fn query_group_size(limits: &Limits, queries: usize, entries: usize) -> usize {
    let wanted = match entries {
        _ if is_cpu(limits) => 1,
        _ if queries <= 2 * limits.compute_units => 256,
        0..=32 => 32,
        33..=256 => 64,
        257..=2048 => 128,
        _ => 256,
    };
    1 << wanted.min(limits.max_group_size).ilog2()
}

/// The length of the runs that a sort orders by counting, which pays only with many work-items.
pub(crate) fn first_merge_width(limits: &Limits) -> usize {
    if is_cpu(limits) || limits.crashes_on_counting_sort() { 1 } else { 64 }
}

/// How many points a work-item measures in f64 at once. A GPU overlaps work-items instead.
pub(crate) fn measured_together(limits: &Limits) -> usize {
    if is_cpu(limits) { 4 } else { 1 }
}
