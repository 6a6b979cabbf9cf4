//! Readers and writers of users' files, for the `clknn` program.
//!
//! Nothing here is part of the library's promise of compatibility. To add a format, write a module
//! that implements `Format`, and give its extension a line in `FORMATS`.

mod bin;
mod collection;
mod columns;
mod format;
#[cfg(test)]
mod fuzz;
mod layout;
mod matrix;
mod npy;
mod ply;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod vecs;
mod writer;
mod xyz;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use crate::PointSource;
pub use columns::Columns;
use format::Format;
use layout::Scalar;
use matrix::Bytes;
pub use matrix::{Matrix, Store};
pub use table::{Saved, Table};
pub use writer::{Content, MatrixWriter};

const CSV: &dyn Format = &text::Text { separator: b',' };

const FORMATS: &[(&str, &dyn Format)] = &[
    ("npy", &npy::Npy),
    ("fvecs", &vecs::Vecs(Scalar::F32)),
    ("bvecs", &vecs::Vecs(Scalar::U8)),
    ("ivecs", &vecs::Vecs(Scalar::I32)),
    ("fbin", &bin::Bin(Scalar::F32)),
    ("u8bin", &bin::Bin(Scalar::U8)),
    ("i8bin", &bin::Bin(Scalar::I8)),
    ("ibin", &bin::Bin(Scalar::I32)),
    ("csv", CSV),
    ("tsv", &text::Text { separator: b'\t' }),
    ("txt", &text::Text { separator: b' ' }),
    ("xyz", &xyz::Xyz),
    ("ply", &ply::Ply),
    ("clknn", &collection::Collection),
];

/// The known extensions, as a message lists them.
pub fn extensions() -> String {
    let known: Vec<_> = FORMATS.iter().map(|(extension, _)| format!(".{extension}")).collect();
    known.join(" ")
}

/// Reads the chosen columns of a file of points, or the usual ones. `-` is standard input.
pub fn read(path: &Path, columns: Option<&Columns>) -> Result<Table> {
    let table = input_format(path).and_then(|format| format.read_points(load(path)?, columns));
    let table = table.with_context(|| path.display().to_string())?;
    for warning in &table.warnings {
        log::warn!("{}: {warning}", path.display());
    }
    Ok(table)
}

/// Reads a list of numbers, in the order of the file.
pub fn read_numbers(path: &Path) -> Result<Vec<f64>> {
    let read = |format: &dyn Format| {
        let table = format.read_list(load(path)?)?;
        let points = table.matrix.points();
        let mut numbers = vec![0.0; points.rows() * points.columns()];
        for (row, to) in numbers.chunks_exact_mut(points.columns().max(1)).enumerate() {
            points.widen_row(row, to);
        }
        Ok(numbers)
    };
    input_format(path).and_then(read).with_context(|| path.display().to_string())
}

/// Reads and converts a value for each row of points in the shape `[n]` or `[clouds, n]`.
pub fn read_integers<T>(
    path: &Path,
    shape: &[usize],
    mut convert: impl FnMut(i128) -> Result<T>,
) -> Result<Vec<T>> {
    let read = |format: &dyn Format| {
        let mut values = Vec::new();
        let mut take = |value| convert(value).map(|value| values.push(value));
        format.read_integers(&load(path)?, shape, &mut take)?;
        let (count, rows) = (values.len(), shape.iter().product::<usize>());
        ensure!(
            count == rows,
            "the file holds {count} values, but needs one for each of {rows} rows"
        );
        Ok(values)
    };
    input_format(path).and_then(read).with_context(|| path.display().to_string())
}

/// A writer for the format that a file's name gives. `-` is CSV.
pub fn writer(path: &Path, content: Content) -> Result<MatrixWriter> {
    let format = if path == Path::new("-") { CSV } else { format_of(path)? };
    MatrixWriter::new(format.encoding(content)?, content)
}

fn format_of(path: &Path) -> Result<&'static dyn Format> {
    let extension = path.extension().unwrap_or_default();
    let known = FORMATS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
    let unknown = || format!("unknown file type; the name must end in one of {}", extensions());
    known.map(|&(_, format)| format).with_context(unknown)
}

/// Pipes have no extension.
fn input_format(path: &Path) -> Result<&'static dyn Format> {
    if path.extension().is_some() { format_of(path) } else { Ok(CSV) }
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
