//! The kernels of `tensor_fused/`.

use super::launcher::kernels;
use super::sources::{SEARCH, source_for_pairs, source_for_values, with_types};
use super::totals::Totals;
use crate::compute::{Buffer, Run, Source};
use crate::model::{ElementType, Limits, Result, Space, kernel_file};
use crate::plan::KeyPlan;

kernels! {
    /// One work-group.
    FitFew = "fit_few" {
        points: &'a Buffer,
        queries: &'a Buffer,
        frame: &'a Buffer,
        point_count: usize,
        query_count: usize,
        columns: usize,
        shift_count: usize,
        is_probe: bool,
    }

    /// Eight work-items for each row.
    PackFewPoints = "pack_few_points" {
        points: &'a Buffer,
        search: &'a Buffer,
        frame: &'a Buffer,
        packed: &'a Buffer,
        terms: &'a Buffer,
        count: usize,
        tile_rows: usize,
        units: usize,
        columns: usize,
    }

    /// The same.
    PackWideQueries = "pack_wide_queries" {
        queries: &'a Buffer,
        frame: &'a Buffer,
        packed: &'a Buffer,
        query_squares: &'a Buffer,
        first_query: usize,
        count: usize,
        tile_rows: usize,
        units: usize,
        columns: usize,
    }

    /// Work-groups for the blocks of queries, for each slice of their cloud.
    ScanKeys = "scan_keys" {
        points: &'a Buffer,
        queries: &'a Buffer,
        terms: &'a Buffer,
        search: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        query_squares: &'a Buffer,
        blocks_at: usize,
        first_block: usize,
        first_query: usize,
        query_end: usize,
        columns: usize,
        kept: usize,
        position_mask: u32,
    }

    /// A work-group for each query.
    MergeKeys = "merge_keys" {
        of_slices: &'a Buffer,
        entries: &'a Buffer,
        slices: usize,
        kept: usize,
    }

    /// A work-group for each `group_queries` queries.
    FinishKeys = "finish_keys" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        frame: &'a Buffer,
        entries: &'a Buffer,
        query_squares: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        unsettled: &'a Buffer,
        first_query: usize,
        query_end: usize,
        group_queries: usize,
        columns: usize,
        k: usize,
        wanted: usize,
        kept: usize,
        position_mask: u32,
        radius: f64,
    }
}

/// What the programs know of the points and the queries.
#[derive(Clone, Copy)]
pub(crate) struct KeyedRows {
    pub space: Space,
    pub elements: [ElementType; 2],
}

impl KeyedRows {
    /// The most columns, up to eight, that every row is aligned to.
    pub fn piece(&self) -> usize {
        1 << self.space.columns.trailing_zeros().min(3)
    }

    fn with_rows(&self, limits: &Limits, source: Source) -> Source {
        source
            .with_files(&[kernel_file!("tensor_fused/rows.cl")])
            .define("ROUNDS", u8::from(self.elements.iter().any(|own| own.bytes() > 2)))
            .define("ARE_BYTES", u8::from(self.elements.iter().all(|own| own.bytes() == 1)))
            .define("PTX_HALVES", u8::from(limits.nvidia_capability >= Some((8, 0))))
            .define("PIECE", self.piece())
    }

    /// What a scan's source starts with.
    pub fn scan_source(&self, limits: &Limits) -> Source {
        let start = with_types(source_for_values(limits, self.space.metric), self.elements)
            .with_files(&[SEARCH, kernel_file!("estimate.cl"), kernel_file!("gpu/sums.cl")]);
        self.with_rows(limits, start).define("INTEGER_SUMS", 0)
    }

    /// The kernels before and after the scan.
    pub fn finish_source(&self, limits: &Limits) -> Source {
        let [points, queries] = self.elements;
        self.with_rows(limits, source_for_pairs(limits, self.space.metric, points, queries))
            .with_files(&[
                kernel_file!("tensor_fused/fit.cl"),
                kernel_file!("tensor_fused/pack.cl"),
                kernel_file!("tensor_fused/finish.cl"),
            ])
            .define("ITEMS", KeyPlan::ITEMS)
    }

    /// The shifts of a frame. No span is longer than their padding.
    pub fn shift_count(&self) -> usize {
        self.space.columns + 128
    }

    pub fn frame_bytes(&self) -> usize {
        64 + 4 * self.shift_count()
    }
}

/// What a frame says once its kernels have run.
pub(crate) struct Outcome {
    pub totals: Totals,
    pub has_wild_rows: bool,
}

impl Outcome {
    pub fn read(run: &Run<'_>, frame: &Buffer) -> Result<Self> {
        let [totals @ .., wild_points, wild_queries] = run.read::<[u32; 6]>(frame, 1)?[0];
        Ok(Self { totals: Totals::new(totals)?, has_wild_rows: wild_points | wild_queries != 0 })
    }
}
