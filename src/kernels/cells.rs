//! The kernels of `cells.cl` and `visits.cl`.

use super::launcher::kernels;
use super::sources::{SEARCH, common_source};
use crate::compute::{Buffer, Source};
use crate::model::{Limits, kernel_file};

kernels! {
    /// A work-item for each row.
    StartHomes = "start_homes" {
        rows: &'a Buffer,
        notes: &'a Buffer,
        keys: &'a Buffer,
        count: usize,
        dimensions: usize,
    }

    /// 64 work-items for each tile of rows and each part.
    FindHomes = "find_homes" {
        rows: &'a Buffer,
        notes: &'a Buffer,
        centres: &'a Buffer,
        keys: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        parts: usize,
    }

    /// A work-item for each row.
    CountHomes = "count_homes" {
        keys: &'a Buffer,
        homes: &'a Buffer,
        sizes: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        first: usize,
        count: usize,
        has_keys: bool,
    }

    /// A work-item for each row.
    PlaceRows = "place_rows" {
        homes: &'a Buffer,
        places: &'a Buffer,
        order: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        count: usize,
    }

    /// A work-item for each row of the tiles.
    LeaveHomes = "leave_homes" {
        rows: &'a Buffer,
        centres: &'a Buffer,
        homes: &'a Buffer,
        notes: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        first: usize,
        count: usize,
        dimensions: usize,
        slack: f32,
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
        notes: &'a Buffer,
        centres: &'a Buffer,
        planes: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        tiles: usize,
    }

    /// A work-group for each block.
    SetReaches = "set_reaches" {
        blocks: &'a Buffer,
        radii: &'a Buffer,
        notes: &'a Buffer,
        positions: &'a Buffer,
        counts: &'a Buffer,
        block_size: usize,
        regions_at: usize,
    }

    /// 64 work-items for each tile of rows and each part.
    MarkCells = "mark_cells" {
        rows: &'a Buffer,
        notes: &'a Buffer,
        centres: &'a Buffer,
        planes: &'a Buffer,
        blocks: &'a Buffer,
        positions: &'a Buffer,
        radii: &'a Buffer,
        marks: &'a Buffer,
        count: usize,
        dimensions: usize,
        cells: usize,
        words: usize,
        parts: usize,
        block_size: usize,
        regions_at: usize,
        slack: f32,
    }

    /// A work-group for each cell.
    CountVisits = "count_visits" {
        marks: &'a Buffer,
        cells: usize,
        words: usize,
    }

    /// A work-group for each block of a convoy.
    GatherVisits = "gather_visits" {
        blocks: &'a Buffer,
        marks: &'a Buffer,
        positions: &'a Buffer,
        queries: &'a Buffer,
        cutoffs: &'a Buffer,
        labels: &'a Buffer,
        visits: &'a Buffer,
        visit_cutoffs: &'a Buffer,
        visit_labels: &'a Buffer,
        visitors: &'a Buffer,
        cells: usize,
        words: usize,
        units: usize,
        unit_words: usize,
        query_rows: usize,
        visit_rows: usize,
    }

    /// A work-item for each row of a convoy's blocks.
    CollectHits = "collect_hits" {
        blocks: &'a Buffer,
        visitors: &'a Buffer,
        visit_hits: &'a Buffer,
        visit_counts: &'a Buffer,
        hits: &'a Buffer,
        counts: &'a Buffer,
        block_count: usize,
        block_size: usize,
        visit_room: usize,
        pocket_room: usize,
    }
}

pub(crate) fn cells_source(limits: &Limits) -> Source {
    common_source(limits).with_files(&[SEARCH, kernel_file!("cells.cl"), kernel_file!("visits.cl")])
}
