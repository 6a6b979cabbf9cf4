//! The kernels of `cuda/`, which only a call on the caller's CUDA stream needs.

use super::launcher::kernels;
use super::sources::source_for_rows;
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

pub(crate) fn probe_source() -> Source {
    Source::default().with_files(&[kernel_file!("cuda/probe.cl")])
}
