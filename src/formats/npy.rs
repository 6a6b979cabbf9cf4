//! NumPy's `.npy`: a magic string, a version, a Python dictionary, then the values.
//!
//! Only plain arrays are of use, so the dictionary's three entries are matched
//! where they lie. A general parser would allocate and recurse as far as a lying header told it to.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Axis;
use regex::bytes::Regex;

use super::arrays::as_points;
use super::columns::Columns;
use super::format::{Format, TakeInteger};
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::table::Table;
use super::writer::{Content, Encoding, WriteHeader};

const MAGIC: &[u8] = b"\x93NUMPY";

static TYPE: LazyLock<Regex> = LazyLock::new(|| entry("descr", r#"(\[|['"][ -&(-~]{1,20}?['"])"#));
static ORDER: LazyLock<Regex> = LazyLock::new(|| entry("fortran_order", "(True|False)"));
static SHAPE: LazyLock<Regex> = LazyLock::new(|| entry("shape", r"\(([0-9L, ]*)\)"));

fn entry(key: &str, value: &str) -> Regex {
    Regex::new(&format!(r#"(?-u)['"]{key}['"]\s*:\s*{value}"#)).expect("the pattern is valid")
}

pub struct Npy;

impl Format for Npy {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        let header = parse_header(&file)?;
        let (rows, width, clouds) = as_points(&header.shape)?;
        let layout = header.layout(&file, rows, width)?;
        let mut matrix = Matrix::read(file, layout, columns)?;
        // In Fortran's order, the first rows of all clouds come before the second of any.
        if let Some(clouds) = clouds.filter(|_| header.is_fortran && layout.rows > 0) {
            let size = layout.rows / clouds;
            let order: Vec<_> =
                (0..layout.rows).map(|row| row % size * clouds + row / size).collect();
            matrix = matrix.select(Axis(0), &order);
        }
        Ok(Table { clouds, ..Table::new(matrix) })
    }

    fn read_list(&self, file: Bytes) -> Result<Table> {
        let layout = list_layout(&file)?;
        Ok(Table::new(Matrix::read(file, layout, None)?))
    }

    fn read_integers(&self, file: &[u8], shape: &[usize], take: TakeInteger) -> Result<()> {
        let layout = list_layout(file)?;
        let (rows, columns) = (layout.rows, layout.columns);
        ensure!(
            rows == 1 || columns == 1 || [rows, columns] == shape,
            "the array has the shape [{rows}, {columns}], but needs {shape:?}"
        );
        (0..rows * columns).try_for_each(|position| {
            let bits = layout.bits(file, position / columns, position % columns);
            let integer = layout.scalar.integer(bits);
            let integer = integer.context("the array holds floats; save it as bool or integers")?;
            take(integer).with_context(|| format!("entry {position}"))
        })
    }

    fn encoding(&self, content: Content) -> Result<Encoding> {
        let (scalar, header): (_, WriteHeader) = match content {
            Content::Distances => (Scalar::F64, |shape| Ok(header("<f8", shape))),
            Content::Offsets | Content::Indices => (Scalar::I64, |shape| Ok(header("<i8", shape))),
        };
        Ok(Encoding::Binary { scalar, header, rows_start_with_length: false })
    }
}

/// The shape of the array in a file that starts with these bytes.
pub fn shape_of(start: &[u8]) -> Result<Vec<u64>> {
    Ok(parse_header(start)?.shape)
}

/// A 1-D array as one column, or a 2-D array.
fn list_layout(file: &[u8]) -> Result<Layout> {
    let header = parse_header(file)?;
    match *header.shape {
        [length] => header.layout(file, length, 1),
        [rows, columns] => header.layout(file, rows, columns),
        ref shape => bail!("the array has the shape {shape:?}, but needs one value for each row"),
    }
}

struct Header {
    scalar: Scalar,
    big_endian: bool,
    is_fortran: bool,
    shape: Vec<u64>,
    offset: usize,
}

impl Header {
    fn layout(&self, file: &[u8], rows: u64, columns: u64) -> Result<Layout> {
        let dense = Layout::dense(file, self.offset, self.scalar, rows, columns)?;
        let strides = if self.is_fortran { (1, dense.rows) } else { dense.strides };
        Ok(Layout { big_endian: self.big_endian, strides, ..dense })
    }
}

fn parse_header(file: &[u8]) -> Result<Header> {
    let (header, offset) = split_header(file)?;
    let value = |pattern: &Regex, key: &str| -> Result<&str> {
        let found = pattern.captures(header).and_then(|groups| groups.get(1));
        let found = found.with_context(|| format!("the header has no valid '{key}'"))?;
        Ok(str::from_utf8(found.as_bytes())?)
    };
    let (scalar, big_endian) = parse_type(value(&TYPE, "descr")?)?;
    let shape = parse_shape(value(&SHAPE, "shape")?)?;
    let is_fortran = value(&ORDER, "fortran_order")? == "True";
    Ok(Header { scalar, big_endian, is_fortran, shape, offset })
}

/// The dictionary, and the offset of the values.
fn split_header(file: &[u8]) -> Result<(&[u8], usize)> {
    let rest = file.strip_prefix(MAGIC).context("not a .npy file: it lacks NumPy's signature")?;
    let (length, rest) = match *rest {
        [1, _, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        [version @ (0 | 4..), ..] => bail!("version {version} of the .npy format is unknown"),
        _ => bail!("the file is cut short at byte {}, within its header", file.len()),
    };
    let header = rest.get(..length).with_context(|| {
        format!("the file is cut short at byte {}, within a header of {length} bytes", file.len())
    })?;
    Ok((header, file.len() - rest.len() + length))
}

fn parse_type(quoted: &str) -> Result<(Scalar, bool)> {
    ensure!(
        quoted != "[",
        "the array is structured, with named fields; save a plain 2-D array, such as \
         numpy.lib.recfunctions.structured_to_unstructured gives"
    );
    let name = quoted.trim_matches(['\'', '"']);
    let scalar = match name.strip_prefix(['<', '>', '|', '=']).unwrap_or(name) {
        "f2" => Scalar::F16,
        "f4" => Scalar::F32,
        "f8" => Scalar::F64,
        "u1" | "b1" => Scalar::U8,
        "u2" => Scalar::U16,
        "u4" => Scalar::U32,
        "u8" => Scalar::U64,
        "i1" => Scalar::I8,
        "i2" => Scalar::I16,
        "i4" => Scalar::I32,
        "i8" => Scalar::I64,
        _ => bail!("the array's type is '{name}'; save it as floats or integers of up to 64 bits"),
    };
    Ok((scalar, name.starts_with('>')))
}

fn parse_shape(tuple: &str) -> Result<Vec<u64>> {
    // Python 2 marked long integers with an L.
    let lengths = tuple.split(',').map(|length| length.trim().trim_end_matches('L'));
    lengths
        .filter(|length| !length.is_empty())
        .map(str::parse)
        .collect::<Result<_, _>>()
        .context("the header has no valid 'shape'")
}

/// What precedes the values of a row-major array whose NumPy type is `name`.
fn header(name: &str, shape: &[usize]) -> Vec<u8> {
    // The format asks that the values start at a multiple of 64 bytes. Our shapes fit in 128.
    const LENGTH: u8 = 128 - 10;
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    let tuple = lengths.join(", ") + if shape.len() == 1 { "," } else { "" };
    let dictionary = format!("{{'descr': '{name}', 'fortran_order': False, 'shape': ({tuple}), }}");
    let padded = format!("{dictionary:width$}\n", width = usize::from(LENGTH) - 1);
    [MAGIC, &[1, 0, LENGTH, 0], padded.as_bytes()].concat()
}
