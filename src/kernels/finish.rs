//! The kernels of `finish.cl` and `exact.cl`, which work in f64.

use super::launcher::kernels;
use super::sources::{SEARCH, source_for_rows, with_hook, with_sort};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Hook, HookKind, Limits, Metric, kernel_file};
use crate::plan::measured_together;

kernels! {
    /// A work-group for each query.
    FinishCandidates = "finish" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        list: &'a Buffer,
        stretches: &'a Buffer,
        scales: &'a Buffer,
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
}

pub(crate) fn finish_source(
    limits: &Limits,
    metric: Metric,
    points: ElementType,
    queries: ElementType,
    hook: Option<&Hook>,
) -> Source {
    let source = with_sort(source_for_rows(limits, metric), limits)
        .with_files(&[SEARCH, kernel_file!("ranking.cl")])
        .with_files(&[kernel_file!("finish.cl"), kernel_file!("exact.cl")])
        .define("POINT", points.opencl_name())
        .define("QUERY", queries.opencl_name())
        .define("TOGETHER", measured_together(limits));
    with_hook(source, hook, HookKind::Post)
}
