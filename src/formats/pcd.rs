//! The Point Cloud Library's `.pcd`: a text header, then text, binary rows or compressed columns.

use anyhow::{Context, Result, ensure};
use pcd_rs::{DataKind, DynReader, DynRecord, Field, PcdDeserialize, PcdMeta, ValueKind};

use super::assembly::{Assembly, common_type};
use super::columns::{chosen_or_coordinates, names_at};
use super::format::ReadOnly;
use super::layout::Scalar;
use super::matrix::{Bytes, exact_f64};
use super::part::Part;
use super::table::Table;
use super::unpack::{bytes_of, check_growth};

type Records<'a> = Box<dyn Iterator<Item = pcd_rs::Result<DynRecord>> + 'a>;

pub struct Pcd;

impl ReadOnly for Pcd {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_names_no_array()?;
        let mut body = &file[..];
        let header = PcdMeta::from_reader(&mut body).context("not a PCD file, or a damaged one")?;
        let fields = &header.field_defs.fields;
        let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
        let chosen = chosen_or_coordinates(part.columns, &names)?;
        let width = chosen.iter().fold(0, |sum: u64, &at| sum.saturating_add(fields[at].count));
        let scalar = common_type(chosen.iter().map(|&at| match fields[at].kind {
            ValueKind::F32 => Scalar::F32,
            _ => Scalar::F64,
        }));
        let (promised, rows) = (header.num_points, part.rows_of(header.num_points));
        check_growth(file.len(), bytes_of(&[rows, width], scalar.size()))?;

        let mut assembly = Assembly::new(scalar, rows, width.try_into()?)?;
        let (mut records, mut values) = (records(&file, &header, body)?, Vec::new());
        for row in 0..rows as usize {
            let record = records.next().with_context(|| {
                format!("the header promises {promised} points, but there are {row}")
            })?;
            let place = || format!("point {row} of {promised}");
            let record = record.with_context(place)?;
            values.clear();
            chosen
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
        Ok(Table { names, ..Table::new(assembly.into_matrix()?) }.noting_holes())
    }
}

fn records<'a>(file: &'a [u8], header: &'a PcdMeta, body: &'a [u8]) -> Result<Records<'a>> {
    if header.data == DataKind::Ascii {
        // The crate's own reader would take an empty line for a point, and stop at the count.
        let lines = body.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        return Ok(Box::new(
            lines.map(|mut line| DynRecord::read_line(&mut line, &header.field_defs)),
        ));
    }
    if let (DataKind::BinaryCompressed, [packed, unpacked, ..]) = (header.data, body.as_chunks().0)
    {
        let [packed, unpacked] = [packed, unpacked].map(|size| u32::from_le_bytes(*size));
        ensure!(packed as usize <= body.len(), "the file is cut short at byte {}", file.len());
        check_growth(file.len(), unpacked.into())?;
    }
    Ok(Box::new(DynReader::from_bytes(file).context("the file is damaged")?))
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
