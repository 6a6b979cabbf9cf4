//! The strategies for CPU devices, which share one blocking.

use super::{Arithmetic, Format, Layout, Scan, ScanKernel, Screen, Strategy, kernel_file};
use crate::device::{Limits, Vendor};
use crate::plan::{ScanShape, f32_products_per_second, is_cpu};
use crate::space::Norm;

pub(super) struct Vector;
pub(super) struct Vnni;

const LANES: usize = 16;
const QUERY_TILE: usize = 6;
const MAX_BLOCK: usize = 86 * QUERY_TILE;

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
    scan: &Scan,
    layout: Layout,
    arithmetic: (&'static str, &'static str),
    hit_inflation: f64,
) -> ScanKernel {
    let speed = layout.format.unit() as f64;
    let shape = ScanShape {
        block: (BLOCK_BYTES / layout.row_bytes()).clamp(1, MAX_BLOCK).next_multiple_of(QUERY_TILE),
        point_tile: layout.tile,
        lanes: LANES,
        concurrent_groups: limits.compute_units * 4,
        products_per_second: f32_products_per_second(limits) * speed,
        products_per_hit: 1600.0 * speed,
        hit_inflation,
    };
    let parameters =
        [("VECTORS", vectors(limits)), ("QUERY_TILE", QUERY_TILE), ("MAX_BLOCK", MAX_BLOCK)];
    let source = scan.source(&[arithmetic, kernel_file!("cpu/blocked.cl")], &shape, &parameters);
    ScanKernel { source, group_size: 1, query_tile: QUERY_TILE, shape }
}

impl Screen for Vector {
    fn strategy(&self) -> Strategy {
        Strategy::Vector
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::RoundedDots.for_norm(norm).or(Some(Arithmetic::Differences))
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        is_cpu(limits)
    }

    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout {
        layout(limits, Format::F32, dimensions)
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        kernel(
            limits,
            scan,
            self.layout(limits, scan.dimensions()),
            kernel_file!("cpu/f32.cl"),
            1.0,
        )
    }
}

impl Screen for Vnni {
    fn strategy(&self) -> Strategy {
        Strategy::Vnni
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::IntegerDots.for_norm(norm)
    }

    /// Intel's compiler has no inline assembly.
    fn runs_on(&self, limits: &Limits) -> bool {
        is_cpu(limits)
            && limits.vendor != Vendor::Intel
            && limits.float_lanes >= LANES
            && processor_has_vnni()
    }

    /// In few dimensions neighbours lie closer together than int8 resolves.
    fn suits(&self, _limits: &Limits, dimensions: usize) -> bool {
        dimensions >= 16
    }

    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout {
        layout(limits, Format::I8 { unit: 4, query_offset: 128 }, dimensions)
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        kernel(
            limits,
            scan,
            self.layout(limits, scan.dimensions()),
            kernel_file!("cpu/vnni.cl"),
            scan.int8_inflation(),
        )
    }
}

/// Drivers assemble the instruction whatever the processor is, so ask the processor itself.
fn processor_has_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
