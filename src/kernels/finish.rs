//! The kernels that finish and those of the exact route, which work in f64.

use super::launcher::kernels;
use super::sources::{source_for_pairs, with_box, with_hook};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Hook, HookKind, Limits, Metric, kernel_file};

kernels! {
    /// A work-group for each query.
    FinishCandidates = "finish" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        list: &'a Buffer,
        stretches: &'a Buffer,
        gauges: &'a Buffer,
        shortlists: &'a Buffer,
        entry_space: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        unsettled: &'a Buffer,
        totals: &'a Buffer,
        radii: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
        dimensions: usize,
        k: usize,
        entry_room: usize,
        least_refined: u32,
        is_measured_ahead: bool,
        radius: f64,
    }

    /// A row of work-groups for each query.
    MeasureAhead = "measure_ahead" {
        points: &'a Buffer,
        queries: &'a Buffer,
        list: &'a Buffer,
        stretches: &'a Buffer,
        shortlists: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
    }

    /// A work-item for each query.
    FinishEach = "finish_each" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        list: &'a Buffer,
        stretches: &'a Buffer,
        gauges: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        unsettled: &'a Buffer,
        totals: &'a Buffer,
        radii: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        query_count: usize,
        columns: usize,
        dimensions: usize,
        k: usize,
        radius: f64,
    }

    /// A row of work-groups for each query.
    Offer = "offer" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        entry_space: &'a Buffer,
        counts: &'a Buffer,
        kths: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
        entry_room: usize,
        round_start: usize,
        round_end: usize,
        radius: f64,
    }

    /// A work-group for each query.
    KeepBest = "keep_best" {
        entry_space: &'a Buffer,
        counts: &'a Buffer,
        kths: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        k: usize,
        entry_room: usize,
        is_last_round: bool,
        radius: f64,
    }

    /// A work-group for each block of queries and each slice of their cloud.
    CompareSlices = "compare_slices" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        slice_bests: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        totals: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        is_unsettled: bool,
        query_count: usize,
        block_size: usize,
        columns: usize,
        k: usize,
        radius: f64,
    }

    /// A work-group for each query.
    MergeSlices = "merge_slices" {
        search: &'a Buffer,
        slice_bests: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        totals: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        is_unsettled: bool,
        query_count: usize,
        slices: usize,
        round_length: usize,
        k: usize,
        radius: f64,
    }
}

impl<'a> FinishCandidates<'a> {
    /// Its first wave, to be measured beforehand.
    pub fn ahead(self) -> MeasureAhead<'a> {
        let Self { points, queries, list, stretches, shortlists, .. } = self;
        let Self { chunk_rows, chunk_start, columns, .. } = self;
        MeasureAhead {
            points,
            queries,
            list,
            stretches,
            shortlists,
            chunk_rows,
            chunk_start,
            columns,
        }
    }

    /// The same work, with a work-item for each of so many queries.
    pub fn for_each(self, query_count: usize) -> FinishEach<'a> {
        FinishEach {
            query_count,
            points: self.points,
            queries: self.queries,
            search: self.search,
            list: self.list,
            stretches: self.stretches,
            gauges: self.gauges,
            indices: self.indices,
            distances: self.distances,
            unsettled: self.unsettled,
            totals: self.totals,
            radii: self.radii,
            chunk_rows: self.chunk_rows,
            chunk_start: self.chunk_start,
            columns: self.columns,
            dimensions: self.dimensions,
            k: self.k,
            radius: self.radius,
        }
    }
}

pub(crate) fn finish_source(
    limits: &Limits,
    metric: Metric,
    [points, queries]: [ElementType; 2],
    wraps: bool,
    hook: Option<&Hook>,
) -> Source {
    let source = source_for_pairs(limits, metric, points, queries).with_files(&[
        kernel_file!("buckets.cl"),
        kernel_file!("refine.cl"),
        kernel_file!("finish.cl"),
        kernel_file!("finish_ahead.cl"),
        kernel_file!("finish_each.cl"),
        kernel_file!("exact.cl"),
    ]);
    with_hook(with_box(source, wraps), hook, HookKind::Post)
}

/// The exact route for a small k, which most searches never need and a small one needs alone.
pub(crate) fn slices_source(
    limits: &Limits,
    metric: Metric,
    [points, queries]: [ElementType; 2],
    wraps: bool,
    hook: Option<&Hook>,
) -> Source {
    let source = source_for_pairs(limits, metric, points, queries)
        .with_files(&[kernel_file!("exact_slices.cl")]);
    with_hook(with_box(source, wraps), hook, HookKind::Post)
}
