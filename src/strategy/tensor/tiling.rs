//! How a work-group of the matrix kernel shares out its pairs, and how it stages their rows.

use super::instruction::Instruction;
use crate::model::MatrixUnit::{Ampere, Cdna2, Cdna3, Plain, Rdna3, Rdna4, Turing, Xmx8, Xmx16};
use crate::model::{Format, Limits, MatrixUnit};
use crate::strategy::screen::scanner::Scan;

/// Every tiling can make do with these, which are what AMD's driver for Windows allows.
pub(super) const MOST_GROUP_SIZE: usize = 256;
pub(super) const LEAST_LOCAL_MEMORY: u64 = 32 << 10;

const STEP_BYTES: usize = 32;

/// The parameters of `cl/matrix/tensor.cl` and `stages.cl`, which say what each means.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    rows: usize,
    pub sides: usize,
    bands: usize,
    strips: usize,
    pub steps: usize,
    stages: usize,
    is_resident: bool,
    loads_ahead: bool,
    copies_async: bool,
}

impl Tiling {
    /// For many queries, and rows of so many steps. NVIDIA's were the fastest of many on an H100.
    /// The others are untimed, and are what their compilers keep in registers.
    pub fn new(unit: MatrixUnit, format: Format, row_steps: usize, local_memory: u64) -> Self {
        // Queries that fit the registers need no staging, which leaves local memory to the points.
        let is_resident = match unit {
            Turing | Ampere | Rdna4 | Cdna2 | Cdna3 => row_steps <= 8,
            Rdna3 => row_steps <= 4,
            Xmx8 | Xmx16 => false,
            Plain => row_steps <= 1,
        };
        let ([rows, sides], [bands, strips]) = match (unit, is_resident) {
            (Turing | Ampere, true) => ([4, 1], [2, 2]),
            (Turing, false) => ([2, 2], [4, 4]),
            (Ampere, false) => ([4, 1], [2, 8]),
            (Rdna3 | Rdna4, true) => ([8, 1], [2, 2]),
            (Rdna3 | Rdna4, false) => ([4, 2], [2, 4]),
            (Cdna2 | Cdna3, true) => ([4, 1], [4, 2]),
            (Cdna2 | Cdna3, false) => ([2, 2], [4, 4]),
            (Xmx8, _) => ([8, 4], [2, 2]),
            (Xmx16, _) => ([4, 4], [2, 2]),
            (Plain, _) => ([2, 2], [2, 4]),
        };
        // The plain model takes one way of staging for each format, so that a simulator sees both.
        let copies_async = unit == Ampere || unit == Plain && format.is_integer();
        let tiling = Self {
            rows,
            sides,
            bands,
            strips,
            steps: if is_resident { row_steps } else { 2 },
            stages: if copies_async && is_resident { 3 } else { 2 },
            is_resident,
            loads_ahead: !is_resident && (copies_async || unit == Turing),
            copies_async,
        };
        let fits = is_resident || tiling.local_bytes(&Instruction::of(unit)) <= local_memory;
        if fits { tiling } else { Self { steps: 1, ..tiling } }
    }

    /// Takes fewer queries at a time if there are few. The tile stays, since the points are packed.
    pub fn for_scan(mut self, instruction: &Instruction, limits: &Limits, scan: &Scan) -> Self {
        // The code for Blackwell has no registers left for that.
        self.loads_ahead &= limits.nvidia_capability < Some((10, 0));
        let with_one_band = Self { bands: 1, ..self };
        match scan.labels {
            _ if scan.queries <= with_one_band.block(instruction) => with_one_band,
            // Labels need registers of their own.
            Some(_) => Self { bands: self.bands.min(2), loads_ahead: false, ..self },
            // So do the two pockets of a visit.
            None if scan.by_cells => Self { bands: self.bands.min(2), ..self },
            None => self,
        }
    }

    pub fn block(&self, instruction: &Instruction) -> usize {
        self.rows * self.bands * instruction.band
    }

    pub fn tile(&self, instruction: &Instruction) -> usize {
        self.sides * self.strips * instruction.strip
    }

    pub fn group_size(&self, instruction: &Instruction) -> usize {
        self.rows * self.sides * instruction.sub_group
    }

    /// The ring and the tallies.
    fn local_bytes(&self, instruction: &Instruction) -> u64 {
        let (block, tile) = (self.block(instruction), self.tile(instruction));
        let staged_rows = if self.is_resident { tile } else { tile + block };
        let ring = self.stages * (staged_rows * self.steps * STEP_BYTES + tile * 4);
        (ring.max(block * STEP_BYTES) + block * 4) as u64
    }

    /// The work-groups that the device runs at once. Registers set the limit.
    pub fn concurrent_groups(&self, instruction: &Instruction, limits: &Limits) -> usize {
        let items_in_unit = match instruction.unit {
            Turing | Ampere => {
                let operands = if self.is_resident {
                    self.bands * self.steps
                } else {
                    2 * (self.bands + self.strips)
                };
                let held = 8 * self.bands * self.strips + 4 * operands;
                let registers = (held + held / 8 + 24).min(255);
                (1 << 16) / registers / self.group_size(instruction) * self.group_size(instruction)
            }
            Rdna3 | Rdna4 => 768,
            Cdna2 | Cdna3 => 512,
            // Intel's compute unit runs eight sub-groups.
            Xmx8 | Xmx16 | Plain => 8 * instruction.sub_group,
        };
        (limits.compute_units * items_in_unit / self.group_size(instruction)).max(1)
    }

    pub fn parameters(&self, instruction: &Instruction) -> [(&'static str, usize); 10] {
        [
            ("ROWS", self.rows),
            ("SIDES", self.sides),
            ("BANDS", self.bands),
            ("STRIPS", self.strips),
            ("STEPS", self.steps),
            ("STAGES", self.stages),
            ("RESIDENT", self.is_resident.into()),
            ("LOADS_AHEAD", self.loads_ahead.into()),
            ("ASYNC_COPIES", self.copies_async.into()),
            ("SUMS_PER_QUERY", self.strips * instruction.strip / instruction.sharers()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tiling_fits_the_least_that_it_asks_for() {
        let int8 = Format::I8 { unit: 16, query_offset: 0, limit: 127 };
        for (name, unit) in MatrixUnit::NAMED {
            let instruction = &Instruction::of(unit);
            for (format, row_steps) in
                (1..20).flat_map(|steps| [(Format::F16, steps), (int8, steps)])
            {
                let tiling = Tiling::new(unit, format, row_steps, LEAST_LOCAL_MEMORY);
                assert!(
                    tiling.local_bytes(instruction) <= LEAST_LOCAL_MEMORY,
                    "{name}: {tiling:?}"
                );
                assert!(tiling.group_size(instruction) <= MOST_GROUP_SIZE, "{name}: {tiling:?}");
            }
        }
    }
}
