//! The kernels of `pruned/`, which order rows, build a tree and walk it.

use super::launcher::kernels;
use super::sources::{SEARCH, source_for_framing, source_for_rows, with_sort};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, KernelFile, Limits, Metric, kernel_file};
use crate::plan::TreePlan;

kernels! {
    /// A work-item for each row.
    CurveKeys = "curve_keys" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        search: &'a Buffer,
        entries: &'a Buffer,
        first_row: usize,
        count: usize,
        are_queries: bool,
    }

    /// A work-group for each run.
    SortRuns = "sort_runs" {
        entries: &'a Buffer,
        spare: &'a Buffer,
        count: usize,
        run_length: usize,
    }

    /// A work-item for each share of the entries.
    MergePass = "merge_pass" {
        from: &'a Buffer,
        to: &'a Buffer,
        count: usize,
        width: usize,
        share: usize,
    }

    /// A work-item for each leaf.
    FillLeaves = "fill_leaves" {
        points: &'a Buffer,
        entries: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        leaf_keys: &'a Buffer,
        boxes: &'a Buffer,
        lowest_rows: &'a Buffer,
        count: usize,
        depth: usize,
    }

    /// A work-group for each node at `top_depth`.
    JoinBoxes = "join_boxes" {
        boxes: &'a Buffer,
        lowest_rows: &'a Buffer,
        top_depth: usize,
        levels: usize,
    }

    /// A work-item for each query.
    WalkTree = "walk_tree" {
        queries: &'a Buffer,
        entries: &'a Buffer,
        search: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        leaf_keys: &'a Buffer,
        boxes: &'a Buffer,
        lowest_rows: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        tallies: &'a Buffer,
        cut: &'a Buffer,
        are_own: bool,
        first: usize,
        end: usize,
        first_row: usize,
        depth: usize,
        k: usize,
        most_steps: usize,
        radius: f64,
    }
}

const LAYOUT: KernelFile = kernel_file!("pruned/layout.cl");

/// All but the walk. A tree is the same for every metric.
pub(crate) fn tree_source(limits: &Limits, plan: &TreePlan, element: ElementType) -> Source {
    with_sort(source_for_framing(limits, Metric::Euclidean, element), limits)
        .with_files(&[kernel_file!("pruned/curve.cl"), LAYOUT, kernel_file!("pruned/tree.cl")])
        .define("DIMENSIONS", plan.dimensions)
}

pub(crate) fn walk_source(
    limits: &Limits,
    plan: &TreePlan,
    metric: Metric,
    queries: ElementType,
    k: usize,
) -> Source {
    source_for_rows(limits, metric)
        .with_files(&[SEARCH, LAYOUT])
        .with_files(&[kernel_file!("pruned/best.cl"), kernel_file!("pruned/walk.cl")])
        .define("CAPACITY", plan.capacity(limits, k))
        .define("DIMENSIONS", plan.dimensions)
        .define("QUERY", queries.opencl_name())
        .define("TALLIES", TreePlan::TALLIES)
        .define("UNROLLED", plan.unrolled_parts(limits))
}
