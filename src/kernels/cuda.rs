//! The kernels of `cuda/`, which only a call on the caller's CUDA stream needs.

use super::launcher::kernels;
use super::sources::{SEARCH, STORES, source_for_rows, source_for_values, with_types};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Limits, Metric, kernel_file};

kernels! {
    /// Any number of work-items.
    VetValues = "vet_values" {
        first: &'a Buffer,
        second: &'a Buffer,
        halt: &'a Buffer,
        notice: &'a Buffer,
        first_count: u64,
        second_count: u64,
    }

    /// A team of work-items for each row.
    VetRows = "vet_rows" {
        rows: &'a Buffer,
        halt: &'a Buffer,
        notice: &'a Buffer,
        count: usize,
        columns: usize,
        team: usize,
    }

    /// Any number of work-items.
    NoteRefused = "note_refused" {
        points: &'a Buffer,
        notes: &'a Buffer,
        clouds: usize,
        count: usize,
        columns: usize,
    }

    /// The same.
    SpoilResults = "spoil_results" {
        queries: &'a Buffer,
        notes: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        clouds: usize,
        count: usize,
        columns: usize,
        k: usize,
        rounding: u32,
    }

    /// A team of work-items for each pair.
    AddSlopes = "add_slopes" {
        points: &'a Buffer,
        queries: &'a Buffer,
        indices: &'a Buffer,
        weights: &'a Buffer,
        of_points: &'a Buffer,
        of_queries: &'a Buffer,
        pairs: u64,
        k: usize,
        cloud_points: usize,
        cloud_queries: usize,
        columns: usize,
        team: usize,
        wants_points: bool,
        wants_queries: bool,
    }

    /// Any grid.
    ProbeGrid = "probe_grid" {
        places: &'a Buffer,
        count: &'a Buffer,
    }

    /// One work-item.
    ProbeArithmetic = "probe_arithmetic" {
        results: &'a Buffer,
        small: u32,
        value: f64,
        wide: [f32; 8],
    }

    /// One work-item.
    ProbeHalt = "probe_halt" {
        halt: &'a Buffer,
        notice: &'a Buffer,
    }
}

pub(crate) fn vet_source(limits: &Limits, metric: Metric, element: ElementType) -> Source {
    source_for_rows(limits, metric)
        .with_files(&[kernel_file!("cuda/vet.cl")])
        .define("ELEMENT", element.opencl_name())
}

pub(crate) fn spoil_source(limits: &Limits, metric: Metric, element: ElementType) -> Source {
    vet_source(limits, metric, element).with_files(&[SEARCH, STORES, kernel_file!("cuda/spoil.cl")])
}

pub(crate) fn slopes_source(limits: &Limits, metric: Metric, elements: [ElementType; 2]) -> Source {
    with_types(source_for_values(limits, metric), elements)
        .with_files(&[kernel_file!("cuda/slopes.cl")])
        .define("TAKES_ROOT", u8::from(metric == Metric::Euclidean))
}

pub(crate) fn probe_source() -> Source {
    Source::default().with_files(&[kernel_file!("cuda/probe.cl")])
}
