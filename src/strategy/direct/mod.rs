//! The `direct` strategy: plain f32 sums, which any device runs. On a GPU, squared differences take the tiles of `tiled`.

use crate::model::{Arithmetic, Format, Layout, Limits, Norm, Space, Strategy, kernel_file};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};
use crate::strategy::tiled::Tiled;

pub(crate) struct Direct;

const POINT_TILE: usize = 8;

/// In the other norms, `tiled` sums the same terms itself, and this stays the plain way that is left if that fails.
fn takes_tiles(limits: &Limits, space: Space) -> bool {
    space.norm() == Norm::Euclidean
        && Tiled::F32.runs_on(limits)
        && Tiled::F32.suits(limits, space.dimensions())
}

impl Scanner for Direct {
    fn strategy(&self) -> Strategy {
        Strategy::Direct
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Some(if norm == Norm::Product { Arithmetic::RoundedDots } else { Arithmetic::Differences })
    }

    fn runs_on(&self, _limits: &Limits) -> bool {
        true
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        match takes_tiles(limits, space) {
            true => Tiled::F32.layout(limits, space),
            false => Layout::new(Format::F32, POINT_TILE, space.dimensions()),
        }
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        if takes_tiles(limits, scan.bound.space) {
            return Tiled::F32.kernel(limits, scan);
        }
        let (group_size, groups_per_unit) =
            if limits.is_cpu() { (1, 4) } else { (limits.max_group_size.min(64), 16) };
        let shape = ScanShape {
            block: group_size,
            point_tile: POINT_TILE,
            lanes: 1,
            concurrent_groups: limits.compute_units * groups_per_unit,
            products_per_second: f32_products_per_second(limits) / 8.0,
            products_per_pair: 4.0,
            products_per_hit: 500.0,
            hit_inflation: 1.0,
        };
        let source = scan.source(&[kernel_file!("distance.cl")], &shape, &[]);
        ScanKernel { source, group_size, query_tile: group_size, shape }
    }
}
