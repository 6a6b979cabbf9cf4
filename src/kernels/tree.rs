//! The kernels of `pruned/`, which order rows, build a tree and walk it.

use super::launcher::kernels;
use super::sources::{PAIRS, SEARCH, source_for_framing, source_for_rows, with_box, with_sort};
use super::within::{Consumption, Measured, with_consumer};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, KernelFile, Limits, Metric, kernel_file};
use crate::plan::{PartyPlan, TreePlan, WalkPlan, Walker};

kernels! {
    /// A work-group for each run.
    SortRuns = "sort_runs" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        search: &'a Buffer,
        entries: &'a Buffer,
        spare: &'a Buffer,
        clouds: usize,
        first_row: usize,
        count: usize,
        are_queries: bool,
    }

    /// A work-item for each share of the entries.
    MergePass = "merge_pass" {
        from: &'a Buffer,
        to: &'a Buffer,
        count: usize,
        width: usize,
        share: usize,
    }

    /// A work-item for each entry.
    MergeMany = "merge_many" {
        from: &'a Buffer,
        to: &'a Buffer,
        count: usize,
        width: usize,
        ways: usize,
    }

    /// A work-item for each position in a leaf.
    FillLeaves = "fill_leaves" {
        points: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        leaf_keys: &'a Buffer,
        count: usize,
    }

    /// A work-group for each node at `top_depth`.
    FillBoxes = "fill_boxes" {
        points: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        boxes: &'a Buffer,
        contents: &'a Buffer,
        count: usize,
        depth: usize,
        top_depth: usize,
        levels: usize,
    }

    FillExtents = "fill_extents" {
        search: &'a Buffer,
        rows: &'a Buffer,
        extent_space: &'a Buffer,
        extents_at: usize,
        count: usize,
        depth: usize,
        top_depth: usize,
        levels: usize,
    }

    /// A work-item for each query.
    WalkAlone = "walk_alone" {
        points: &'a Buffer,
        queries: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        search: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        leaf_keys: &'a Buffer,
        boxes: &'a Buffer,
        contents: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        lists: &'a Buffer,
        cut: &'a Buffer,
        tally_space: &'a Buffer,
        tallies_at: usize,
        are_own: bool,
        first: usize,
        end: usize,
        depth: usize,
        k: usize,
        kept: usize,
        most_steps: usize,
        radius: f64,
    }

    /// A work-group for each query.
    WalkTogether = "walk_together" {
        points: &'a Buffer,
        queries: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        search: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        leaf_keys: &'a Buffer,
        boxes: &'a Buffer,
        contents: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        lists: &'a Buffer,
        key_space: &'a Buffer,
        row_space: &'a Buffer,
        cut: &'a Buffer,
        retries: &'a Buffer,
        tally_space: &'a Buffer,
        tallies_at: usize,
        are_own: bool,
        are_retried: bool,
        first: usize,
        depth: usize,
        kept: usize,
        room: usize,
        most_steps: usize,
        radius: f64,
    }

    /// A work-item for each query.
    WalkWithin = "walk_within" {
        points: &'a Buffer,
        queries: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        coordinates: &'a Buffer,
        rows: &'a Buffer,
        boxes: &'a Buffer,
        contents: &'a Buffer,
        extents: &'a Buffer,
        are_own: bool,
        first_position: usize,
        depth: usize,
        boxed_height: usize,
        members: usize,
        most_steps: usize,
        consumer: Consumption<'a>,
    }
}

const LAYOUT: KernelFile = kernel_file!("pruned/layout.cl");

/// All but the walk. A tree is the same for every metric.
pub(crate) fn tree_source(limits: &Limits, plan: &TreePlan, element: ElementType) -> Source {
    with_sort(source_for_framing(limits, Metric::Euclidean, element), limits)
        .with_files(&[
            LAYOUT,
            PAIRS,
            kernel_file!("pruned/curve.cl"),
            kernel_file!("pruned/tree.cl"),
            kernel_file!("pruned/extents.cl"),
        ])
        .define("RUN_LENGTH", TreePlan::RUN_LENGTH)
        .define("LOCAL_ROOM", TreePlan::RUN_LENGTH)
        .define("WAYS", TreePlan::MOST_WAYS)
        .define("DIMENSIONS", plan.dimensions)
}

/// The work-items in a group of `Run::launch_items`, at most.
const MOST_ITEMS: usize = 64;

/// A walk `skips` the boxes that a filter leaves empty.
fn source_for_walking(limits: &Limits, measured: Measured, skips: bool) -> Source {
    let Measured { space, elements: [points, queries], wraps, .. } = measured;
    with_box(source_for_rows(limits, space.metric), wraps)
        .with_files(&[SEARCH, kernel_file!("space.cl"), LAYOUT])
        .with_files(&[kernel_file!("pruned/bound.cl"), kernel_file!("pruned/query.cl")])
        .define("DIMENSIONS", space.columns)
        .define("POINT", points.opencl_name())
        .define("ELEMENT", queries.opencl_name())
        .define("TALLIES", TreePlan::TALLIES)
        .define("SKIPS", u8::from(skips))
}

pub(crate) fn party_source(limits: &Limits, measured: Measured, skips: bool) -> Source {
    let plan = PartyPlan::new(limits, measured.space.columns);
    with_consumer(source_for_walking(limits, measured, skips), limits, measured)
        .with_files(&[kernel_file!("pruned/party.cl"), kernel_file!("pruned/within.cl")])
        .define("ITEMS", plan.size)
        .define("FAN_LEVELS", WalkPlan::fan_levels(limits))
        .define("LEAVES_AT_ONCE", plan.leaves_at_once)
}

pub(crate) fn walk_source(
    limits: &Limits,
    measured: Measured,
    walker: Walker,
    skips: bool,
) -> Source {
    let source = source_for_walking(limits, measured, skips);
    if let Walker::Item(capacity) = walker {
        return source
            .with_files(&[kernel_file!("pruned/best.cl"), kernel_file!("pruned/path.cl")])
            .with_files(&[kernel_file!("pruned/alone.cl")])
            .define("CAPACITY", capacity)
            .define("LEAST_KEYS", WalkPlan::least_keys(limits, capacity))
            .define("QUEUED", WalkPlan::queued_leaves(limits))
            .define("ITEMS", MOST_ITEMS);
    }
    source
        .with_files(&[kernel_file!("quantile.cl"), PAIRS, kernel_file!("pruned/shortlist.cl")])
        .with_files(&[kernel_file!("pruned/together.cl")])
        .define("LOCAL_ROOM", if walker == Walker::Group { WalkPlan::LOCAL_ROOM } else { 0 })
        .define("FAN_LEVELS", WalkPlan::fan_levels(limits))
        .define("LEAVES_AT_ONCE", WalkPlan::leaves_at_once(limits))
}
