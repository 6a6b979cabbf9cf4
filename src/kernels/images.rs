//! The kernels of `within/images.cl`, which list the images of atoms.

use super::launcher::kernels;
use super::sources::{STORES, source_for_rows};
use crate::compute::{Buffer, Resident, Source};
use crate::model::{ElementType, KernelFile, Limits, Metric, kernel_file};

kernels! {
    /// A work-item for each atom and each part of its structure.
    MeetAllAtoms = "meet_all_atoms" {
        positions: &'a Buffer,
        vectors: &'a Buffer,
        axes: &'a Buffer,
        batch: &'a Buffer,
        lengths: &'a Buffer,
        starts: &'a Buffer,
        summary: &'a Buffer,
        pairs: &'a Buffer,
        shifts: &'a Buffer,
        distances: &'a Buffer,
        total: &'a Buffer,
        count: usize,
        parts: usize,
        cells: usize,
        has_batch: bool,
        is_half: bool,
        writes: bool,
        rounding: u32,
        capacity: u64,
        radius: f64,
    }

    /// A work-item for each atom.
    CountImages = "count_images" {
        positions: &'a Buffer,
        lattices: &'a Buffer,
        counts: &'a Buffer,
        summary_space: &'a Buffer,
        summary_at: usize,
        structures: usize,
        count: usize,
    }

    /// A work-item for each structure.
    NoteEnds = "note_ends" {
        lattices: &'a Buffer,
        starts: &'a Buffer,
        summary_space: &'a Buffer,
        ends_at: usize,
        structures: usize,
    }

    /// A work-item for each atom.
    ListImages = "list_images" {
        positions: &'a Buffer,
        lattices: &'a Buffer,
        starts: &'a Buffer,
        images: &'a Buffer,
        rows: &'a Buffer,
        structures: usize,
        count: usize,
    }
}

pub(super) const LATTICE: KernelFile = kernel_file!("within/lattice.cl");

/// What `within/lattice.cl` reads.
pub(crate) struct DeviceImages {
    pub images: Resident,
    pub lattices: Resident,
}

pub(crate) fn images_source(limits: &Limits, element: ElementType) -> Source {
    source_for_rows(limits, Metric::Euclidean)
        .with_files(&[LATTICE, kernel_file!("within/images.cl")])
        .define("ELEMENT", element.opencl_name())
}

pub(crate) fn all_atoms_source(limits: &Limits, element: ElementType) -> Source {
    source_for_rows(limits, Metric::Euclidean)
        .with_files(&[STORES, LATTICE, kernel_file!("within/all_atoms.cl")])
        .define("ELEMENT", element.opencl_name())
}
