//! The Point Cloud Library's `.pcd`: a text header, then text, binary rows or compressed columns.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use pcd_rs::{DataKind, DynReader, DynRecord, Field, PcdDeserialize, PcdMeta, Schema, ValueKind};

use super::assembly::{Assembly, common_type};
use super::columns::{chosen_or_coordinates, names_at};
use super::format::Format;
use super::layout::{Scalar, exact_f64};
use super::matrix::Bytes;
use super::memory::{bytes_of, check_memory};
use super::part::Part;
use super::table::Table;
use super::unpack::check_growth;

const DAMAGED: &str = "not a PCD file, or a damaged one";
/// The crate passes over a field of this name, and leaves it out of its records.
const PADDING: &str = "_";

type Records<'a> = Box<dyn Iterator<Item = pcd_rs::Result<DynRecord>> + 'a>;

pub struct Pcd;

impl Format for Pcd {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let (text, body) = split_header(&file).context(DAMAGED)?;
        let header = PcdMeta::from_reader(&mut text.as_bytes()).context(DAMAGED)?;
        let fields = &header.field_defs.fields;
        let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
        let chosen = chosen_or_coordinates(part.wanted_columns()?.as_ref(), &names)?;
        ensure!(chosen.iter().all(|&at| names[at] != PADDING), "the field _ is only padding");
        let width = chosen.iter().fold(0, |sum: u64, &at| sum.saturating_add(fields[at].count));
        let scalar = common_type(chosen.iter().map(|&at| match fields[at].kind {
            ValueKind::F32 => Scalar::F32,
            ValueKind::U8 => Scalar::U8,
            ValueKind::I8 => Scalar::I8,
            _ => Scalar::F64,
        }));
        let (promised, rows) = (header.num_points, part.rows_of(header.num_points));
        check_growth(file.len(), bytes_of(&[rows, width], scalar.size()))?;

        let mut assembly = Assembly::new(scalar, rows, width.try_into()?)?;
        // Text is parsed only where it is wanted, since a colour may not be of its declared type.
        let mut parsed = header.field_defs.clone();
        for (at, field) in parsed.fields.iter_mut().enumerate() {
            if header.data == DataKind::Ascii && !chosen.contains(&at) {
                field.name = PADDING.into();
            }
        }
        let place_of = |&at: &usize| parsed.fields[..at].iter().filter(|f| !f.is_padding()).count();
        let places: Vec<_> = chosen.iter().map(place_of).collect();
        let (mut records, mut values) = (records(&text, &header, &parsed, body)?, Vec::new());
        for row in 0..rows as usize {
            let record = records.next().with_context(|| {
                format!("the header promises {promised} points, but there are {row}")
            })?;
            let place = || format!("point {row} of {promised}");
            let record = record.with_context(place)?;
            values.clear();
            places
                .iter()
                .try_for_each(|&at| widen(&record.0[at], &mut values))
                .with_context(place)?;
            assembly.put(row, 0, &values)?;
        }
        ensure!(
            rows < promised || records.next().is_none(),
            "the header promises {promised} points, but there are more"
        );
        let names =
            if width == chosen.len() as u64 { names_at(&chosen, &names) } else { Vec::new() };
        Ok(Table { names, ..assembly.into_table()? }.noting_holes())
    }
}

/// The header, whose comments come in any encoding, and what follows it.
fn split_header(file: &[u8]) -> Option<(String, &[u8])> {
    let mut length = 0;
    file.split_inclusive(|&byte| byte == b'\n').find(|line| {
        length += line.len();
        line.trim_ascii().get(..4).is_some_and(|key| key.eq_ignore_ascii_case(b"DATA"))
    })?;
    Some((encoding_rs::UTF_8.decode(&file[..length]).0.into_owned(), &file[length..]))
}

fn records<'a>(
    text: &'a str,
    header: &PcdMeta,
    parsed: &'a Schema,
    body: &'a [u8],
) -> Result<Records<'a>> {
    if header.data == DataKind::Ascii {
        // The crate's own reader would take an empty line for a point, and stop at the count.
        let lines = body.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        return Ok(Box::new(lines.map(|mut line| DynRecord::read_line(&mut line, parsed))));
    }
    let mut present = body.len() as u64;
    if let (DataKind::BinaryCompressed, [packed, unpacked, ..]) = (header.data, body.as_chunks().0)
    {
        let [packed, unpacked] =
            [packed, unpacked].map(|size| u64::from(u32::from_le_bytes(*size)));
        ensure!(packed <= present, "the file is cut short, within its {packed} compressed bytes");
        check_growth(body.len(), unpacked)?;
        // The crate holds the points both as columns and as rows.
        check_memory(packed + 2 * unpacked)?;
        present = unpacked;
    }
    let is_too_long =
        |own: &pcd_rs::FieldDef| bytes_of(&[own.count], own.kind.byte_size()) > present;
    ensure!(
        header.num_points == 0 || !parsed.fields.iter().any(is_too_long),
        "the file is cut short, within its first point"
    );
    Ok(Box::new(
        DynReader::from_reader(text.as_bytes().chain(body)).context("the file is damaged")?,
    ))
}

fn widen(field: &Field, to: &mut Vec<f64>) -> Result<()> {
    fn integers<T: Copy + Into<i128>>(values: &[T], to: &mut Vec<f64>) -> Result<()> {
        values.iter().try_for_each(|&value| exact_f64(value.into()).map(|value| to.push(value)))
    }
    match field {
        Field::F32(values) => to.extend(values.iter().map(|&value| f64::from(value))),
        Field::F64(values) => to.extend(values),
        Field::I8(values) => integers(values, to)?,
        Field::I16(values) => integers(values, to)?,
        Field::I32(values) => integers(values, to)?,
        Field::I64(values) => integers(values, to)?,
        Field::U8(values) => integers(values, to)?,
        Field::U16(values) => integers(values, to)?,
        Field::U32(values) => integers(values, to)?,
        Field::U64(values) => integers(values, to)?,
    }
    Ok(())
}
