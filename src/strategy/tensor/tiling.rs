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
    /// For many queries, and rows of so many steps.
    pub fn new(unit: MatrixUnit, format: Format, row_steps: usize, local_memory: u64) -> Self {
        let mut tiling =
            Self::resident(unit, format, row_steps).unwrap_or_else(|| Self::streamed(unit));
        tiling.copies_async = unit == Ampere || unit == Plain && format.is_integer();
        tiling.stages =
            if tiling.copies_async && (tiling.is_resident || unit == Plain) { 3 } else { 2 };
        tiling.loads_ahead = !tiling.is_resident && (tiling.copies_async || unit == Turing);
        let name =
            format!("X_{}{}", if tiling.is_resident { "R" } else { "S" }, format.bytes() * 8); //X
        if let Ok(text) = std::env::var(name) {
            //X
            let v: Vec<usize> = text.split(',').map(|x| x.parse().unwrap()).collect(); //X
            (
                tiling.rows,
                tiling.sides,
                tiling.bands,
                tiling.strips,
                tiling.stages,
                tiling.loads_ahead,
            ) = (v[0], v[1], v[2], v[3], v[5], v[6] == 1); //X
            if !tiling.is_resident {
                tiling.steps = v[4];
            } //X
            return tiling; //X
        } //X
        while !tiling.is_resident
            && tiling.steps > 1
            && tiling.local_bytes(&Instruction::of(unit)) > local_memory
        {
            tiling.steps /= 2;
        }
        tiling
    }

    fn with([rows, sides]: [usize; 2], [bands, strips]: [usize; 2], steps: usize) -> Self {
        let (is_resident, loads_ahead, copies_async) = Default::default();
        Self {
            rows,
            sides,
            bands,
            strips,
            steps,
            stages: 2,
            is_resident,
            loads_ahead,
            copies_async,
        }
    }

    /// Queries that fit the registers need no staging, which leaves local memory to the points.
    fn resident(unit: MatrixUnit, format: Format, steps: usize) -> Option<Self> {
        let (sub_groups, products) = match unit {
            Ampere if steps <= 8 && format.is_integer() => ([4, 1], [2, 2]),
            Turing | Ampere if steps <= 8 => ([4, 1], [3, 2]),
            Rdna3 if steps <= 4 => ([8, 1], [2, 2]),
            Rdna4 if steps <= 8 => ([8, 1], [2, 2]),
            Cdna2 | Cdna3 if steps <= 8 => ([4, 1], [4, 2]),
            Plain if steps <= 1 => ([2, 1], [2, 4]),
            _ => return None,
        };
        Some(Self { is_resident: true, ..Self::with(sub_groups, products, steps) })
    }

    fn streamed(unit: MatrixUnit) -> Self {
        match unit {
            Turing | Ampere => Self::with([2, 2], [4, 4], 2),
            Rdna3 | Rdna4 => Self::with([4, 2], [2, 4], 2),
            Cdna2 | Cdna3 => Self::with([2, 2], [4, 4], 2),
            Xmx8 => Self::with([8, 4], [2, 2], 2),
            Xmx16 => Self::with([4, 4], [2, 2], 2),
            Plain => Self::with([2, 2], [2, 4], 2),
        }
    }

    /// Takes fewer queries at a time if there are few. The tile stays, since the points are packed.
    pub fn for_scan(self, instruction: &Instruction, scan: &Scan) -> Self {
        let with_one_band = Self { bands: 1, ..self };
        if scan.queries <= with_one_band.block(instruction) {
            return with_one_band;
        }
        // Labels need registers of their own.
        let is_half_enough = scan.labels.is_some() || scan.queries <= self.block(instruction) / 2;
        Self { bands: if is_half_enough { self.bands.min(2) } else { self.bands }, ..self }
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

    pub fn parameters(&self, instruction: &Instruction) -> [(&'static str, usize); 13] {
        [
            ("EARLY", std::env::var("X_EARLY").map_or(1, |x| x.parse().unwrap())), //X
            (
                "BRANCH",
                std::env::var("X_BRANCH")
                    .map_or(usize::from(!self.is_resident), |x| x.parse().unwrap()),
            ), //X
            ("CA", std::env::var("X_CA").map_or(3, |x| x.parse().unwrap())),       //X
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
