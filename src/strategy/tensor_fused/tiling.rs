//! The shape of the scan on any vendor's matrix units. `cl/tensor_fused/scan.cl` has the words.

use crate::compute::Source;
use crate::model::MatrixUnit::{Ampere, Cdna2, Cdna3, Plain, Rdna3, Rdna4, Turing, Xmx8, Xmx16};
use crate::model::{Format, Limits, kernel_file};
use crate::plan::{KeyScan, Load, Rates};
use crate::strategy::tensor::Instruction;

/// More would leave room for too few work-groups.
const MOST_LOCAL_BYTES: usize = 47 << 10;
const MOST_RESIDENT_STEPS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    instruction: Instruction,
    rows: usize,
    sides: usize,
    bands: usize,
    strips: usize,
    steps: usize,
    query_spans: usize,
    packs_points: bool,
}

impl Tiling {
    /// NVIDIA's were the fastest of many on an H100. The others are untimed, and are what their compilers keep in
    /// registers.
    pub fn new(limits: &Limits, load: &Load, packs_points: bool) -> Option<Self> {
        let instruction = Instruction::of(limits.instructions.matrix?);
        let (are_few, is_wide) = (load.cloud_queries() <= 32, load.element.bytes() > 2);
        // The compilers of GeForce cards before Blackwell spill the largest tile.
        let are_many = packs_points
            && matches!(limits.nvidia_capability, Some((_, 0)))
            && load.k == 1
            && load.element.bytes() < 8
            && load.queries >= 128 * limits.compute_units;
        let ([rows, sides], [bands, strips]) = match (instruction.unit, are_few) {
            (Turing | Ampere, true) if load.cloud_queries() <= 16 => ([1, 4], [1, 2]),
            (Turing | Ampere, true) => ([2, 4], [1, 2]),
            (Rdna3 | Rdna4 | Cdna2 | Cdna3, true) => ([1, 4], [2, 2]),
            (Turing | Ampere, false) if are_many => ([4, 1], [2, 8]),
            (Turing | Ampere | Cdna2 | Cdna3, false) => ([4, 1], [1, 4]),
            (Rdna3 | Rdna4, false) => ([4, 2], [1, 4]),
            (Xmx8, true) => ([4, 8], [1, 2]),
            (Xmx8, false) => ([8, 4], [1, 2]),
            (Xmx16, true) => ([2, 8], [1, 2]),
            (Xmx16, false) => ([4, 4], [1, 2]),
            (Plain, _) => ([2, 2], [2, 4]),
        };
        let steps = match load.element.bytes() {
            8 => 1,
            _ if are_few && !is_wide => 4,
            _ => 2,
        };
        let with = |query_spans| Self {
            instruction,
            rows,
            sides,
            bands,
            strips,
            steps,
            query_spans,
            packs_points,
        };
        let room = MOST_LOCAL_BYTES.min(limits.local_memory as usize);
        (1..=MOST_RESIDENT_STEPS / steps).rev().map(with).find(|own| own.local_bytes() <= room)
    }

    fn block(&self) -> usize {
        self.rows * self.bands * self.instruction.band
    }

    fn tile(&self) -> usize {
        self.sides * self.strips * self.instruction.strip
    }

    fn lists(&self) -> usize {
        self.sides * self.instruction.sharers()
    }

    pub fn group_size(&self) -> usize {
        self.rows * self.sides * self.instruction.sub_group
    }

    /// The size of a `Stage`.
    fn local_bytes(&self) -> usize {
        let (block, tile, units) = (self.block(), self.tile(), 2 * self.steps);
        let span = |rows: usize| 16 * (units * rows + 8);
        let shares = (units * block.max(tile)).max(self.lists() * block);
        self.query_spans * span(block) + span(tile) + 12 * tile + 4 * shares
    }

    pub fn scan(&self, limits: &Limits, load: &Load) -> KeyScan {
        let (rates, block, tile) = (Rates::of(limits), self.block(), self.tile());
        let columns = load.space.columns.next_multiple_of(16);
        let spans = columns.div_ceil(16 * self.steps);
        // Each staged value takes a few operations.
        let of_queries = if spans <= self.query_spans { 0 } else { 5 * block };
        let staging = (of_queries + if self.packs_points { 2 * tile } else { 6 * tile })
            * spans
            * 16
            * self.steps;
        let items_in_unit = match self.instruction.unit {
            Xmx8 | Xmx16 | Plain => 8 * self.instruction.sub_group,
            _ => 512,
        };
        let speed = self.instruction.speed(limits, Format::F16);
        KeyScan {
            block,
            tile,
            lists: self.lists(),
            concurrent_groups: (limits.compute_units * items_in_unit / self.group_size()).max(1),
            // Two bands leave no registers for more.
            most_capacity: if self.bands * self.strips > 8 { 3 } else { 15 },
            multiplying: ((block * tile * columns) as f64 / speed + staging as f64)
                / rates.f32_products,
            waiting: (spans + 1) as f64 * 25.0 * rates.column_alone,
            overlaps: false,
            packed_tiles: [self.packs_points.then_some(1), None],
            span_units: 2 * self.steps,
        }
    }

    /// Adds its own files and parameters.
    pub fn source(&self, limits: &Limits, start: Source) -> Source {
        let is_modelled = limits.instructions.is_modelled;
        let mut source = start.with_files(&self.instruction.files(is_modelled)).with_files(&[
            kernel_file!("tensor_fused/keys.cl"),
            kernel_file!("tensor_fused/scan.cl"),
        ]);
        source.keeps_loops = self.instruction.keeps_loops(limits);
        let own = [
            ("ROWS", self.rows),
            ("SIDES", self.sides),
            ("BANDS", self.bands),
            ("STRIPS", self.strips),
            ("STEPS", self.steps),
            ("QUERY_SPANS", self.query_spans),
            ("PACKED_POINTS", self.packs_points.into()),
            ("TILE", self.tile()),
            ("SUMS_PER_QUERY", self.tile() / self.lists()),
        ];
        let parameters = self.instruction.parameters().into_iter().chain(own);
        parameters.fold(source, |source, (name, value)| source.define(name, value))
    }
}
