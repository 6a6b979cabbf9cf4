//! The `tiled` and `tiled-int8` strategies: register-tiled sums in f32 for any GPU, and in int8 for
//! one that adds up four products of bytes at once.

use crate::model::{
    Arithmetic, ByteDot, Finisher, Format, Layout, Limits, MatrixUnit, Norm, Space, Strategy,
    Vendor, kernel_file,
};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Tiled(Format);

const POINT_TILE: usize = 128;
const LANES: usize = 16;

/// Up to this many queries, a block of 16 wastes less than it loses in speed.
const SMALL_BLOCK_QUERIES: usize = 48;

/// Units that pass through local memory at a time.
const DEPTH: usize = 8;

impl Tiled {
    pub const F32: Self = Self(Format::F32);
    pub const INT8: Self = Self(Format::I8 { unit: 4, query_offset: 0, limit: 127 });
}

impl Scanner for Tiled {
    fn strategy(&self) -> Strategy {
        if self.0.is_integer() { Strategy::TiledInt8 } else { Strategy::Tiled }
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        if self.0.is_integer() {
            return Arithmetic::IntegerDots.for_norm(norm);
        }
        Arithmetic::RoundedDots.for_norm(norm).or(Some(Arithmetic::Differences))
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.max_group_size >= 4 * LANES
            && limits.local_memory >= 20 << 10
            && (!self.0.is_integer() || limits.instructions.dot.is_some())
    }

    /// In few dimensions neighbours lie closer together than int8 resolves.
    fn suits(&self, limits: &Limits, dimensions: usize) -> bool {
        !limits.is_cpu()
            && (!self.0.is_integer() || dimensions >= 24 && !limits.instructions.is_modelled)
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        let format = self.0.or_bits(space, Finisher::of(limits));
        Layout::new(
            format,
            POINT_TILE,
            format.columns(space).next_multiple_of(DEPTH * format.unit()),
        )
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let takes_two_steps =
            matches!(scan.bound.arithmetic, Arithmetic::Differences | Arithmetic::SharedBits);
        let (rows, bands, groups_per_unit) = match limits.vendor {
            _ if scan.queries <= SMALL_BLOCK_QUERIES || limits.max_group_size < 16 * LANES => {
                (4, 1, 12)
            }
            // Intel's compiler moves the sums of two bands out of registers.
            Vendor::Intel if !limits.is_cpu() => (16, 1, 2),
            // So does AMD's, where each term takes two instructions.
            Vendor::Amd if takes_two_steps && !limits.is_cpu() => (16, 1, 2),
            _ => (8, 2, 3),
        };
        let block = rows * bands * 4;
        let dot = limits.instructions.dot.filter(|_| self.0.is_integer());
        // Since Volta, NVIDIA's cards issue the instruction at half the rate of an f32 product.
        let speed = match dot {
            None if scan.bound.arithmetic == Arithmetic::Differences => 0.65,
            None => 1.0,
            // That is for a byte of bits. NVIDIA's cards count a word at an eighth of that rate.
            Some(dot) if scan.bound.arithmetic == Arithmetic::SharedBits => {
                if dot == ByteDot::Dp4a { 0.8 } else { 1.8 }
            }
            Some(ByteDot::Dp4a) if limits.nvidia_capability >= Some((7, 0)) => 2.7,
            Some(_) => 3.0,
        };
        let shape = ScanShape {
            block,
            point_tile: POINT_TILE,
            lanes: LANES,
            concurrent_groups: limits.compute_units * groups_per_unit,
            products_per_second: f32_products_per_second(limits) * speed,
            products_per_pair: 16.0 * speed,
            products_per_hit: 5000.0 * speed,
            hit_inflation: if dot.is_some() { scan.int8_inflation() } else { 1.0 },
        };
        // Unless it is told, Intel's compiler gives these cards sub-groups of 32, and each lane half
        // the registers.
        let has_wide_lanes = limits.instructions.matrix == Some(MatrixUnit::Xmx16)
            && !limits.instructions.is_modelled;
        // AMD's compiler loads all that it may ahead of the sums, and runs out of registers.
        let unrolled = if limits.vendor == Vendor::Amd { DEPTH / 2 } else { DEPTH };
        let mut parameters = vec![
            ("ROWS", rows),
            ("BANDS", bands),
            ("DEPTH", DEPTH),
            ("HOISTS_TOO_MUCH", (limits.vendor == Vendor::Intel).into()),
            ("UNROLLED", unrolled),
            ("INTEGER_SUMS", dot.is_some().into()),
        ];
        parameters.extend(dot.and_then(|dot| match dot {
            ByteDot::Dp4a => Some(("DOT_DP4A", 1)),
            ByteDot::Sdot4 => Some(("DOT_SDOT4", 1)),
            ByteDot::Sudot4 => Some(("DOT_SUDOT4", 1)),
            ByteDot::Plain => None,
        }));
        let mut files = vec![kernel_file!("gpu/sums.cl")];
        files.extend(dot.map(|_| kernel_file!("gpu/dot4.cl")));
        if has_wide_lanes {
            parameters.push(("SUB_GROUP", 16));
            files.push(kernel_file!("intel/sub_groups.cl"));
        }
        files.push(kernel_file!("gpu/tiled.cl"));
        let source = scan.source(&files, &shape, &parameters);
        ScanKernel { source, group_size: rows * LANES, query_tile: block, shape }
    }
}
