//! The kernels of `cells.cl`.

use super::launcher::kernels;
use super::sources::common_source;
use crate::compute::{Buffer, Source};
use crate::model::{Limits, kernel_file};

kernels! {
    /// 64 work-items for each tile of rows and each part.
    FindHomes = "find_homes" {
        rows: &'a Buffer,
        centres: &'a Buffer,
        keys: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        parts: usize,
    }

    /// A work-item for each pair of centres.
    StartPlanes = "start_planes" {
        centres: &'a Buffer,
        planes: &'a Buffer,
        dimensions: usize,
        cells: usize,
        slack: f32,
    }

    /// A work-item for each cell and each run of so many tiles of rows.
    MeasureGaps = "measure_gaps" {
        rows: &'a Buffer,
        centres: &'a Buffer,
        keys: &'a Buffer,
        planes: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        tiles: usize,
        slack: f32,
    }

    /// A work-group for each block.
    SetReaches = "set_reaches" {
        blocks: &'a Buffer,
        keys: &'a Buffer,
        squares: &'a Buffer,
        radii: &'a Buffer,
        reaches: &'a Buffer,
        cells: usize,
        regions_at: usize,
        marks_at: usize,
        slack: f32,
    }

    /// 64 work-items for each tile of rows and each part.
    MarkCells = "mark_cells" {
        rows: &'a Buffer,
        centres: &'a Buffer,
        planes: &'a Buffer,
        reaches: &'a Buffer,
        blocks: &'a Buffer,
        radii: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        parts: usize,
        regions_at: usize,
        marks_at: usize,
        slack: f32,
    }

    /// A work-group for each block.
    ListTiles = "list_tiles" {
        blocks: &'a Buffer,
        first_tiles: &'a Buffer,
        cells: usize,
        regions_at: usize,
        marks_at: usize,
        lists_at: usize,
        room: usize,
    }
}

/// The cell in a row's key, as in `cells.cl`.
pub(crate) fn cell_of(key: u32) -> usize {
    key as usize & 0x7ff
}

pub(crate) fn cells_source(limits: &Limits) -> Source {
    common_source(limits).with_files(&[kernel_file!("cells.cl")])
}
