//! Writes results a chunk of queries at a time.

use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};
use ndarray::ArrayView2;

use super::layout::Scalar;
use crate::NO_MATCH;

/// Which part of the results a file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Offsets or counts.
    Offsets,
    Indices,
    Distances,
}

/// What precedes an array of some shape. Its length must not depend on the shape.
pub type WriteHeader = fn(&[usize]) -> Result<Vec<u8>>;

/// How a format lays out an array of results.
#[derive(Clone, Copy)]
pub enum Encoding {
    Text {
        separator: u8,
    },
    /// Little-endian values. A row's length is an int32.
    Binary {
        scalar: Scalar,
        header: WriteHeader,
        rows_start_with_length: bool,
    },
}

/// For a format with two axes: rows of an array's last axis, or a column of a list.
pub fn as_matrix(shape: &[usize]) -> (usize, usize) {
    match shape {
        [leading @ .., columns] if !leading.is_empty() => (leading.iter().product(), *columns),
        list => (list.iter().product(), 1),
    }
}

/// Writes an array of results, and refuses any value that its format cannot hold.
pub struct MatrixWriter {
    encoding: Encoding,
    content: Content,
}

impl MatrixWriter {
    pub(super) fn new(encoding: Encoding, content: Content) -> Result<Self> {
        let writer = Self { encoding, content };
        ensure!(
            content != Content::Distances
                || matches!(writer.scalar(), None | Some(Scalar::F32 | Scalar::F64)),
            "this format holds integers; write distances as .npy, .csv, .fvecs or .fbin"
        );
        Ok(writer)
    }

    /// The type of the values, unless they are text.
    fn scalar(&self) -> Option<Scalar> {
        match self.encoding {
            Encoding::Text { .. } => None,
            Encoding::Binary { scalar, .. } => Some(scalar),
        }
    }

    fn integers(&self) -> RangeInclusive<i64> {
        match self.scalar() {
            Some(Scalar::U8) => 0..=u8::MAX.into(),
            Some(Scalar::I8) => -1..=i8::MAX.into(),
            Some(Scalar::I32) => -1..=i32::MAX.into(),
            Some(Scalar::F32) => -1..=1 << f32::MANTISSA_DIGITS,
            _ => -1..=i64::MAX,
        }
    }

    /// Makes sure that the format can hold the index of any of so many points.
    pub fn check_room(&self, points: usize) -> Result<()> {
        let largest = *self.integers().end();
        ensure!(
            self.content != Content::Indices || points as i64 - 1 <= largest,
            "this format holds indices up to {largest}, but there are {points} points; use .npy"
        );
        Ok(())
    }

    /// What precedes the values. Its length does not depend on the shape.
    pub fn header(&self, shape: &[usize]) -> Result<Vec<u8>> {
        match self.encoding {
            Encoding::Text { .. } => Ok(Vec::new()),
            Encoding::Binary { header, .. } => header(shape),
        }
    }

    /// Writes indices or offsets, with -1 for `NO_MATCH`.
    pub fn append_integers(&self, out: &mut impl Write, rows: ArrayView2<usize>) -> Result<()> {
        let (scalar, range) = (self.scalar(), self.integers());
        self.write_rows(out, rows, |out, value| {
            let value = if value == NO_MATCH { -1 } else { value as i64 };
            if !range.contains(&value) {
                let role = if value < 0 { ", which ends a short row" } else { "" };
                bail!("this format cannot hold {value}{role}; use .npy");
            }
            Ok(match scalar {
                None => out.write_all(itoa::Buffer::new().format(value).as_bytes()),
                Some(Scalar::F32) => out.write_all(&(value as f32).to_le_bytes()),
                Some(integer) => out.write_all(&value.to_le_bytes()[..integer.size()]),
            }?)
        })
    }

    pub fn append_distances(&self, out: &mut impl Write, rows: ArrayView2<f64>) -> Result<()> {
        let scalar = self.scalar();
        self.write_rows(out, rows, |out, distance| {
            Ok(match scalar {
                None => out.write_all(ryu::Buffer::new().format(distance).as_bytes()),
                Some(Scalar::F64) => out.write_all(&distance.to_le_bytes()),
                Some(_) => {
                    let rounded = distance as f32;
                    ensure!(
                        rounded.is_finite() || distance.is_infinite(),
                        "the distance {distance:e} is too large for float32; use .npy or .csv"
                    );
                    ensure!(
                        rounded != 0.0 || distance == 0.0,
                        "the distance {distance:e} is too small for float32; use .npy or .csv"
                    );
                    out.write_all(&rounded.to_le_bytes())
                }
            }?)
        })
    }

    fn write_rows<W: Write, T: Copy>(
        &self,
        out: &mut W,
        values: ArrayView2<T>,
        write_value: impl Fn(&mut W, T) -> Result<()>,
    ) -> Result<()> {
        for row in values.rows() {
            if let Encoding::Binary { rows_start_with_length: true, .. } = self.encoding {
                out.write_all(&(row.len() as i32).to_le_bytes())?;
            }
            for (rank, &value) in row.iter().enumerate() {
                write_value(out, value)?;
                if let Encoding::Text { separator } = self.encoding {
                    out.write_all(&[if rank + 1 < row.len() { separator } else { b'\n' }])?;
                }
            }
        }
        Ok(())
    }
}
