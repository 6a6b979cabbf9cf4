//! The kernels of `cuda/`, which only a call on the caller's CUDA stream needs.

use super::launcher::kernels;
use super::sources::source_for_rows;
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Limits, Metric, kernel_file};

/// The type in which the caller gets its distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// None.
    F64,
    /// To f32.
    F32,
    /// To f32, and then to f16.
    F16,
    /// To f32, and then to bfloat16.
    Bf16,
}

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

    /// A work-item for each 32 points.
    PackMask = "pack_mask" {
        mask: &'a Buffer,
        words: &'a Buffer,
        count: usize,
    }

    /// Any number of work-items.
    ExportResults = "export_results" {
        indices: &'a Buffer,
        distances: &'a Buffer,
        to_indices: &'a Buffer,
        to_distances: &'a Buffer,
        entries: u64,
        found: usize,
        k: usize,
        cloud_size: usize,
        rounding: u32,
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

pub(crate) fn exchange_source() -> Source {
    Source::default().with_files(&[kernel_file!("cuda/exchange.cl")])
}

pub(crate) fn probe_source() -> Source {
    Source::default().with_files(&[kernel_file!("cuda/probe.cl")])
}
