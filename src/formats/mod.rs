//! Readers and writers of users' files, for the `clknn` program.
//!
//! Nothing here is part of the library's promise of compatibility. To add a format, write a module
//! that implements `Format`, and give its extension a line in `FORMATS`.

#[cfg(not(all(feature = "hdf5", feature = "parquet")))]
mod absent;
mod arrays;
mod assembly;
mod bin;
mod collection;
mod columns;
mod format;
#[cfg(test)]
mod fuzz;
#[cfg(feature = "hdf5")]
mod hdf5;
mod kitti;
mod las;
mod layout;
mod matrix;
mod npy;
mod npz;
mod panics;
#[cfg(feature = "parquet")]
mod parquet;
mod part;
mod pcd;
mod ply;
mod safetensors;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod truth;
mod unpack;
mod vecs;
mod window;
mod writer;
mod xyz;

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ndarray::Array2;

pub use assembly::join;
pub use columns::Columns;
use format::Format;
use layout::Scalar;
use matrix::Bytes;
pub use matrix::{Matrix, Store};
use panics::catching_panics;
use part::Part;
pub use source::file_and_array;
pub use table::{Saved, Table};
pub use truth::TruthWriter;
use window::Window;
pub use writer::{Content, MatrixWriter};

const CSV: &dyn Format = &text::Text { separator: b',' };
#[cfg(feature = "hdf5")]
const HDF5: &dyn Format = &hdf5::Hdf5;
#[cfg(not(feature = "hdf5"))]
const HDF5: &dyn Format = &absent::Absent { feature: "hdf5" };
#[cfg(feature = "parquet")]
const PARQUET: &dyn Format = &parquet::Parquet;
#[cfg(not(feature = "parquet"))]
const PARQUET: &dyn Format = &absent::Absent { feature: "parquet" };

const FORMATS: &[(&str, &dyn Format)] = &[
    ("npy", &npy::Npy),
    ("npz", &npz::Npz),
    ("safetensors", &safetensors::Safetensors),
    ("hdf5", HDF5),
    ("h5", HDF5),
    ("parquet", PARQUET),
    ("fvecs", &vecs::Vecs(Scalar::F32)),
    ("bvecs", &vecs::Vecs(Scalar::U8)),
    ("ivecs", &vecs::Vecs(Scalar::I32)),
    ("fbin", &bin::Bin(Scalar::F32)),
    ("f16bin", &bin::Bin(Scalar::F16)),
    ("u8bin", &bin::Bin(Scalar::U8)),
    ("i8bin", &bin::Bin(Scalar::I8)),
    ("ibin", &bin::Bin(Scalar::I32)),
    ("csv", CSV),
    ("tsv", &text::Text { separator: b'\t' }),
    ("txt", &text::Text { separator: b' ' }),
    ("vec", &text::WordVectors),
    ("las", &las::Las),
    ("laz", &las::Las),
    ("pcd", &pcd::Pcd),
    ("xyz", &xyz::Xyz),
    ("ply", &ply::Ply),
    ("clknn", &collection::Collection),
];

/// Those whose files have no extension of their own.
const ONLY_BY_NAME: &[(&str, &dyn Format)] =
    &[("kitti", &kitti::Kitti), ("glove", &text::WordVectors), ("word2vec", &text::WordVectors)];

/// The value of `--format`: an extension or a format's name, with `.gz` after it if it is gzipped.
#[derive(Clone, Copy)]
pub struct NamedFormat {
    format: &'static dyn Format,
    is_gzipped: bool,
}

impl FromStr for NamedFormat {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = name.trim_start_matches('.').to_lowercase();
        let plain = name.strip_suffix(".gz").unwrap_or(&name);
        let all = || FORMATS.iter().chain(ONLY_BY_NAME);
        let (_, format) = all().find(|(known, _)| *known == plain).with_context(|| {
            format!("the formats are {}", Vec::from_iter(all().map(|(known, _)| *known)).join(", "))
        })?;
        Ok(Self { format: *format, is_gzipped: plain != name })
    }
}

/// The known extensions, as a message lists them.
pub fn extensions() -> String {
    let known: Vec<_> = FORMATS.iter().map(|(extension, _)| format!(".{extension}")).collect();
    known.join(" ")
}

