//! The `hopper` and `hopper-int8` strategies: `wgmma` on NVIDIA's compute capability 9.0.

use crate::compute::Source;
use crate::model::{
    Arithmetic, Finisher, Format, LabelRule, Layout, Limits, Norm, Space, Strategy, kernel_file,
};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Hopper(Format);

pub(super) const HOPPER_TILE: usize = 256;

/// Instructions in a span, besides one for the biases. Longer spans leave the ring too few stages to
/// hide the copies.
const MOST_STEPS: usize = 4;

/// Only in such short rows can the scan skip the biases, so only they hold their own.
const MOST_UNROLLED_SPANS: usize = 3;

/// Rows of f16 that are more than half as long again are summed in runs of so many columns.
const RUN_COLUMNS: usize = 2048;

/// Of the 227 KB that a work-group can have, whatever the driver reports, the ring's share.
const RING_BYTES: usize = 225 << 10;

/// The size of a warp's `Stash` in `stash.cl`.
const STASH_BYTES: usize = 2432;

impl Hopper {
    pub const F16: Self = Self(Format::F16);
    pub const INT8: Self = Self(Format::I8 { unit: 16, query_offset: 0, limit: 127 });

    fn format(&self, limits: &Limits, space: Space) -> Format {
        self.0.or_bits(space, Finisher::of(limits))
    }

    /// Splits a row into equal spans, and gives their number and the instructions in each.
    fn spans(&self, limits: &Limits, space: Space) -> (usize, usize) {
        let format = self.format(limits, space);
        let (step, dimensions) = (2 * format.unit(), format.columns(space));
        let steps = dimensions.div_ceil(step);
        // In a short row, one more instruction takes less time than loading the biases does.
        if steps <= MOST_STEPS {
            return (1, (dimensions + format.bias_columns()).div_ceil(step));
        }
        spans_of(steps)
    }
}

/// Splits a row of so many instructions into equal spans, and gives their number and the instructions in each.
pub(super) fn spans_of(steps: usize) -> (usize, usize) {
    let spans = steps.div_ceil(MOST_STEPS);
    (spans, steps.div_ceil(spans))
}

/// Has a source with `nvidia/wgmma.cl` built again, as that file describes.
pub(super) fn for_sm_90a(source: Source) -> Source {
    let rewrite = &[(".target sm_90", ".target sm_90a"), ("//sm_90a ", "")];
    Source { rewrite_binary: Some(rewrite), ..source }
}

impl Scanner for Hopper {
    fn strategy(&self) -> Strategy {
        if self.0.is_integer() { Strategy::HopperInt8 } else { Strategy::Hopper }
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        if self.0.is_integer() { Arithmetic::IntegerDots } else { Arithmetic::TruncatedDots }
            .for_norm(norm)
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.instructions.wgmma
    }

    /// In few dimensions, looking at the scores takes longer than the products, whatever their type.
    fn suits(&self, _limits: &Limits, dimensions: usize) -> bool {
        !self.0.is_integer() || dimensions > 32
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        let ((spans, steps), format) = (self.spans(limits, space), self.format(limits, space));
        let columns = spans * steps * 2 * self.0.unit();
        let has_runs = !self.0.is_integer() && columns > RUN_COLUMNS * 3 / 2;
        let run = has_runs.then_some(RUN_COLUMNS);
        Layout {
            format,
            tile: HOPPER_TILE,
            columns,
            run,
            holds_biases: spans <= MOST_UNROLLED_SPANS && !format.is_bits(),
        }
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let (spans, steps) = self.spans(limits, scan.bound.space);
        let layout = self.layout(limits, scan.bound.space);
        let warpgroups = match scan.labels {
            _ if scan.queries <= 64 => 1,
            Some(LabelRule::Other) if spans <= MOST_UNROLLED_SPANS => 3,
            // Labels for every pair need more registers than each of three warpgroups can have.
            Some(_) => 2,
            None => 3,
        };
        let block = warpgroups * 64;

        let (point_span, query_span) = (steps * 32 * HOPPER_TILE, steps * 32 * block);
        let ring_bytes = |stages: usize, resident: bool| {
            let query_spans = if resident { spans } else { stages };
            stages * point_span
                + query_spans * query_span
                + (stages.div_ceil(spans) + usize::from(scan.bound.scores_shares())) * 1024
        };
        let resident = ring_bytes(4, true) <= RING_BYTES;
        let stash_bytes = warpgroups * 4 * STASH_BYTES;
        let stashes = ring_bytes(4, true) + stash_bytes <= RING_BYTES;
        let room = RING_BYTES - if stashes { stash_bytes } else { 0 };
        let stages = (2..=8).rfind(|&stages| ring_bytes(stages, resident) <= room).unwrap_or(2);

        let speed = 2.0 / self.0.bytes() as f64;
        let shape = ScanShape {
            block,
            point_tile: HOPPER_TILE,
            // The other kernels have no registers left for more.
            lanes: if stashes { 8 } else { 4 },
            concurrent_groups: limits.compute_units,
            products_per_second: f32_products_per_second(limits)
                * if self.0.is_integer() { 37.0 } else { 18.5 },
            products_per_pair: 60.0 * speed,
            products_per_hit: if stashes { 24_000.0 } else { 32_000.0 } * speed,
            hit_inflation: if self.0.is_integer() {
                scan.int8_inflation()
            } else {
                scan.f16_inflation(layout)
            },
        };
        let parameters = [
            ("WARPGROUPS", warpgroups),
            ("SPANS", if resident { spans } else { 0 }),
            ("RUN_SPANS", layout.run.unwrap_or(0) / (steps * 2 * self.0.unit())),
            ("STEPS", steps),
            ("STAGES", stages),
            ("RESIDENT", resident.into()),
            ("IS_UNROLLED", (resident && spans <= MOST_UNROLLED_SPANS).into()),
            ("STASHES", stashes.into()),
            ("SUMS_PER_QUERY", 64),
            ("INTEGER_SUMS", self.0.is_integer().into()),
        ];
        let source = scan.source(
            &[
                kernel_file!("gpu/sums.cl"),
                kernel_file!("nvidia/ptx.cl"),
                kernel_file!("nvidia/fragments.cl"),
                kernel_file!("matrix/sift.cl"),
                if stashes {
                    kernel_file!("nvidia/stash.cl")
                } else {
                    kernel_file!("nvidia/hits.cl")
                },
                kernel_file!("nvidia/wgmma.cl"),
                kernel_file!("nvidia/hopper.cl"),
            ],
            &shape,
            &parameters,
        );
        ScanKernel {
            source: for_sm_90a(source),
            group_size: warpgroups * 128,
            query_tile: block,
            shape,
        }
    }
}
