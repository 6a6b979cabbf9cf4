//! Point and result files.

mod bin;
mod columns;
#[cfg(test)]
mod fuzz;
mod integers;
mod layout;
mod matrix;
mod npy;
mod ply;
#[cfg(test)]
mod tests;
mod text;
mod vecs;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clknn::ndarray::Axis;
use memmap2::Mmap;

pub use columns::Columns;
use layout::Scalar;
use matrix::Bytes;
pub use matrix::{Matrix, Store};
pub use writer::{Content, MatrixWriter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Npy,
    Vecs(Scalar),
    Bin(Scalar),
    /// The separator is for writing. A reader finds it in the file.
    Text(u8),
    Xyz,
    Ply,
}

const EXTENSIONS: &[(&str, Format)] = &[
    ("npy", Format::Npy),
    ("fvecs", Format::Vecs(Scalar::F32)),
    ("bvecs", Format::Vecs(Scalar::U8)),
    ("ivecs", Format::Vecs(Scalar::I32)),
    ("fbin", Format::Bin(Scalar::F32)),
    ("u8bin", Format::Bin(Scalar::U8)),
    ("i8bin", Format::Bin(Scalar::I8)),
    ("ibin", Format::Bin(Scalar::I32)),
    ("csv", Format::Text(b',')),
    ("tsv", Format::Text(b'\t')),
    ("txt", Format::Text(b' ')),
    ("xyz", Format::Xyz),
    ("ply", Format::Ply),
];

impl Format {
    /// The format that a file's extension names. `-` is text.
    pub fn of(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Text(b','));
        }
        let extension = path.extension().unwrap_or_default();
        match EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)) {
            Some(&(_, format)) => Ok(format),
            None => {
                let known: Vec<_> = EXTENSIONS.iter().map(|(name, _)| format!(".{name}")).collect();
                bail!("unknown file type; the name must end in one of {}", known.join(" "))
            }
        }
    }

    /// Pipes have no extension.
    fn of_input(path: &Path) -> Result<Self> {
        if path.extension().is_some() { Self::of(path) } else { Ok(Self::Text(b',')) }
    }
}

/// The contents of a point file.
pub struct Table {
    pub matrix: Matrix,
    /// The header's name for each column of `matrix`, or nothing.
    pub names: Vec<String>,
    /// For a batch, the number of equal clouds that the rows make.
    pub clouds: Option<usize>,
    /// What may have been read otherwise than the file's author meant.
    pub warnings: Vec<String>,
}

impl Table {
    fn new(matrix: impl Into<Matrix>) -> Self {
        Self { matrix: matrix.into(), names: Vec::new(), clouds: None, warnings: Vec::new() }
    }
}

/// Reads the chosen columns of a point file, or all of them. `-` is standard input.
pub fn read(path: &Path, columns: Option<&Columns>) -> Result<Table> {
    let table = Format::of_input(path).and_then(|format| parse(load(path)?, format, columns));
    let table = table.with_context(|| path.display().to_string())?;
    for warning in &table.warnings {
        log::warn!("{}: {warning}", path.display());
    }
    Ok(table)
}

/// Reads and converts a value for each row of points in the shape `[n]` or `[clouds, n]`.
pub fn read_integers<T>(
    path: &Path,
    shape: &[usize],
    convert: impl FnMut(i128) -> Result<T>,
) -> Result<Vec<T>> {
    let read = |format| integers::parse(&load(path)?, format, shape, convert);
    Format::of_input(path).and_then(read).with_context(|| path.display().to_string())
}

fn load(path: &Path) -> io::Result<Bytes> {
    let mut stream: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the mapping is read-only, and this program never writes to an input. That no
            // other program does so during a run is a documented condition of use.
            return Ok(Box::new(unsafe { Mmap::map(&file)? }));
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

fn parse(bytes: Bytes, format: Format, columns: Option<&Columns>) -> Result<Table> {
    let (layout, batch) = match format {
        Format::Npy => npy::layout(&bytes)?,
        Format::Vecs(scalar) => (vecs::layout(&bytes, scalar)?, None),
        Format::Bin(scalar) => (bin::layout(&bytes, scalar)?, None),
        Format::Text(_) => return text::parse(&bytes, columns),
        Format::Xyz => return text::xyz::parse(&bytes, columns),
        Format::Ply => return ply::parse(&bytes, columns),
    };
    layout.check_limits()?;
    let chosen = columns.filter(|_| layout.rows > 0).map(|c| c.resolve(layout.columns, &[]));
    let mut matrix = Matrix::decode(bytes, layout)?;
    if let Some(chosen) = chosen {
        matrix = matrix.select(Axis(1), &chosen?);
    }
    if let Some(npy::Batch { clouds, is_interleaved: true }) = batch.filter(|_| layout.rows > 0) {
        let size = layout.rows / clouds;
        let order: Vec<_> = (0..layout.rows).map(|row| row % size * clouds + row / size).collect();
        matrix = matrix.select(Axis(0), &order);
    }
    Ok(Table { clouds: batch.map(|batch| batch.clouds), ..Table::new(matrix) })
}
