//! Each matrix instruction's shape, its files and its likely speed.

use crate::model::MatrixUnit::{Ampere, Cdna2, Cdna3, Plain, Rdna3, Rdna4, Turing, Xmx8, Xmx16};
use crate::model::{Format, KernelFile, Limits, MatrixUnit, kernel_file};

/// A product of a band of queries and a strip of points. `cl/matrix/tensor.cl` has the words.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub unit: MatrixUnit,
    pub sub_group: usize,
    pub band: usize,
    pub strip: usize,
    /// The queries of a band whose sums one lane has a part of.
    queries_held: usize,
}

impl Instruction {
    pub fn of(unit: MatrixUnit) -> Self {
        let (sub_group, band, strip, queries_held) = match unit {
            Turing | Ampere => (32, 16, 16, 2),
            Rdna3 | Rdna4 => (32, 16, 16, 1),
            Cdna2 | Cdna3 => (64, 16, 16, 1),
            Xmx8 => (8, 8, 8, 1),
            Xmx16 => (16, 16, 8, 1),
            Plain => (8, 4, 4, 1),
        };
        Self { unit, sub_group, band, strip, queries_held }
    }

    /// The lanes that hold the same queries.
    pub fn sharers(&self) -> usize {
        self.sub_group * self.queries_held / self.band
    }

    /// The instruction's own file, after those that it needs.
    pub fn files(&self, is_modelled: bool) -> Vec<KernelFile> {
        let (lanes, sub_groups) =
            (kernel_file!("matrix/lanes.cl"), kernel_file!("intel/sub_groups.cl"));
        let words = kernel_file!("matrix/models/words.cl");
        let fragments = kernel_file!("nvidia/fragments.cl");
        let mut files = match (self.unit, is_modelled) {
            (Turing | Ampere, false) => vec![kernel_file!("nvidia/ptx.cl"), fragments],
            (Turing | Ampere, true) => {
                vec![sub_groups, words, kernel_file!("matrix/models/nvidia.cl"), fragments]
            }
            (Rdna3 | Rdna4 | Cdna2 | Cdna3, false) => vec![lanes],
            (Rdna3 | Rdna4 | Cdna2 | Cdna3, true) => {
                vec![lanes, sub_groups, words, kernel_file!("matrix/models/amd.cl")]
            }
            (Xmx8 | Xmx16, false) => vec![lanes, sub_groups],
            (Xmx8 | Xmx16, true) => {
                vec![lanes, sub_groups, words, kernel_file!("matrix/models/intel.cl")]
            }
            (Plain, _) => vec![lanes, words],
        };
        files.push(match self.unit {
            Turing => kernel_file!("nvidia/turing.cl"),
            Ampere => kernel_file!("nvidia/ampere.cl"),
            Rdna3 => kernel_file!("amd/rdna3.cl"),
            Rdna4 => kernel_file!("amd/rdna4.cl"),
            Cdna2 | Cdna3 => kernel_file!("amd/cdna.cl"),
            Xmx8 | Xmx16 => kernel_file!("intel/xmx.cl"),
            Plain => kernel_file!("matrix/models/plain.cl"),
        });
        files
    }

    /// Unrolled, a vendor's model takes about twice as long to build. Oclgrind, which runs the plain one, refuses
    /// that with its loops.
    pub fn keeps_loops(&self, limits: &Limits) -> bool {
        limits.instructions.is_modelled && self.unit != Plain
    }

    pub fn parameters(&self) -> Vec<(&'static str, usize)> {
        let mut all =
            vec![("SUB_GROUP", self.sub_group), ("BAND", self.band), ("STRIP", self.strip)];
        all.extend(match self.unit {
            Cdna2 => Some(("CDNA", 2)),
            Cdna3 => Some(("CDNA", 3)),
            _ => None,
        });
        all
    }

    /// The kernel's rate, as a multiple of an f32 kernel's. Only the H100's was timed. The others are
    /// guesses from published peaks, until `clknn tune` has measured them.
    pub fn speed(&self, limits: &Limits, format: Format) -> f64 {
        let (int8, f16) = match (self.unit, limits.nvidia_capability) {
            (Turing, Some((9, 0))) => (11.0, 8.0),
            (Ampere, Some((9 | 10, _))) => (19.0, 10.0),
            (Ampere, Some((8, 0))) => (12.0, 6.0),
            // A GeForce sums f16 in f32 at a quarter of its rate in int8.
            (Turing, _) => (6.0, 2.0),
            (Ampere, _) => (10.0, 3.0),
            // RDNA3 and CDNA2 have one peak for both. Int8 moves half the bytes, and its sums are exact.
            (Rdna3 | Cdna2, _) => (5.0, 3.0),
            (Rdna4 | Cdna3, _) => (14.0, 7.0),
            (Xmx8 | Xmx16, _) => (10.0, 5.0),
            (Plain, _) => (0.5, 0.25),
        };
        if format.is_integer() { int8 } else { f16 }
    }
}
