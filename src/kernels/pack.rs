//! The kernels of `frame.cl` and `pack.cl`.

use super::launcher::kernels;
use super::sources::source_for_framing;
use crate::compute::{Buffer, Grid, Groups, Kernel, Program, Run, Source};
use crate::model::{ElementType, Limits, Packing, Result, kernel_file};

kernels! {
    /// One work-group.
    FitFrame = "fit_frame" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        count: usize,
        stride: usize,
        dimensions: usize,
    }

    /// A work-item for each row of the tiles.
    FrameRows = "frame_rows" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        tiles: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        first: usize,
        count: usize,
        dimensions: usize,
        tile_rows: usize,
    }

    /// A team of work-items for each row.
    PackPoints = "pack_points" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        search: &'a Buffer,
        packed: &'a Buffer,
        facts: &'a Buffer,
        padded_count: usize,
        dimensions: usize,
        units: usize,
        tile_rows: usize,
        team: usize,
        biases: &'a Buffer,
        spread: &'a Buffer,
        order: &'a Buffer,
        ordering: u32,
        frames_at: usize,
        bound: [f32; 8],
    }

    /// A team of work-items for each row.
    PackQueries = "pack_queries" {
        rows: &'a Buffer,
        frame: &'a Buffer,
        search: &'a Buffer,
        packed: &'a Buffer,
        facts: &'a Buffer,
        padded_count: usize,
        dimensions: usize,
        units: usize,
        tile_rows: usize,
        team: usize,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        blocks: &'a Buffer,
        block_size: usize,
        query_count: u32,
        labels: &'a Buffer,
        gauges: &'a Buffer,
        radii: &'a Buffer,
        spread: &'a Buffer,
        may_pull: bool,
        sets_radii: bool,
        radius: f64,
        regions_at: usize,
    }
}

pub(crate) fn pack_source(limits: &Limits, packing: Packing, element: ElementType) -> Source {
    let Packing { layout, bound, prefix_of } = packing;
    let mut source = source_for_framing(limits, packing.space_of_rows().metric, element)
        .with_files(&[bound.file(), kernel_file!("pack.cl")])
        .define(bound.score_macro(), "")
        .define("HOLDS_BIASES", u8::from(layout.holds_biases))
        .define("KEEPS_LEANS", u8::from(layout.format.knows_leans()));
    if prefix_of.is_some() {
        source = source
            .define("PREFIX", bound.space.columns)
            .define("TURNING_ERROR", format!("{:e}f", packing.turning_error()));
    }
    for (name, value) in layout.format.defines() {
        source = source.define(name, value);
    }
    source
}

/// How the rows to pack are dealt to work-items.
pub(crate) struct Teams {
    /// The work-items that share a row.
    pub size: usize,
    pub grid: Grid,
}

impl Teams {
    pub fn new<K: Kernel>(
        run: &Run<'_>,
        program: &Program,
        rows: usize,
        units: usize,
    ) -> Result<Self> {
        let group_size = run.group_size::<K>(program, Groups { count: 0, entries: 0 })?;
        // A few rows need many work-items each to be done soon. Many rows are read better by few.
        let most = if rows < 1024 { 64 } else { 8 };
        let size = units.next_power_of_two().min(most).min(group_size);
        Ok(Self { size, grid: Grid { groups: [rows.div_ceil(group_size / size), 1], group_size } })
    }
}
