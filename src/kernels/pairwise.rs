//! The kernels of `pairwise/`.

use super::launcher::kernels;
use super::sources::source_for_pairs;
use crate::compute::{Arg, Buffer, Kernel, Source};
use crate::model::{ElementType, Limits, Metric, kernel_file};
use crate::plan::PairwisePlan;

kernels! {
    /// A work-group for each block of queries and each tile of their cloud.
    MeasureTiles = "measure_by_1" {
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
        query_items: usize,
        point_items: usize,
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

/// The kernel in which a work-item holds so many queries by as many points: 1, 2 or 4.
pub(crate) struct WithSide<'a, const SIDE: usize>(pub MeasureTiles<'a>);

impl<const SIDE: usize> Kernel for WithSide<'_, SIDE> {
    const NAME: &'static str = [MeasureTiles::NAME, "measure_by_2", "measure_by_4"][SIDE / 2];

    fn args(&self) -> Vec<Arg<'_>> {
        self.0.args()
    }
}

pub(crate) fn pairwise_source(
    limits: &Limits,
    metric: Metric,
    points: ElementType,
    queries: ElementType,
) -> Source {
    source_for_pairs(limits, metric, points, queries)
        .with_files(&[kernel_file!("pairwise/measure.cl"), kernel_file!("pairwise/pick.cl")])
        .define("ITEMS", PairwisePlan::group_size(limits))
}