/// Reads the chosen columns of a file of points, or the usual ones, and at most so many rows.
///
/// `-` is standard input, and `FILE:ARRAY` is one of a file's arrays.
pub fn read(
    path: &Path,
    named: Option<NamedFormat>,
    columns: Option<&Columns>,
    rows: Option<usize>,
) -> Result<Table> {
    let (file, array) = file_and_array(path);
    let table = catching_panics(|| {
        let (format, bytes) = open(file, named)?;
        let mut table = format.read_part(bytes, Part { array, columns, rows })?;
        rows.map_or(Ok(()), |rows| table.keep_first(rows))?;
        Ok(table)
    });
    let table = table.with_context(|| path.display().to_string())?;
    for warning in &table.warnings {
        log::warn!("{}: {warning}", path.display());
    }
    Ok(table)
}

/// Reads a list of numbers, in the order of the file.
pub fn read_numbers(path: &Path) -> Result<Vec<f64>> {
    let table =
        catching_panics(|| open(path, None).and_then(|(format, file)| format.read_list(file)));
    Ok(table
        .with_context(|| path.display().to_string())?
        .matrix
        .widened()
        .into_raw_vec_and_offset()
        .0)
}

/// A search's indices, as a file holds them.
pub enum Indices {
    /// A row for each query.
    Rows(Array2<f64>),
    /// The query, the rank and the index of each neighbour, as `clknn search` prints them.
    Listing(Array2<f64>),
}

/// The readers' warnings are dropped: they are about points, and indices often look like row numbers.
pub fn read_indices(path: &Path) -> Result<Indices> {
    let (file, array) = file_and_array(path);
    let indices = catching_panics(|| {
        if array.is_none() && ["bin", "ibin"].iter().any(|own| has_extension(file, own)) {
            return Ok(Indices::Rows(truth::read_indices(source::load(file)?)?.matrix.widened()));
        }
        let (format, bytes) = open(file, None)?;
        let bytes = Window::whole(bytes);
        let read = |columns| {
            let table =
                format.read_part(Box::new(bytes.clone()), Part { array, columns, rows: None });
            table.map(|table| table.matrix.widened())
        };
        let of_a_listing = "query,rank,index".parse()?;
        read(Some(&of_a_listing)).map(Indices::Listing).or_else(|_| read(None).map(Indices::Rows))
    });
    indices.with_context(|| path.display().to_string())
}

/// Reads and converts a value for each row of points in the shape `[n]` or `[clouds, n]`.
pub fn read_integers<T>(
    path: &Path,
    shape: &[usize],
    mut convert: impl FnMut(i128) -> Result<T>,
) -> Result<Vec<T>> {
    let read = |(format, file): (&dyn Format, Bytes)| {
        let mut values = Vec::new();
        let mut take = |value| convert(value).map(|value| values.push(value));
        format.read_integers(&file, shape, &mut take)?;
        let (count, rows) = (values.len(), shape.iter().product::<usize>());
        ensure!(
            count == rows,
            "the file holds {count} values, but needs one for each of {rows} rows"
        );
        Ok(values)
    };
    open(path, None).and_then(read).with_context(|| path.display().to_string())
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

/// The extension that gives an input's format, in lower case, if it has one.
pub fn known_extension(path: &Path) -> Option<&'static str> {
    let name = name_when_unzipped(file_and_array(path).0);
    FORMATS.iter().map(|&(known, _)| known).find(|known| has_extension(name, known))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn name_when_unzipped(path: &Path) -> &Path {
    path.file_stem().filter(|_| has_extension(path, "gz")).map_or(path, Path::new)
}

/// An input's format, and its bytes once they are unzipped.
fn open(path: &Path, named: Option<NamedFormat>) -> Result<(&'static dyn Format, Bytes)> {
    let (file, name) = (source::load(path)?, name_when_unzipped(path));
    let format = match named {
        Some(named) => named.format,
        // Pipes have no extension.
        None if name.extension().is_none() => CSV,
        None if has_extension(name, "bin") => bail!(
            "many formats end in .bin; say which this is, as with --format kitti or --format fbin"
        ),
        None => format_of(name).map_err(|error| anyhow!("{error}, or --format must name it"))?,
    };
    let is_gzipped = has_extension(path, "gz") || named.is_some_and(|named| named.is_gzipped);
    Ok((format, if is_gzipped { unpack::gunzip(&file)? } else { file }))
}
