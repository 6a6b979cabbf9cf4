//! The strategies for NVIDIA's tensor cores, through inline PTX.

use super::{
    Arithmetic, Format, Layout, ScanKernel, Screen, Strategy, kernel_file, scan_source, tune,
};
use crate::device::Limits;
use crate::plan::{ScanShape, f32_products_per_second};

pub(super) struct Tensor;
pub(super) struct Hopper;

const FRAGMENTS: (&str, &str) = kernel_file!("nvidia/fragments.cl");

/// f16's residuals let about this many times more points pass a cutoff than lie within its radius.
const HIT_INFLATION: f64 = 1.5;

impl Screen for Tensor {
    fn strategy(&self) -> Strategy {
        Strategy::Tensor
    }

    fn arithmetic(&self) -> Arithmetic {
        Arithmetic::TruncatedDots
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.nvidia_capability >= Some((8, 0))
    }

    fn layout(&self, _limits: &Limits, dimensions: usize) -> Layout {
        Layout { format: Format::F16, tile: 128, columns: dimensions.next_multiple_of(32) }
    }

    fn kernel(&self, limits: &Limits, _dimensions: usize, queries: usize) -> ScanKernel {
        // Both rings stay within the 48 KB of local memory that every such GPU reports.
        let (bands, stages, groups_per_unit) =
            if queries <= 64 { (1, 4, 4) } else { (4, tune("TSTAGES", 2), 2) };
        let shape = ScanShape {
            block: bands * 32,
            point_tile: 128,
            lanes: 8,
            concurrent_groups: limits.compute_units * groups_per_unit,
            products_per_second: f32_products_per_second(limits) * 4.0,
            products_per_hit: 30_000.0,
            hit_inflation: HIT_INFLATION,
        };
        let parameters = [("BANDS", bands), ("STAGES", stages), ("SUMS_PER_QUERY", 16)];
        let source =
            scan_source(&[FRAGMENTS, kernel_file!("nvidia/tensor.cl")], &shape, &parameters);
        ScanKernel { source, group_size: 128, query_tile: shape.block, shape }
    }
}

const HOPPER_TILE: usize = 256;

/// Of the 227 KB that a work-group can have, whatever the driver reports, the ring's share.
const RING_BYTES: usize = 225 << 10;

/// Splits a row into equal chunks, and gives their number and the instructions in each.
fn hopper_chunks(dimensions: usize) -> (usize, usize) {
    let steps = dimensions.div_ceil(16);
    let chunks = steps.div_ceil(tune("STEPS", 4));
    (chunks, steps.div_ceil(chunks))
}

impl Screen for Hopper {
    fn strategy(&self) -> Strategy {
        Strategy::Hopper
    }

    fn arithmetic(&self) -> Arithmetic {
        Arithmetic::TruncatedDots
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.nvidia_capability == Some((9, 0))
    }

    fn layout(&self, _limits: &Limits, dimensions: usize) -> Layout {
        let (chunks, steps) = hopper_chunks(dimensions);
        Layout { format: Format::F16, tile: HOPPER_TILE, columns: chunks * steps * 16 }
    }

    fn kernel(&self, limits: &Limits, dimensions: usize, queries: usize) -> ScanKernel {
        let (chunks, steps) = hopper_chunks(dimensions);
        let warpgroups = if queries <= 64 { 1 } else { tune("WG", 3) };
        let block = warpgroups * 64;

        let (point_chunk, query_chunk) = (steps * 32 * HOPPER_TILE, steps * 32 * block);
        let ring_bytes = |stages: usize, resident: bool| {
            let query_chunks = if resident { chunks } else { stages };
            stages * point_chunk + query_chunks * query_chunk + stages.div_ceil(chunks) * 1024
        };
        let budget = tune("RING", RING_BYTES);
        let resident = ring_bytes(4, true) <= budget;
        let stages = (2..=8).rfind(|&stages| ring_bytes(stages, resident) <= budget).unwrap_or(2);

        let shape = ScanShape {
            block,
            point_tile: HOPPER_TILE,
            lanes: 4,
            concurrent_groups: limits.compute_units,
            products_per_second: f32_products_per_second(limits) * 12.0,
            products_per_hit: tune("HIT", 40_000) as f64,
            hit_inflation: HIT_INFLATION,
        };
        let parameters = [
            ("WARPGROUPS", warpgroups),
            ("CHUNKS", chunks),
            ("STEPS", steps),
            ("STAGES", stages),
            ("RESIDENT", resident.into()),
            ("SUMS_PER_QUERY", 64),
        ];
        let mut source =
            scan_source(&[FRAGMENTS, kernel_file!("nvidia/hopper.cl")], &shape, &parameters);
        source.rewrite_binary = Some(&[(".target sm_90", ".target sm_90a"), ("//sm_90a ", "")]);
        ScanKernel { source, group_size: warpgroups * 128, query_tile: block, shape }
    }
}
