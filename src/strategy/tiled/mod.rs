//! The `tiled` strategy: register-tiled f32 sums, for any GPU.

use crate::model::{Arithmetic, Format, Layout, Limits, Norm, Strategy, Vendor, kernel_file};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Tiled;

const POINT_TILE: usize = 128;
const LANES: usize = 16;

/// Up to this many queries, a block of 16 wastes less than it loses in speed.
const SMALL_BLOCK_QUERIES: usize = 48;

/// Coordinates that pass through local memory at a time.
const DEPTH: usize = 8;

impl Scanner for Tiled {
    fn strategy(&self) -> Strategy {
        Strategy::Tiled
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::RoundedDots.for_norm(norm).or(Some(Arithmetic::Differences))
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.max_group_size >= 4 * LANES && limits.local_memory >= 20 << 10
    }

    fn suits(&self, limits: &Limits, _dimensions: usize) -> bool {
        !limits.is_cpu()
    }

    fn layout(&self, _limits: &Limits, dimensions: usize) -> Layout {
        Layout::new(Format::F32, POINT_TILE, dimensions.next_multiple_of(DEPTH))
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let (rows, bands, groups_per_unit) = match limits.vendor {
            _ if scan.queries <= SMALL_BLOCK_QUERIES || limits.max_group_size < 16 * LANES => {
                (4, 1, 12)
            }
            // Intel's compiler moves the sums of two bands out of registers.
            Vendor::Intel if !limits.is_cpu() => (16, 1, 2),
            _ => (8, 2, 3),
        };
        let block = rows * bands * 4;
        let shape = ScanShape {
            block,
            point_tile: POINT_TILE,
            lanes: LANES,
            concurrent_groups: limits.compute_units * groups_per_unit,
            products_per_second: f32_products_per_second(limits),
            products_per_pair: 16.0,
            products_per_hit: 5000.0,
            hit_inflation: 1.0,
        };
        // AMD's compiler loads all that it may ahead of the sums, and runs out of registers.
        let unrolled = match (limits.vendor, scan.bound.arithmetic) {
            (Vendor::Amd, Arithmetic::Differences) => DEPTH / 4,
            (Vendor::Amd, _) => DEPTH / 2,
            _ => DEPTH,
        };
        let parameters =
            [("ROWS", rows), ("BANDS", bands), ("DEPTH", DEPTH), ("UNROLLED", unrolled)];
        let source = scan.source(&[kernel_file!("gpu/tiled.cl")], &shape, &parameters);
        ScanKernel { source, group_size: rows * LANES, query_tile: block, shape }
    }
}
