//! Writes results a chunk of queries at a time.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use clknn::Neighbours;
use clknn::ndarray::ArrayView2;

use super::layout::Scalar;
use super::{Format, bin, npy};

/// Which half of the results a file holds.
#[derive(Clone, Copy)]
pub enum Content {
    Indices,
    Distances,
}

/// Writes a `(queries, k)` matrix.
pub struct MatrixWriter {
    format: Format,
    content: Content,
}

impl MatrixWriter {
    pub fn new(format: Format, content: Content) -> Result<Self> {
        if let (Content::Distances, Format::Vecs(scalar) | Format::Bin(scalar)) = (content, format)
        {
            ensure!(
                scalar == Scalar::F32,
                "this format holds integers; write distances as .npy, .csv, .fvecs or .fbin"
            );
        }
        Ok(Self { format, content })
    }

    /// Writes the header, once it is sure that the format can hold the results.
    pub fn begin(&self, out: &mut impl Write, points: usize, rows: usize, k: usize) -> Result<()> {
        if let (Content::Indices, Format::Vecs(scalar) | Format::Bin(scalar)) =
            (self.content, self.format)
        {
            let largest = match scalar {
                Scalar::I8 => i8::MAX as usize,
                Scalar::U8 => u8::MAX as usize,
                Scalar::F32 => 1 << f32::MANTISSA_DIGITS,
                _ => i32::MAX as usize,
            };
            ensure!(
                points <= largest + 1,
                "this format holds indices up to {largest}, but there are {points} points; use .npy"
            );
        }
        let header = match (self.format, self.content) {
            (Format::Npy, Content::Indices) => npy::header("<i8", rows, k),
            (Format::Npy, Content::Distances) => npy::header("<f8", rows, k),
            (Format::Bin(_), _) => bin::header(rows, k)?,
            (Format::Vecs(_), _) if k > i32::MAX as usize => {
                bail!("k = {k} does not fit; use .npy")
            }
            (Format::Vecs(_) | Format::Text(_), _) => Vec::new(),
        };
        Ok(out.write_all(&header)?)
    }

    pub fn append(&self, out: &mut impl Write, found: &Neighbours) -> Result<()> {
        match self.content {
            Content::Indices => self.write_rows(out, found.indices(), |out, index| {
                Ok(match self.format {
                    Format::Npy => out.write_all(&(index as i64).to_le_bytes()),
                    Format::Text(_) => out.write_all(itoa::Buffer::new().format(index).as_bytes()),
                    Format::Vecs(Scalar::F32) | Format::Bin(Scalar::F32) => {
                        out.write_all(&(index as f32).to_le_bytes())
                    }
                    Format::Vecs(integer) | Format::Bin(integer) => {
                        out.write_all(&index.to_le_bytes()[..integer.size()])
                    }
                }?)
            }),
            Content::Distances => self.write_rows(out, found.distances(), |out, distance| {
                Ok(match self.format {
                    Format::Npy => out.write_all(&distance.to_le_bytes()),
                    Format::Text(_) => {
                        out.write_all(ryu::Buffer::new().format(distance).as_bytes())
                    }
                    Format::Vecs(_) | Format::Bin(_) => {
                        let rounded = distance as f32;
                        ensure!(
                            rounded.is_finite() || distance.is_infinite(),
                            "the distance {distance:e} is too large for float32; use .npy or .csv"
                        );
                        out.write_all(&rounded.to_le_bytes())
                    }
                }?)
            }),
        }
    }

    fn write_rows<W: Write, T: Copy>(
        &self,
        out: &mut W,
        values: ArrayView2<T>,
        write_value: impl Fn(&mut W, T) -> Result<()>,
    ) -> Result<()> {
        for row in values.rows() {
            if let Format::Vecs(_) = self.format {
                out.write_all(&(row.len() as i32).to_le_bytes())?;
            }
            for (rank, &value) in row.iter().enumerate() {
                write_value(out, value)?;
                if let Format::Text(separator) = self.format {
                    out.write_all(&[if rank + 1 < row.len() { separator } else { b'\n' }])?;
                }
            }
        }
        Ok(())
    }
}

/// Starts the CSV that has a line for each neighbour.
pub fn write_long_header(out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"query,rank,index,distance\n")
}

pub fn write_long_rows(
    out: &mut impl Write,
    first_query: usize,
    found: &Neighbours,
) -> io::Result<()> {
    let (mut integer, mut float) = (itoa::Buffer::new(), ryu::Buffer::new());
    for (((query, rank), &index), &distance) in
        found.indices().indexed_iter().zip(found.distances())
    {
        for value in [first_query + query, rank, index] {
            out.write_all(integer.format(value).as_bytes())?;
            out.write_all(b",")?;
        }
        out.write_all(float.format(distance).as_bytes())?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
