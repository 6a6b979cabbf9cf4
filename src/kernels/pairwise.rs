//! The kernels of `pairwise/`.

use super::launcher::kernels;
use super::sources::source_for_pairs;
use crate::compute::{Arg, Buffer, Grid, Kernel, Program, Run, Source};
use crate::model::{ElementType, Limits, Metric, Result, kernel_file};
use crate::plan::Summing;

kernels! {
    /// A work-group for each block of queries and each tile of their cloud.
    MeasureTiles = "measure_size_0" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        measured: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        blocks_at: usize,
        first_block: usize,
        first_query: usize,
        query_count: usize,
        pitch: usize,
        columns: usize,
        tile_queries: usize,
        tile_points: usize,
        is_graph: bool,
        ranked: usize,
    }

    /// A work-group for each query.
    PickNearest = "pick_nearest" {
        search: &'a Buffer,
        measured: &'a Buffer,
        lists: &'a Buffer,
        indices: &'a Buffer,
        distances: &'a Buffer,
        first_query: usize,
        pitch: usize,
        k: usize,
        buckets: usize,
        excludes: bool,
        radius: f64,
    }
}

/// The kernel for tiles of this size.
struct OfSize<'a, const SIZE: usize>(MeasureTiles<'a>);

impl<const SIZE: usize> Kernel for OfSize<'_, SIZE> {
    const NAME: &'static str = [MeasureTiles::NAME, "measure_size_1", "measure_size_2"][SIZE];

    fn args(&self) -> Vec<Arg<'_>> {
        self.0.args()
    }
}

impl MeasureTiles<'_> {
    pub fn launch(
        self,
        run: &mut Run<'_>,
        program: &Program,
        grid: Grid,
        size: usize,
    ) -> Result<()> {
        match size {
            0 => run.launch("measure", program, grid, &OfSize::<0>(self)),
            1 => run.launch("measure", program, grid, &OfSize::<1>(self)),
            _ => run.launch("measure", program, grid, &OfSize::<2>(self)),
        }
    }
}

pub(crate) fn pairwise_source(
    limits: &Limits,
    metric: Metric,
    [points, queries]: [ElementType; 2],
    summing: Summing,
) -> Source {
    let source = source_for_pairs(limits, metric, points, queries)
        .with_files(&[kernel_file!("pairwise/tile.cl"), kernel_file!("pairwise/pick.cl")])
        .define("ITEMS", summing.group_size(limits));
    if summing == Summing::ByItems {
        return source.with_files(&[kernel_file!("pairwise/measure.cl")]);
    }
    let instruction = match limits.instructions.is_modelled {
        true => kernel_file!("matrix/models/doubles.cl"),
        false => kernel_file!("nvidia/doubles.cl"),
    };
    let staged = if [points, queries].contains(&ElementType::F64) { "double" } else { "float" };
    source.with_files(&[instruction, kernel_file!("pairwise/multiply.cl")]).define("STAGED", staged)
}
