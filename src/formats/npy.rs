//! NumPy's `.npy`: a magic string, a version, a Python dictionary, then the values.
//!
//! Only numbers and flat records are of use, so the dictionary's three entries are matched
//! where they lie. A general parser would allocate and recurse as far as a lying header told it to.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::bytes::Regex;

use super::array::{Array, Element};
use super::fields::{Field, Number};
use super::format::Format;
use super::label::TakeLabel;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::memory::bytes_of;
use super::part::Part;
use super::table::Table;
use super::window::Window;
use super::writer::{Content, Encoding, WriteHeader};

const MAGIC: &[u8] = b"\x93NUMPY";

static TYPE: LazyLock<Regex> = LazyLock::new(|| entry("descr", r#"(\[|['"][ -&(-~]{1,20}?['"])"#));
/// A field's name in either kind of quotes, its type, and the shape that it may have.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)^\s*\((?:'([^']*)'|"([^"]*)"),\s*('[^']*')(?:,\s*\(([0-9L, ]*)\))?\),?"#;
    Regex::new(pattern).expect("the pattern is valid")
});
static ORDER: LazyLock<Regex> = LazyLock::new(|| entry("fortran_order", "(True|False)"));
static SHAPE: LazyLock<Regex> = LazyLock::new(|| entry("shape", r"\(([0-9L, ]*)\)"));

fn entry(key: &str, value: &str) -> Regex {
    Regex::new(&format!(r#"(?-u)['"]{key}['"]\s*:\s*{value}"#)).expect("the pattern is valid")
}

pub struct Npy;

impl Format for Npy {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        parse(file)?.into_table(part)
    }

    fn read_labels(&self, file: Bytes, part: Part, shape: &[usize], take: TakeLabel) -> Result<()> {
        parse(file)?.read_labels(part, shape, take)
    }

    fn encoding(&self, content: Content) -> Result<Encoding> {
        let (scalar, header): (_, WriteHeader) = match content {
            Content::Distances => (Scalar::F64, |shape| Ok(header("<f8", shape))),
            Content::Offsets | Content::Indices => (Scalar::I64, |shape| Ok(header("<i8", shape))),
        };
        Ok(Encoding::Binary { scalar, header, rows_start_with_length: false })
    }
}

/// It looks at the header alone, so the start of a file is enough to learn a shape.
pub fn parse(file: Bytes) -> Result<Array> {
    let (header, offset) = split_header(&file)?;
    let value = |pattern: &Regex, key: &str| {
        let found = pattern.captures(header).and_then(|groups| groups.get(1));
        found.with_context(|| format!("the header has no valid '{key}'"))
    };
    let descr = value(&TYPE, "descr")?;
    let element = match str::from_utf8(descr.as_bytes())? {
        "[" => parse_record(&header[descr.end()..])?,
        quoted => Element::Number(parse_number(quoted)?),
    };
    let shape = parse_shape(value(&SHAPE, "shape")?.as_bytes())?;
    let is_fortran = value(&ORDER, "fortran_order")?.as_bytes() == b"True";
    Ok(Array { file: Window::whole(file), offset, element, shape, is_fortran })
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

/// The fields up to the bracket that ends their list.
fn parse_record(mut list: &[u8]) -> Result<Element> {
    const UNSUPPORTED: &str = "the array's fields are nested, titled or Python objects; save a plain \
        2-D array, such as numpy.lib.recfunctions.structured_to_unstructured gives";
    let (mut size, mut fields) = (0usize, Vec::new());
    while !list.trim_ascii_start().starts_with(b"]") {
        let groups = FIELD.captures(list).context(UNSUPPORTED)?;
        let group = |nth| groups.get(nth).map_or(&[][..], |found| found.as_bytes());
        let name = String::from_utf8_lossy(&[group(1), group(2)].concat()).into_owned();
        let quoted = str::from_utf8(group(3))?;
        let count = bytes_of(&parse_shape(group(4))?, 1) as usize;
        let bytes = count.saturating_mul(size_of_type(quoted).context(UNSUPPORTED)?);
        // Padding has no name.
        if !name.is_empty() {
            fields.push(Field { name, number: parse_number(quoted).ok(), offset: size, count });
        }
        size = size.checked_add(bytes).context("the header has no valid 'descr'")?;
        list = &list[groups[0].len()..];
    }
    Ok(Element::Record { size, fields })
}

/// The bytes of a value of any type but an object, such as `'<U5'` or `'<M8[ns]'`.
fn size_of_type(quoted: &str) -> Option<usize> {
    let name = quoted.trim_start_matches(['\'', '<', '>', '|', '=']);
    let (kind, rest) = name.split_at_checked(1).filter(|&(kind, _)| kind != "O")?;
    let length: usize = rest.split(['[', '\'']).next()?.parse().ok()?;
    length.checked_mul(if kind == "U" { 4 } else { 1 })
}

fn parse_number(quoted: &str) -> Result<Number> {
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
    Ok(Number { scalar, big_endian: name.starts_with('>') })
}

fn parse_shape(tuple: &[u8]) -> Result<Vec<u64>> {
    // Python 2 marked long integers with an L.
    let lengths =
        str::from_utf8(tuple)?.split(',').map(|length| length.trim().trim_end_matches('L'));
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
