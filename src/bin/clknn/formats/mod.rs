//! Point and result files.

mod bin;
mod columns;
#[cfg(test)]
mod fuzz;
mod layout;
mod matrix;
mod npy;
#[cfg(test)]
mod tests;
mod text;
mod vecs;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use memmap2::Mmap;

pub use columns::Columns;
use layout::Scalar;
use matrix::Bytes;
pub use matrix::{Matrix, Store};
pub use writer::{Content, MatrixWriter, write_long_header, write_long_rows};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Npy,
    Vecs(Scalar),
    Bin(Scalar),
    /// The separator is for writing. A reader finds it in the file.
    Text(u8),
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
    ("xyz", Format::Text(b' ')),
];

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        match EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)) {
            Some(&(_, format)) => Ok(format),
            None => {
                let known: Vec<_> = EXTENSIONS.iter().map(|(name, _)| format!(".{name}")).collect();
                bail!("unknown file type; the name must end in one of {}", known.join(" "))
            }
        }
    }
}

/// The contents of a point file.
pub struct Table {
    pub matrix: Matrix,
    /// The header's name for each column of `matrix`, or nothing.
    pub names: Vec<String>,
}

/// Reads the chosen columns of a point file, or all of them. `-` is standard input.
pub fn read(path: &Path, columns: Option<&Columns>) -> Result<Table> {
    let read = || {
        // Pipes have no extension.
        let format =
            if path.extension().is_some() { Format::of(path)? } else { Format::Text(b',') };
        parse(load(path)?, format, columns)
    };
    read().with_context(|| path.display().to_string())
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
    let layout = match format {
        Format::Npy => npy::layout(&bytes)?,
        Format::Vecs(scalar) => vecs::layout(&bytes, scalar)?,
        Format::Bin(scalar) => bin::layout(&bytes, scalar)?,
        Format::Text(_) => return text::parse(&bytes, columns),
    };
    layout.check_limits()?;
    let chosen = columns.filter(|_| layout.rows > 0).map(|c| c.resolve(layout.columns, &[]));
    let mut matrix = Matrix::decode(bytes, layout)?;
    if let Some(chosen) = chosen {
        matrix = matrix.select(&chosen?);
    }
    Ok(Table { matrix, names: Vec::new() })
}
