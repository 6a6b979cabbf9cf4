//! The strategies for NVIDIA's tensor cores, through inline PTX.

use super::{Arithmetic, Format, Layout, Scan, ScanKernel, Screen, Strategy, kernel_file};
use crate::device::Limits;
use crate::plan::{ScanShape, f32_products_per_second};
use crate::space::Norm;

pub(super) struct Tensor;
pub(super) struct Hopper(pub Format);

pub(super) const INT8: Format = Format::I8 { unit: 16, query_offset: 0 };

const FRAGMENTS: (&str, &str) = kernel_file!("nvidia/fragments.cl");

/// f16's residuals let about this many times more points pass a cutoff than lie within its radius.
const HIT_INFLATION: f64 = 1.5;

impl Screen for Tensor {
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
        Layout { format: Format::F16, tile: 128, columns: dimensions.next_multiple_of(32) }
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
            products_per_hit: 30_000.0,
            hit_inflation: HIT_INFLATION,
        };
        let parameters =
            [("BANDS", bands), ("STAGES", stages), ("SUMS_PER_QUERY", 16), ("INTEGER_SUMS", 0)];
        let source =
            scan.source(&[FRAGMENTS, kernel_file!("nvidia/tensor.cl")], &shape, &parameters);
        ScanKernel { source, group_size: 128, query_tile: shape.block, shape }
    }
}

const HOPPER_TILE: usize = 256;

/// Instructions in a chunk. Longer chunks leave the ring too few stages to hide the copies.
const MOST_STEPS: usize = 4;

/// Of the 227 KB that a work-group can have, whatever the driver reports, the ring's share.
const RING_BYTES: usize = 225 << 10;

impl Hopper {
    /// Splits a row into equal chunks, and gives their number and the instructions in each.
    fn chunks(&self, dimensions: usize) -> (usize, usize) {
        let steps = dimensions.div_ceil(2 * self.0.unit());
        let chunks = steps.div_ceil(MOST_STEPS);
        (chunks, steps.div_ceil(chunks))
    }
}

impl Screen for Hopper {
    fn strategy(&self) -> Strategy {
        if self.0.is_integer() { Strategy::HopperInt8 } else { Strategy::Hopper }
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        if self.0.is_integer() { Arithmetic::IntegerDots } else { Arithmetic::TruncatedDots }
            .for_norm(norm)
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.nvidia_capability == Some((9, 0))
    }

    /// For many queries, int8's extra candidates cost what its products save.
    fn suits(&self, _limits: &Limits, _dimensions: usize) -> bool {
        !self.0.is_integer()
    }

    fn is_compact(&self) -> bool {
        self.0.is_integer()
    }

    fn layout(&self, _limits: &Limits, dimensions: usize) -> Layout {
        let (chunks, steps) = self.chunks(dimensions);
        Layout { format: self.0, tile: HOPPER_TILE, columns: chunks * steps * 2 * self.0.unit() }
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let (chunks, steps) = self.chunks(scan.dimensions());
        let warpgroups = match scan.wants_same_label {
            _ if scan.queries <= 64 => 1,
            // Labels need more registers than each of three warpgroups can have.
            Some(_) => 2,
            None => 3,
        };
        let block = warpgroups * 64;

        let (point_chunk, query_chunk) = (steps * 32 * HOPPER_TILE, steps * 32 * block);
        let ring_bytes = |stages: usize, resident: bool| {
            let query_chunks = if resident { chunks } else { stages };
            stages * point_chunk + query_chunks * query_chunk + stages.div_ceil(chunks) * 1024
        };
        let resident = ring_bytes(4, true) <= RING_BYTES;
        let stages =
            (2..=8).rfind(|&stages| ring_bytes(stages, resident) <= RING_BYTES).unwrap_or(2);

        let speed = 2.0 / self.0.bytes() as f64;
        let shape = ScanShape {
            block,
            point_tile: HOPPER_TILE,
            lanes: 4,
            concurrent_groups: limits.compute_units,
            products_per_second: f32_products_per_second(limits) * 12.0 * speed,
            products_per_hit: 40_000.0 * speed,
            hit_inflation: if self.0.is_integer() { scan.int8_inflation() } else { HIT_INFLATION },
        };
        let parameters = [
            ("WARPGROUPS", warpgroups),
            ("CHUNKS", chunks),
            ("STEPS", steps),
            ("STAGES", stages),
            ("RESIDENT", resident.into()),
            ("SUMS_PER_QUERY", 64),
            ("INTEGER_SUMS", self.0.is_integer().into()),
        ];
        let mut source =
            scan.source(&[FRAGMENTS, kernel_file!("nvidia/hopper.cl")], &shape, &parameters);
        source.rewrite_binary = Some(&[(".target sm_90", ".target sm_90a"), ("//sm_90a ", "")]);
        ScanKernel { source, group_size: warpgroups * 128, query_tile: block, shape }
    }
}
