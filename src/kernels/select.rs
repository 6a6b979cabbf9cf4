//! The kernels of `filter.cl` and `select.cl`, which come before and after a scan.

use super::launcher::kernels;
use super::sources::{SEARCH, common_source};
use crate::compute::{Buffer, Source};
use crate::model::{Bound, Limits, kernel_file};

kernels! {
    /// A work-item for each packed point.
    FilterPoints = "filter_points" {
        facts: &'a Buffer,
        biases: &'a Buffer,
        search: &'a Buffer,
        earlier_duplicates: &'a Buffer,
        filtered_biases: &'a Buffer,
        labels: &'a Buffer,
        padded_count: usize,
        has_duplicates: bool,
        enough: usize,
        never: u32,
    }

    /// A work-group for each query.
    Threshold = "threshold" {
        samples: &'a Buffer,
        query_facts: &'a Buffer,
        spread: &'a Buffer,
        radii: &'a Buffer,
        cutoffs: &'a Buffer,
        totals: &'a Buffer,
        sample_count: usize,
        rank: usize,
        bound: [f32; 8],
    }

    /// A work-group for each query.
    SelectCandidates = "select_candidates" {
        hits: &'a Buffer,
        counts: &'a Buffer,
        offsets: &'a Buffer,
        query_facts: &'a Buffer,
        point_facts: &'a Buffer,
        list: &'a Buffer,
        totals: &'a Buffer,
        stretches: &'a Buffer,
        slices: usize,
        segment_room: usize,
        salvage: usize,
        list_room: usize,
        first_wave: usize,
        bound: [f32; 8],
    }
}

pub(crate) fn select_source(limits: &Limits, bound: Bound) -> Source {
    common_source(limits)
        .with_files(&[SEARCH, bound.file(), kernel_file!("filter.cl")])
        .with_files(&[kernel_file!("quantile.cl"), kernel_file!("select.cl")])
        .define(bound.score_macro(), "")
}
