//! The blocking that the scans for CPU devices share. `cl/cpu/blocked.cl` describes it.

use super::scanner::{Scan, ScanKernel};
use crate::model::{Format, KernelFile, Layout, Limits, kernel_file};
use crate::plan::{ScanShape, f32_products_per_second};

pub(crate) const CPU_LANES: usize = 16;
const QUERY_TILE: usize = 6;
const MAX_BLOCK: usize = 86 * QUERY_TILE;

/// The packed queries of a block stay in a core's second-level cache.
const BLOCK_BYTES: usize = 384 << 10;

/// 6 x 4 sums fit AVX-512's 32 registers, and 6 x 1 those of AVX2 or NEON.
fn vectors(limits: &Limits) -> usize {
    if limits.float_lanes >= CPU_LANES { 4 } else { 1 }
}

pub(crate) fn blocked_layout(limits: &Limits, format: Format, dimensions: usize) -> Layout {
    Layout::new(format, vectors(limits) * CPU_LANES, dimensions.next_multiple_of(format.unit()))
}

pub(crate) fn blocked_kernel(
    limits: &Limits,
    scan: &Scan,
    layout: Layout,
    arithmetic: KernelFile,
    hit_inflation: f64,
) -> ScanKernel {
    let speed = layout.format.unit() as f64;
    let shape = ScanShape {
        block: (BLOCK_BYTES / layout.row_bytes()).clamp(1, MAX_BLOCK).next_multiple_of(QUERY_TILE),
        point_tile: layout.tile,
        lanes: CPU_LANES,
        concurrent_groups: limits.compute_units * 4,
        products_per_second: f32_products_per_second(limits) * speed,
        products_per_pair: 8.0 * speed,
        products_per_hit: 1600.0 * speed,
        hit_inflation,
    };
    let parameters =
        [("VECTORS", vectors(limits)), ("QUERY_TILE", QUERY_TILE), ("MAX_BLOCK", MAX_BLOCK)];
    let source = scan.source(&[arithmetic, kernel_file!("cpu/blocked.cl")], &shape, &parameters);
    ScanKernel { source, group_size: 1, query_tile: QUERY_TILE, shape }
}
