//! Where the values of a binary file lie, whatever its format.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use crate::{MAX_DIMENSIONS, MAX_POINTS, f16};

/// The type of a value in a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    F16,
    F32,
    F64,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
    }

    /// The value with these bits, unless the type is a float.
    pub fn integer(self, bits: u64) -> Option<i128> {
        let unused = 64 - 8 * self.size();
        match self {
            Self::F16 | Self::F32 | Self::F64 => None,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(bits.into()),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                Some(((bits << unused) as i64 >> unused).into())
            }
        }
    }

    /// The value with these bits, which f64 must hold exactly.
    pub fn value(self, bits: u64) -> Result<f64> {
        match (self, self.integer(bits)) {
            (_, Some(integer)) => exact_f64(integer),
            (Self::F16, _) => Ok(f16::from_bits(bits as u16).into()),
            (Self::F32, _) => Ok(f32::from_bits(bits as u32).into()),
            _ => Ok(f64::from_bits(bits)),
        }
    }
}

pub fn exact_f64(integer: i128) -> Result<f64> {
    let value = integer as f64;
    ensure!(value as i128 == integer, "float64 cannot hold the integer {integer} exactly");
    Ok(value)
}

/// A matrix within a file. The reader that makes one has checked that the file holds all of it.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub scalar: Scalar,
    pub big_endian: bool,
    /// Bytes before the first value.
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
    /// From one row to the next and from one column to the next, in values.
    pub strides: (usize, usize),
}

impl Layout {
    /// Little-endian rows with no gaps, which fill the file from `offset` to its end.
    pub fn dense(
        file: &[u8],
        offset: usize,
        scalar: Scalar,
        rows: u64,
        columns: u64,
    ) -> Result<Self> {
        let size = scalar.size();
        let promised = (u128::from(rows) * u128::from(columns)).saturating_mul(size as u128);
        let present = file.len() - offset;
        let fault = match (present as u128).cmp(&promised) {
            Ordering::Less => "the file is cut short, or of another type",
            Ordering::Greater => "the file is too long, or of another type",
            Ordering::Equal => {
                let (rows, columns) = (rows.try_into()?, columns.try_into()?);
                let strides = (columns, 1);
                return Ok(Self { scalar, big_endian: false, offset, rows, columns, strides });
            }
        };
        bail!(
            "{fault}: the header promises {rows} x {columns} values of {size} bytes, which is \
             {promised} bytes, but {present} follow byte {offset}"
        )
    }

    pub fn check_limits(&self) -> Result<()> {
        let Self { rows, columns, .. } = self;
        ensure!(*rows <= MAX_POINTS, "{rows} rows are more than the limit of {MAX_POINTS}");
        ensure!(
            *columns <= MAX_DIMENSIONS,
            "{columns} columns are more than the limit of {MAX_DIMENSIONS}"
        );
        ensure!(*rows == 0 || *columns > 0, "the header gives {rows} rows of 0 columns");
        Ok(())
    }

    /// One value's bits, in the low end of the result.
    pub fn bits(&self, file: &[u8], row: usize, column: usize) -> u64 {
        let size = self.scalar.size();
        let start = self.offset + (row * self.strides.0 + column * self.strides.1) * size;
        bits_of(&file[start..start + size], self.big_endian)
    }
}

pub fn bits_of(bytes: &[u8], big_endian: bool) -> u64 {
    let shift_in = |bits, &byte| bits << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rfold(0, shift_in) }
}
