//! The shape of the scan on Hopper. `cl/tensor_fused/hopper.cl` has the words.

use std::ops::RangeInclusive;

use crate::compute::Source;
use crate::model::{Limits, Scaling, kernel_file};
use crate::plan::{KeyScan, Load, Rates};
use crate::strategy::hopper::{HOPPER_TILE as TILE, for_sm_90a, spans_of};

/// With fewer stages, a warpgroup cannot go on while another selects.
const STAGES: RangeInclusive<usize> = 3..=8;

/// Of the 227 KB that a work-group can have, the ring's barriers take a little.
const MOST_LOCAL_BYTES: usize = 226 << 10;

#[derive(Clone, Copy)]
pub(super) struct Ring {
    warpgroups: usize,
    spans: usize,
    steps: usize,
    stages: usize,
    term_bytes: usize,
    packs_queries: bool,
    has_labels: bool,
}

impl Ring {
    pub fn new(limits: &Limits, load: &Load, has_labels: bool) -> Option<Self> {
        if !limits.instructions.wgmma || load.clouds > 1 {
            return None;
        }
        let (spans, steps) = spans_of(load.space.columns.div_ceil(16));
        let term_bytes =
            if load.space.metric.definition().scaling == Scaling::UnitLength { 8 } else { 4 };
        // Longer lists and labels need more registers than each of three warpgroups can have.
        let warpgroups = if load.k <= 4 && !has_labels { 3 } else { 2 };
        [false, true].into_iter().find_map(|packs_queries| {
            let ring = |stages| Self {
                warpgroups,
                spans,
                steps,
                stages,
                term_bytes,
                packs_queries,
                has_labels,
            };
            STAGES.rev().map(ring).find(|own| own.local_bytes() <= MOST_LOCAL_BYTES)
        })
    }

    fn block(&self) -> usize {
        64 * self.warpgroups
    }

    pub fn group_size(&self) -> usize {
        128 * self.warpgroups
    }

    fn term_slots(&self) -> usize {
        (self.stages + 1).div_ceil(self.spans)
    }

    fn local_bytes(&self) -> usize {
        let query_spans = if self.packs_queries { self.stages } else { self.spans };
        (self.stages * TILE + query_spans * self.block()) * self.steps * 32
            + self.term_slots() * TILE * self.term_bytes
    }

    pub fn scan(&self, limits: &Limits) -> KeyScan {
        let (rates, columns) = (Rates::of(limits), self.spans * self.steps * 16);
        let multiplying = (self.block() * TILE * columns) as f64 / (17.0 * rates.f32_products);
        KeyScan {
            block: self.block(),
            tile: TILE,
            lists: 4,
            concurrent_groups: limits.compute_units,
            most_capacity: if self.warpgroups == 3 { 3 } else { 15 },
            multiplying,
            waiting: 0.75 * multiplying * limits.compute_units as f64,
            overlaps: true,
            packed_tiles: [Some(TILE), self.packs_queries.then_some(self.block())],
            span_units: 2 * self.steps,
        }
    }

    pub fn source(&self, start: Source) -> Source {
        let source = start.with_files(&[
            kernel_file!("nvidia/ptx.cl"),
            kernel_file!("nvidia/fragments.cl"),
            kernel_file!("nvidia/wgmma.cl"),
            kernel_file!("tensor_fused/keys.cl"),
            kernel_file!("tensor_fused/hopper.cl"),
        ]);
        for_sm_90a(source)
            .define("WARPGROUPS", self.warpgroups)
            .define("SPANS", if self.packs_queries { 0 } else { self.spans })
            .define("STEPS", self.steps)
            .define("STAGES", self.stages)
            .define("TERM_SLOTS", self.term_slots())
            .define("MAY_HAVE_LABELS", u8::from(self.has_labels))
            .define("TILE", TILE)
            .define("SUMS_PER_QUERY", TILE / 4)
    }
}
