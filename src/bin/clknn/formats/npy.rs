//! NumPy's `.npy`: a magic string, a version, a Python dictionary, then the values.
//!
//! Only plain two-dimensional arrays are of use, so the dictionary's three entries are matched
//! where they lie. A general parser would allocate and recurse as far as a lying header told it to.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;

use super::layout::{Layout, Scalar};

const MAGIC: &[u8] = b"\x93NUMPY";

static TYPE: LazyLock<Regex> = LazyLock::new(|| entry("descr", r#"(\[|['"][ -&(-~]{1,20}?['"])"#));
static ORDER: LazyLock<Regex> = LazyLock::new(|| entry("fortran_order", "(True|False)"));
static SHAPE: LazyLock<Regex> = LazyLock::new(|| entry("shape", r"\(([0-9L, ]*)\)"));

fn entry(key: &str, value: &str) -> Regex {
    Regex::new(&format!(r#"(?-u)['"]{key}['"]\s*:\s*{value}"#)).expect("the pattern is valid")
}

pub fn layout(file: &[u8]) -> Result<Layout> {
    let (header, offset) = split_header(file)?;
    let value = |pattern: &Regex, key: &str| -> Result<&str> {
        let found = pattern.captures(header).and_then(|groups| groups.get(1));
        let found = found.with_context(|| format!("the header has no valid '{key}'"))?;
        Ok(str::from_utf8(found.as_bytes())?)
    };
    let (scalar, big_endian) = parse_type(value(&TYPE, "descr")?)?;
    let (rows, columns) = parse_shape(value(&SHAPE, "shape")?)?;
    let mut layout = Layout { big_endian, ..Layout::dense(file, offset, scalar, rows, columns)? };
    if value(&ORDER, "fortran_order")? == "True" {
        layout.strides = (1, layout.rows);
    }
    Ok(layout)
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

fn parse_shape(tuple: &str) -> Result<(u64, u64)> {
    // Python 2 marked long integers with an L.
    let lengths = tuple.split(',').map(|length| length.trim().trim_end_matches('L'));
    let lengths: Vec<u64> = lengths
        .filter(|length| !length.is_empty())
        .map(str::parse)
        .collect::<Result<_, _>>()
        .context("the header has no valid 'shape'")?;
    match *lengths {
        [rows, columns] => Ok((rows, columns)),
        [length] => bail!(
            "the array is 1-D, of length {length}, but must be 2-D with a point in each row; \
             save it with reshape(1, -1) for one point, or reshape(-1, 1) for one column"
        ),
        _ => bail!(
            "the array is {}-D, of shape {lengths:?}, but must be 2-D with a point in each row",
            lengths.len()
        ),
    }
}

/// What precedes the values of a row-major array whose NumPy type is `name`.
pub fn header(name: &str, rows: usize, columns: usize) -> Vec<u8> {
    // The format asks that the values start at a multiple of 64 bytes. Any 2-D shape fits in 128.
    const LENGTH: u8 = 128 - 10;
    let dictionary =
        format!("{{'descr': '{name}', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    let padded = format!("{dictionary:width$}\n", width = usize::from(LENGTH) - 1);
    [MAGIC, &[1, 0, LENGTH, 0], padded.as_bytes()].concat()
}
