//! The `tensor` strategy: f16 through `mma.sync`, on NVIDIA's compute capability 8.0 and up.

use crate::model::{Arithmetic, Format, Layout, Limits, Norm, Strategy, kernel_file};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Tensor;

impl Scanner for Tensor {
    fn strategy(&self) -> Strategy {
        Strategy::Tensor
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::TruncatedDots.for_norm(norm)
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.nvidia_capability >= Some((8, 0))
    }

    fn layout(&self, _limits: &Limits, dimensions: usize) -> Layout {
        Layout::new(Format::F16, 128, dimensions.next_multiple_of(32))
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        // Both rings stay within the 48 KB of local memory that every such GPU reports.
        let (bands, stages, groups_per_unit) =
            if scan.queries <= 64 { (1, 4, 4) } else { (4, 2, 2) };
        let shape = ScanShape {
            block: bands * 32,
            point_tile: 128,
            lanes: 8,
            concurrent_groups: limits.compute_units * groups_per_unit,
            products_per_second: f32_products_per_second(limits) * 4.0,
            products_per_pair: 48.0,
            products_per_hit: 30_000.0,
            hit_inflation: scan.f16_inflation(self.layout(limits, scan.dimensions())),
        };
        let parameters =
            [("BANDS", bands), ("STAGES", stages), ("SUMS_PER_QUERY", 16), ("INTEGER_SUMS", 0)];
        let source = scan.source(
            &[kernel_file!("nvidia/fragments.cl"), kernel_file!("nvidia/tensor.cl")],
            &shape,
            &parameters,
        );
        ScanKernel { source, group_size: 128, query_tile: shape.block, shape }
    }
}
