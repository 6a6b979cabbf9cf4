//! The kernel of `fused.cl`.

use super::launcher::kernels;
use super::sources::source_for_pairs;
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Limits, Metric, kernel_file};
use crate::plan::FusedPlan;

kernels! {
    /// A work-group for each block of queries.
    SearchClouds = "search_clouds" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        unsettled: &'a Buffer,
        totals: &'a Buffer,
        blocks_at: usize,
        first_block: usize,
        query_count: usize,
        columns: usize,
        k: usize,
        capacity: usize,
        radius: f64,
    }
}

pub(crate) fn fused_source(
    limits: &Limits,
    metric: Metric,
    points: ElementType,
    queries: ElementType,
    plan: FusedPlan,
) -> Source {
    source_for_pairs(limits, metric, points, queries)
        .with_files(&[kernel_file!("fused.cl")])
        .define("ITEMS", plan.group_size)
        .define("CAPACITY", plan.built_capacity())
}
