//! The kernels of `exchange.cl`, for callers whose memory is on the device.

use super::launcher::kernels;
use super::sources::STORES;
use crate::compute::{Buffer, Source};
use crate::model::kernel_file;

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

impl Rounding {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }
}

kernels! {
    /// A work-item for each 32 points.
    PackMask = "pack_mask" {
        mask: &'a Buffer,
        words: &'a Buffer,
        count: usize,
    }

    /// A work-item for each label.
    NumberLabels = "number_labels" {
        labels: &'a Buffer,
        of_queries: &'a Buffer,
        slots: &'a Buffer,
        numbers: &'a Buffer,
        count: usize,
        slot_bits: u32,
        are_queries: bool,
    }

    /// A work-group for each query.
    ListCandidates = "list_candidates" {
        candidates: &'a Buffer,
        tables: &'a Buffer,
        rows: &'a Buffer,
        halt: &'a Buffer,
        notice: &'a Buffer,
        first_query: usize,
        width: usize,
        slot_bits: u32,
        size: usize,
        cloud_queries: usize,
    }

    /// Any number of work-items.
    CompareWords = "compare_words" {
        one: &'a Buffer,
        other: &'a Buffer,
        length: u64,
        copied: &'a Buffer,
        to: &'a Buffer,
        count: usize,
    }

    /// Any number of work-items.
    RenumberResults = "renumber_results" {
        indices: &'a Buffer,
        distances: &'a Buffer,
        rows: &'a Buffer,
        order: &'a Buffer,
        to_indices: &'a Buffer,
        to_distances: &'a Buffer,
        entries: u64,
        found: usize,
        k: usize,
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
        are_wide: bool,
        rounding: u32,
    }
}

pub(crate) fn exchange_source() -> Source {
    Source::default().with_files(&[kernel_file!("common.cl"), STORES, kernel_file!("exchange.cl")])
}
