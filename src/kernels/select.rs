//! The kernels of `filter.cl`, `select.cl` and `select_each.cl`, which come around a scan.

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
        pocket_room: usize,
        salvage: usize,
        list_room: usize,
        inbox_room: usize,
        first_wave: usize,
        bound: [f32; 8],
    }

    /// A work-item for each query.
    ThresholdEach = "threshold_each" {
        samples: &'a Buffer,
        query_facts: &'a Buffer,
        spread: &'a Buffer,
        radii: &'a Buffer,
        cutoffs: &'a Buffer,
        totals: &'a Buffer,
        query_count: usize,
        sample_count: usize,
        rank: usize,
        bound: [f32; 8],
    }

    /// A work-item for each query.
    SelectEach = "select_each" {
        hits: &'a Buffer,
        counts: &'a Buffer,
        query_facts: &'a Buffer,
        point_facts: &'a Buffer,
        list: &'a Buffer,
        totals: &'a Buffer,
        stretches: &'a Buffer,
        query_count: usize,
        slices: usize,
        pocket_room: usize,
        salvage: usize,
        list_room: usize,
        first_wave: usize,
        bound: [f32; 8],
    }
}

impl<'a> Threshold<'a> {
    /// The same work, with a work-item for each of so many queries.
    pub fn for_each(self, query_count: usize) -> ThresholdEach<'a> {
        ThresholdEach {
            query_count,
            samples: self.samples,
            query_facts: self.query_facts,
            spread: self.spread,
            radii: self.radii,
            cutoffs: self.cutoffs,
            totals: self.totals,
            sample_count: self.sample_count,
            rank: self.rank,
            bound: self.bound,
        }
    }
}

impl<'a> SelectCandidates<'a> {
    /// The same work, with a work-item for each of so many queries.
    pub fn for_each(self, query_count: usize) -> SelectEach<'a> {
        SelectEach {
            query_count,
            hits: self.hits,
            counts: self.counts,
            query_facts: self.query_facts,
            point_facts: self.point_facts,
            list: self.list,
            totals: self.totals,
            stretches: self.stretches,
            slices: self.slices,
            pocket_room: self.pocket_room,
            salvage: self.salvage,
            list_room: self.list_room,
            first_wave: self.first_wave,
            bound: self.bound,
        }
    }
}

pub(crate) fn select_source(limits: &Limits, bound: Bound) -> Source {
    common_source(limits)
        .with_files(&[SEARCH, bound.file(), kernel_file!("filter.cl")])
        .with_files(&[
            kernel_file!("quantile.cl"),
            kernel_file!("select.cl"),
            kernel_file!("select_each.cl"),
        ])
        .define(bound.score_macro(), "")
}
