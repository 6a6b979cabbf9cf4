//! Readers and writers of users' files, for the `clknn` program.
//!
//! Nothing here is part of the library's promise of compatibility. To add a format, write a module
//! that implements `Format`, and give its extension a line in `FORMATS`.

#[cfg(not(all(feature = "hdf5", feature = "parquet")))]
mod absent;
mod archive;
mod array;
mod assembly;
mod bin;
mod collection;
mod columns;
mod fields;
mod format;
#[cfg(test)]
mod fuzz;
#[cfg(feature = "hdf5")]
mod hdf5;
mod kitti;
mod label;
mod las;
mod layout;
mod matrix;
mod memory;
mod npy;
mod npz;
mod panics;
#[cfg(feature = "parquet")]
mod parquet;
mod part;
mod pcd;
mod ply;
mod row_numbers;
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

use anyhow::{Context, Result, anyhow, ensure};
use ndarray::Array2;

use archive::Archives;
pub use assembly::join;
pub use columns::{Columns, NoSuchColumn};
use format::Format;
pub use label::Label;
use layout::Scalar;
use matrix::Bytes;
pub use matrix::{Matrix, Store};
pub use memory::{filled, room_for};
use panics::catching_panics;
pub use part::{Header, Part, Role};
pub use source::file_and_array;
pub use table::{Saved, Table};
pub use truth::TruthWriter;
use window::Window;
pub use writer::{Content, MatrixWriter};

const CSV: &dyn Format = &text::Text { separator: b',' };
#[cfg(feature = "hdf5")]
const HDF5: &dyn Format = &Archives(hdf5::open);
#[cfg(not(feature = "hdf5"))]
const HDF5: &dyn Format = &absent::Absent { feature: "hdf5" };
#[cfg(feature = "parquet")]
const PARQUET: &dyn Format = &parquet::Parquet;
#[cfg(not(feature = "parquet"))]
const PARQUET: &dyn Format = &absent::Absent { feature: "parquet" };

