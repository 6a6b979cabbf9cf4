//! The strategies for CPU devices, which share one blocking.

use super::{Arithmetic, Format, Layout, ScanKernel, Screen, Strategy, kernel_file, scan_source};
use crate::device::Limits;
use crate::plan::{ScanShape, f32_products_per_second, is_cpu};

pub(super) struct Vector;
pub(super) struct Vnni;

const LANES: usize = 16;
const QUERY_TILE: usize = 6;

/// The packed queries of a block stay in a core's second-level cache.
const BLOCK_BYTES: usize = 384 << 10;

/// 6 x 4 sums fit AVX-512's 32 registers, and 6 x 1 those of AVX2 or NEON.
fn vectors(limits: &Limits) -> usize {
    if limits.float_lanes >= LANES { 4 } else { 1 }
}

fn layout(limits: &Limits, format: Format, dimensions: usize) -> Layout {
    Layout {
        format,
        tile: vectors(limits) * LANES,
        columns: dimensions.next_multiple_of(format.unit()),
    }
}

fn kernel(
    limits: &Limits,
    layout: Layout,
    arithmetic: (&'static str, &'static str),
    hit_inflation: f64,
) -> ScanKernel {
    let speed = layout.format.unit() as f64;
    let shape = ScanShape {
        block: (BLOCK_BYTES / layout.row_bytes()).clamp(1, 512).next_multiple_of(QUERY_TILE),
        point_tile: layout.tile,
        lanes: LANES,
        concurrent_groups: limits.compute_units * 4,
        products_per_second: f32_products_per_second(limits) * speed,
        products_per_hit: super::tune("HIT", 1600) as f64 * speed,
        hit_inflation,
    };
    let parameters = [("VECTORS", vectors(limits)), ("QUERY_TILE", QUERY_TILE)];
    let source = scan_source(&[arithmetic, kernel_file!("cpu/blocked.cl")], &shape, &parameters);
    ScanKernel { source, group_size: 1, query_tile: QUERY_TILE, shape }
}

impl Screen for Vector {
    fn strategy(&self) -> Strategy {
        Strategy::Vector
    }

    fn arithmetic(&self) -> Arithmetic {
        Arithmetic::RoundedDots
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        is_cpu(limits)
    }

    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout {
        layout(limits, Format::F32, dimensions)
    }

    fn kernel(&self, limits: &Limits, dimensions: usize, _queries: usize) -> ScanKernel {
        kernel(limits, self.layout(limits, dimensions), kernel_file!("cpu/f32.cl"), 1.0)
    }
}

impl Screen for Vnni {
    fn strategy(&self) -> Strategy {
        Strategy::Vnni
    }

    fn arithmetic(&self) -> Arithmetic {
        Arithmetic::IntegerDots
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        is_cpu(limits) && limits.float_lanes >= LANES && processor_has_vnni()
    }

    /// In few dimensions neighbours lie closer together than int8 resolves.
    fn suits(&self, _limits: &Limits, dimensions: usize) -> bool {
        dimensions >= 16
    }

    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout {
        layout(limits, Format::I8, dimensions)
    }

    fn kernel(&self, limits: &Limits, dimensions: usize, _queries: usize) -> ScanKernel {
        // The residuals grow with the root of the dimensions, and the spread of distances does not.
        let hit_inflation = ((dimensions as f64).sqrt() / 3.0).max(2.0);
        kernel(limits, self.layout(limits, dimensions), kernel_file!("cpu/vnni.cl"), hit_inflation)
    }
}

/// Drivers assemble the instruction whatever the processor is, so ask the processor itself.
fn processor_has_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
