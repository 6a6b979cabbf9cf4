//! The kernels of `within/`, which give the pairs of a radius search to its consumer.

use super::images::LATTICE;
use super::launcher::kernels;
use super::sources::{
    PAIRS, SEARCH, STORES, common_source, source_for_pairs, source_for_rows, with_box, with_hook,
};
use crate::compute::{Buffer, Source};
use crate::model::{
    Bound, DeviceKind, ElementType, Finisher, Hook, HookKind, KernelFile, Limits, Space,
    kernel_file,
};
use crate::plan::OrderPlan;

kernels! {
    Consumption = "CONSUMER_PARAMETERS" {
        search: &'a Buffer,
        job_space: &'a Buffer,
        slots: &'a Buffer,
        starts: &'a Buffer,
        shorts: &'a Buffer,
        list: &'a Buffer,
        forest: &'a Buffer,
        images: &'a Buffer,
        lattices: &'a Buffer,
        job_at: usize,
        first: usize,
        end: usize,
        short_room: usize,
        lists: bool,
    }

    /// A row of work-groups for each query.
    CompareWithin = "compare_within" {
        points: &'a Buffer,
        queries: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
        dimensions: usize,
        consumer: Consumption<'a>,
    }

    /// A work-item for each query.
    SetRadii = "set_radii" {
        search: &'a Buffer,
        gauges: &'a Buffer,
        radii: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        count: usize,
        dimensions: usize,
        job_at: usize,
    }

    /// A work-group for each query.
    TakeHits = "take_hits" {
        points: &'a Buffer,
        queries: &'a Buffer,
        hits: &'a Buffer,
        counts: &'a Buffer,
        query_facts: &'a Buffer,
        point_facts: &'a Buffer,
        gauges: &'a Buffer,
        radii: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
        dimensions: usize,
        slices: usize,
        pocket_room: usize,
        gain: u32,
        bound: [f32; 8],
        consumer: Consumption<'a>,
    }

    Ordering = "ORDER_PARAMETERS" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        slots: &'a Buffer,
        starts: &'a Buffer,
        shorts: &'a Buffer,
        list: &'a Buffer,
        key_space: &'a Buffer,
        offsets: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        images: &'a Buffer,
        lattices: &'a Buffer,
        shifts: &'a Buffer,
        index_at: u64,
        owner_at: u64,
        step: usize,
        short_room: usize,
        origin: usize,
        first: usize,
        end: usize,
        share: usize,
        first_run: usize,
        run_end: usize,
        columns: usize,
        by_query: bool,
        by_distance: bool,
        have_distances: bool,
        have_owners: bool,
        cloud_size: usize,
        are_wide: bool,
        rounding: u32,
    }

    /// A work-group for each share of the slots.
    OrderShort = "order_short" {
        order: Ordering<'a>,
    }

    /// A column of work-groups for each share of the slots.
    OrderRuns = "order_runs" {
        order: Ordering<'a>,
    }

    /// The same.
    MergeLists = "merge_lists" {
        order: Ordering<'a>,
    }

    /// A work-group for each block.
    SumBlocks = "sum_blocks" {
        lengths: &'a Buffer,
        sums: &'a Buffer,
        stride: usize,
        word: usize,
        count: usize,
        block: usize,
    }

    /// The same.
    AddUp = "add_up" {
        lengths: &'a Buffer,
        sums: &'a Buffer,
        starts: &'a Buffer,
        summary_space: &'a Buffer,
        summary_at: usize,
        has_sums: bool,
        stride: usize,
        word: usize,
        count: usize,
        block: usize,
    }

    /// A work-item for each slot.
    PlaceCounts = "place_counts" {
        slots: &'a Buffer,
        counts: &'a Buffer,
        count: usize,
    }

    /// The same.
    PackCounts = "pack_counts" {
        slots: &'a Buffer,
        parts: &'a Buffer,
        count: usize,
    }

    /// A work-item for each point.
    PlantForest = "plant_forest" {
        earlier: &'a Buffer,
        forest: &'a Buffer,
        count: usize,
        continues: bool,
    }

    /// The same.
    NameClusters = "name_clusters" {
        forest: &'a Buffer,
        labels: &'a Buffer,
        count: usize,
    }
}

/// Up to so many columns, loading ahead costs more registers than it saves time.
const FEW_COLUMNS: usize = 12;

const CONSUMER: KernelFile = kernel_file!("within/consumer.cl");

/// The rows that a radius search measures.
#[derive(Clone, Copy)]
pub(crate) struct Measured {
    pub space: Space,
    /// Those of the points and of the queries.
    pub elements: [ElementType; 2],
    pub wraps: bool,
    /// Whether they are images of atoms.
    pub are_images: bool,
}

fn with_forest(source: Source, limits: &Limits) -> Source {
    source
        .with_files(&[kernel_file!("within/forest.cl")])
        .define("IS_SIMULATED", u8::from(limits.kind == DeviceKind::Other))
}

pub(super) fn with_consumer(source: Source, limits: &Limits, measured: Measured) -> Source {
    let source = if measured.are_images {
        source.with_files(&[LATTICE]).define("IMAGES", "")
    } else {
        source
    };
    with_forest(source, limits).with_files(&[CONSUMER])
}

fn source_for_measuring(
    limits: &Limits,
    Measured { space, elements, wraps, .. }: Measured,
) -> Source {
    let [points, queries] = elements;
    if Finisher::of(limits) == Finisher::Host {
        let source = source_for_rows(limits, space.metric).with_files(&[SEARCH]);
        return source.define("POINT", points.opencl_name()).define("QUERY", queries.opencl_name());
    }
    let source = with_box(source_for_pairs(limits, space.metric, points, queries), wraps);
    // A processor gains too little to build a program for each width.
    if space.columns <= FEW_COLUMNS && !limits.is_cpu() {
        source.define("FEW_COLUMNS", space.columns)
    } else {
        source
    }
}

/// `exact`'s source of pairs, and the kernels that order every source's lists. It needs fp64.
pub(crate) fn lists_source(limits: &Limits, measured: Measured, hook: Option<&Hook>) -> Source {
    let source = with_consumer(source_for_measuring(limits, measured), limits, measured)
        .with_files(&[kernel_file!("within/all_pairs.cl")])
        .with_files(&[PAIRS, STORES, kernel_file!("within/order.cl")])
        .define("SHORT_LIST", OrderPlan::SHORT_LIST)
        .define("LOCAL_ROOM", OrderPlan::RUN_LENGTH);
    with_hook(source, hook, HookKind::Post)
}

pub(crate) fn hits_source(limits: &Limits, measured: Measured, bound: Bound) -> Source {
    with_consumer(source_for_measuring(limits, measured), limits, measured)
        .with_files(&[bound.file(), kernel_file!("within/hits.cl")])
        .define(bound.score_macro(), "")
}

pub(crate) fn tallies_source(limits: &Limits) -> Source {
    with_forest(common_source(limits), limits).with_files(&[kernel_file!("within/tallies.cl")])
}
