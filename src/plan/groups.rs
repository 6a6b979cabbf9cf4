//! How the work of the kernels that follow a scan is spread over work-items.

use crate::model::Limits;

/// The work-group size, a power of two, for kernels that give each of `queries` a work-group with
/// about `entries` things to handle.
pub(crate) fn query_group_size(limits: &Limits, queries: usize, entries: usize) -> usize {
    let wanted = match entries {
        _ if limits.is_cpu() => 1,
        _ if queries <= 4 * limits.compute_units => 256,
        0..=32 => 32,
        33..=256 => 64,
        257..=2048 => 128,
        _ => 256,
    };
    1 << wanted.min(limits.max_group_size).ilog2()
}

/// The length of the runs that a sort orders by counting, which pays only with many work-items.
pub(crate) fn first_merge_width(limits: &Limits) -> usize {
    if limits.is_cpu() || limits.quirks.crashes_on_counting_sort { 1 } else { 64 }
}

/// How many points a work-item measures in f64 at once. A GPU overlaps work-items instead.
pub(crate) fn measured_together(limits: &Limits) -> usize {
    if limits.is_cpu() { 4 } else { 1 }
}

/// The work-groups of each query that measure its first wave beforehand. That is none, unless the
/// queries would leave most of the device idle for longer than another launch takes.
pub(crate) fn groups_ahead(limits: &Limits, queries: usize, pairs: usize, columns: usize) -> usize {
    let pays = 4 * queries <= limits.compute_units && pairs >= 128 && pairs * columns >= 1 << 16;
    if pays { pairs.div_ceil(16).min(8 * limits.compute_units / queries.max(1)) } else { 0 }
}
