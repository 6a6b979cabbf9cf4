//! The `tensor` and `tensor-int8` strategies: one kernel for the matrix units of every vendor.

mod instruction;
mod tiling;

pub(super) use instruction::Instruction;
use tiling::Tiling;

use crate::model::{
    Arithmetic, Finisher, Format, Layout, Limits, MatrixUnit, Norm, Space, Strategy, kernel_file,
};
use crate::plan::{ScanShape, f32_products_per_second};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Tensor(Format);

/// Whether a device has them, and room for their kernels.
pub(super) fn has_matrix_units(limits: &Limits) -> bool {
    limits.instructions.matrix.is_some()
        && limits.max_group_size >= tiling::MOST_GROUP_SIZE
        && limits.local_memory >= tiling::LEAST_LOCAL_MEMORY
}

impl Tensor {
    pub const F16: Self = Self(Format::F16);
    pub const INT8: Self = Self(Format::I8 { unit: 16, query_offset: 0, limit: 127 });

    /// The columns that an instruction's file multiplies at once.
    fn step_columns(&self) -> usize {
        2 * self.0.unit()
    }

    /// Of the matrix units, only NVIDIA's from 8.0 to 9.0 count bits at full speed.
    fn format(&self, limits: &Limits, space: Space) -> Format {
        let counts_bits = match limits.instructions.matrix {
            Some(MatrixUnit::Ampere) => limits.nvidia_capability <= Some((9, 0)),
            unit => unit == Some(MatrixUnit::Plain),
        };
        if counts_bits { self.0.or_bits(space, Finisher::of(limits)) } else { self.0 }
    }

    fn tiling(&self, limits: &Limits, space: Space) -> (MatrixUnit, Tiling) {
        let unit = limits.instructions.matrix.expect("only a strategy that can serve is chosen");
        let steps = self.format(limits, space).columns(space).div_ceil(self.step_columns());
        (unit, Tiling::new(unit, self.0, steps, limits.local_memory))
    }
}

impl Scanner for Tensor {
    fn strategy(&self) -> Strategy {
        if self.0.is_integer() { Strategy::TensorInt8 } else { Strategy::Tensor }
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        if self.0.is_integer() { Arithmetic::IntegerDots } else { Arithmetic::TruncatedDots }
            .for_norm(norm)
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        has_matrix_units(limits)
    }

    /// In few dimensions, looking at the scores takes longer than the products, whatever their type.
    fn suits(&self, limits: &Limits, dimensions: usize) -> bool {
        !limits.instructions.is_modelled && (!self.0.is_integer() || dimensions > 32)
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        let ((unit, tiling), format) = (self.tiling(limits, space), self.format(limits, space));
        let columns = format.columns(space).next_multiple_of(tiling.steps * self.step_columns());
        Layout::new(format, tiling.tile(&Instruction::of(unit)), columns)
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let (unit, tiling) = self.tiling(limits, scan.bound.space);
        let instruction = &Instruction::of(unit);
        let tiling = tiling.for_scan(instruction, limits, scan);
        let is_integer = self.0.is_integer();
        let speed = instruction.speed(limits, self.0);
        let shape = ScanShape {
            block: tiling.block(instruction),
            point_tile: tiling.tile(instruction),
            lanes: tiling.sides * instruction.sharers(),
            concurrent_groups: tiling.concurrent_groups(instruction, limits),
            products_per_second: f32_products_per_second(limits) * speed,
            products_per_pair: 8.0 * speed,
            products_per_hit: 4000.0 * speed,
            hit_inflation: match is_integer {
                true => scan.int8_inflation(),
                false => scan.f16_inflation(self.layout(limits, scan.bound.space)),
            },
        };

        let mut files = vec![kernel_file!("gpu/sums.cl")];
        files.extend(instruction.files(limits.instructions.is_modelled));
        files.extend([
            kernel_file!("matrix/sift.cl"),
            kernel_file!("matrix/stages.cl"),
            kernel_file!("matrix/tensor.cl"),
        ]);
        let mut parameters = vec![("INTEGER_SUMS", is_integer.into())];
        parameters.extend(instruction.parameters());
        parameters.extend(tiling.parameters(instruction));
        let mut source = scan.source(&files, &shape, &parameters);
        source.keeps_loops = instruction.keeps_loops(limits);
        ScanKernel {
            source,
            group_size: tiling.group_size(instruction),
            query_tile: shape.block,
            shape,
        }
    }
}