const FORMATS: &[(&str, &dyn Format)] = &[
    ("npy", &npy::Npy),
    ("npz", &Archives(npz::open)),
    ("safetensors", &Archives(safetensors::open)),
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
    ("pts", &xyz::Xyz),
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

/// Opens `FILE` or `FILE:NAME` for `read`, and names it in any error. `-` is standard input.
fn reading<T>(
    path: &Path,
    named: Option<NamedFormat>,
    part: Part,
    read: impl FnOnce(&dyn Format, Bytes, Part) -> Result<T>,
) -> Result<T> {
    let (file, name) = file_and_array(path);
    catching_panics(|| {
        let (format, bytes) = open(file, named)?;
        read(format, bytes, Part { name, ..part })
    })
    .with_context(|| path.display().to_string())
}

/// Reads a part of a file of points.
pub fn read(path: &Path, named: Option<NamedFormat>, part: Part) -> Result<Table> {
    reading(path, named, part, |format, file, part| {
        let mut table = format.read(file, part)?;
        part.rows.map_or(Ok(()), |rows| table.keep_first(rows))?;
        Ok(table)
    })
}

/// Reads a list of numbers, in the order of the file.
pub fn read_numbers(path: &Path, part: Part) -> Result<Vec<f64>> {
    reading(path, None, Part { role: Role::List, ..part }, |format, file, part| {
        Ok(format.read(file, part)?.matrix.widened()?.into_raw_vec_and_offset().0)
    })
}

/// The name of the metric that a file of ground truth says it was made with.
pub fn metric_name(path: &Path) -> Result<Option<String>> {
    match known_extension(path) {
        Some("hdf5" | "h5") => {
            reading(path, None, Part::default(), |format, file, _| format.metric_name(file))
        }
        _ => Ok(None),
    }
}

/// A search's indices, as a file holds them.
pub enum Indices {
    /// A row for each query.
    Rows(Array2<f64>),
    /// The query, the rank and the index of each neighbour, as `clknn search` prints them.
    Listing(Array2<f64>),
}

pub fn read_indices(path: &Path) -> Result<Indices> {
    let part = Part { role: Role::List, ..Part::default() };
    if is_of_big_ann(path) {
        return Ok(read_truth(path)?.0);
    }
    reading(path, None, part, |format, file, part| {
        let (file, of_a_listing) = (Window::whole(file), "query,rank,index".parse()?);
        let read = |columns| format.read(Box::new(file.clone()), Part { columns, ..part });
        // With `FILE:NAME` the name may choose the columns, and then a listing is not asked for.
        match part.name.is_none().then(|| read(Some(&of_a_listing))) {
            Some(Ok(listing)) => listing.matrix.widened().map(Indices::Listing),
            _ => read(None)?.matrix.widened().map(Indices::Rows),
        }
    })
}

/// Reads and converts a value for each row of points in the shape `[n]` or `[clouds, n]`.
pub fn read_labels<T>(
    path: &Path,
    part: Part,
    shape: &[usize],
    mut convert: impl FnMut(Label) -> Result<T>,
) -> Result<Vec<T>> {
    reading(path, None, Part { role: Role::List, ..part }, |format, file, part| {
        let (mut values, mut count) = (room_for(shape)?, 0);
        let rows: usize = shape.iter().product();
        format.read_labels(file, part, shape, &mut |label| {
            count += 1;
            values.extend(Some(convert(label)?).filter(|_| count <= rows));
            Ok(())
        })?;
        ensure!(
            count == rows,
            "the file holds {count} values, but needs one for each of {rows} rows"
        );
        Ok(values)
    })
}

/// The values of a table's column, as text.
pub fn read_names(
    path: &Path,
    named: Option<NamedFormat>,
    part: Part,
    column: &str,
) -> Result<Vec<String>> {
    reading(path, named, part, |format, file, _| {
        let (part, mut names) =
            (Part { name: Some(column), role: Role::List, are_names: true, ..part }, Vec::new());
        format.read_labels(file, part, &[], &mut |label| {
            names.try_reserve(1).context("no room for the names")?;
            names.push(match label {
                Label::Integer(integer) => integer.to_string(),
                Label::Text(text) => text,
            });
            Ok(())
        })?;
        Ok(names)
    })
}

/// The indices of ground truth, with their distances if its layout has those.
pub fn read_truth(path: &Path) -> Result<(Indices, Option<Array2<f64>>)> {
    if matches!(known_extension(path), Some("hdf5" | "h5")) && file_and_array(path).1.is_none() {
        let array = |name| {
            reading(path, None, Part::default(), |format, file, part| {
                format
                    .read(file, Part { name: Some(name), role: Role::List, ..part })?
                    .matrix
                    .widened()
            })
        };
        return Ok((Indices::Rows(array("neighbors")?), Some(array("distances")?)));
    }
    if !is_of_big_ann(path) {
        return Ok((read_indices(path)?, None));
    }
    let read = || {
        let file = source::load(path)?;
        let distances = truth::read_distances(&file)?;
        anyhow::Ok((Indices::Rows(truth::read_indices(file)?.matrix.widened()?), distances))
    };
    read().with_context(|| path.display().to_string())
}

fn is_of_big_ann(path: &Path) -> bool {
    ["bin", "ibin"].iter().any(|own| has_extension(path, own))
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
    ensure!(!path.is_dir(), "it is a folder; name its files, which then count as one");
    let name = name_when_unzipped(path);
    let format = match named {
        Some(named) => Ok(named.format),
        // Pipes have no extension.
        None if name.extension().is_none() => Ok(CSV),
        None if has_extension(name, "bin") => Err(anyhow!(
            "many formats end in .bin; say which this is, as with --format kitti or --format fbin"
        )),
        None => format_of(name).map_err(|error| anyhow!("{error}, or --format must name it")),
    };
    // That a file is missing matters more than that its name says no format.
    let format =
        format.or_else(|unknown| source::load(path).map_err(Into::into).and(Err(unknown)))?;
    let is_gzipped = has_extension(path, "gz") || named.is_some_and(|named| named.is_gzipped);
    let file = format.load(path)?;
    Ok((format, if is_gzipped { unpack::gunzip(&file)? } else { file }))
}
