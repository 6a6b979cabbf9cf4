//! A matrix that is put together in memory, in a type that holds all of its values.

use anyhow::Result;
use memmap2::MmapMut;

use super::layout::{Layout, Scalar};
use super::matrix::Matrix;
use super::memory::{bytes_of, filled, zeroed};
use super::table::Table;
use crate::{PointSource, f16};

pub struct Assembly {
    bytes: MmapMut,
    layout: Layout,
    holes: Vec<bool>,
}

/// The type in which values of all these types are searched together.
pub fn common_type(types: impl IntoIterator<Item = Scalar>) -> Scalar {
    use Scalar::*;
    let wider = |one, other| match (one, other) {
        _ if one == other => one,
        (F16 | F32 | U8 | I8, F16 | F32 | U8 | I8) => F32,
        _ => F64,
    };
    let common = types.into_iter().reduce(wider);
    common.filter(|common| matches!(common, F16 | F32 | U8 | I8)).unwrap_or(F64)
}

impl Assembly {
    /// `scalar` is one that `common_type` gives.
    pub fn new(scalar: Scalar, rows: u64, columns: usize) -> Result<Self> {
        let bytes = zeroed(bytes_of(&[rows, columns as u64], scalar.size()))?;
        let layout = Layout::dense(&bytes, 0, scalar, rows, columns as u64)?;
        layout.check_limits()?;
        Ok(Self { bytes, layout, holes: Vec::new() })
    }

    /// Writes values that the type can hold, from this column on. A missing one is NaN.
    pub fn put(&mut self, row: usize, first_column: usize, values: &[f64]) -> Result<()> {
        let Layout { scalar, columns, .. } = self.layout;
        if scalar.size() == 1 && values.iter().any(|value| value.is_nan()) {
            self.mark_hole(row)?;
        }
        let start = (row * columns + first_column) * scalar.size();
        let cells = self.bytes[start..].chunks_exact_mut(scalar.size());
        for (cell, &value) in cells.zip(values) {
            match scalar {
                Scalar::F16 => cell.copy_from_slice(&f16::from_f64(value).to_le_bytes()),
                Scalar::F32 => cell.copy_from_slice(&(value as f32).to_le_bytes()),
                // No metric refuses a row of ones.
                Scalar::U8 | Scalar::I8 if value.is_nan() => cell[0] = 1,
                Scalar::U8 | Scalar::I8 => cell[0] = value as i16 as u8,
                _ => cell.copy_from_slice(&value.to_le_bytes()),
            }
        }
        Ok(())
    }

    fn mark_hole(&mut self, row: usize) -> Result<()> {
        if self.holes.is_empty() {
            self.holes = filled(&[self.layout.rows], false)?;
        }
        self.holes[row] = true;
        Ok(())
    }

    pub fn into_table(self) -> Result<Table> {
        let matrix = Matrix::read(Box::new(self.bytes), self.layout, None)?;
        Ok(Table { holes: self.holes, ..Table::new(matrix) })
    }
}

/// The rows of one table after another. They are equally wide.
pub fn join(tables: Vec<Table>) -> Result<Table> {
    let matrices = || tables.iter().map(|table| &table.matrix);
    let rows = matrices().map(|matrix| matrix.points().rows() as u64).sum();
    let columns = matrices().next().map_or(0, |first| first.points().columns());
    let mut whole = Assembly::new(common_type(matrices().map(Matrix::scalar)), rows, columns)?;
    let (mut values, mut first_row) = (filled(&[columns], 0.0)?, 0);
    for table in tables {
        let points = table.matrix.points();
        for row in 0..points.rows() {
            points.widen_row(row, &mut values);
            if table.holes.get(row) == Some(&true) {
                values.fill(f64::NAN);
            }
            whole.put(first_row + row, 0, &values)?;
        }
        first_row += points.rows();
    }
    whole.into_table()
}
