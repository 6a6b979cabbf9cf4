//! PLY: a text header that declares elements and their properties, then their rows.
//!
//! `serde_ply` parses the header. The rows are walked here, so that only the chosen properties are
//! converted, and so that a fault can be given its line or its byte.

mod body;
#[cfg(test)]
pub mod tests;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;
use serde_ply::{ElementDef, PlyHeader, PlyReader, PropertyType, ScalarType};

use super::columns::{Columns, chosen_or_coordinates, names_at};
use super::format::Format;
use super::matrix::{Bytes, Matrix};
use super::memory::room_for;
use super::part::Part;
use super::table::Table;
use crate::MAX_POINTS;
use body::Body;

pub struct Ply;

impl Format for Ply {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        parse(&file, part.wanted_columns()?.as_ref())
    }
}

fn parse(file: &[u8], columns: Option<&Columns>) -> Result<Table> {
    let (header, mut body) = split_header(file)?;
    let elements = &header.elem_defs;
    let place = elements.iter().position(|element| element.name == "vertex");
    let place = place.context("the header declares no element named vertex")?;
    let vertex = &elements[place];
    let names: Vec<_> = vertex.properties.iter().map(|property| property.name.clone()).collect();
    let chosen = chosen_or_coordinates(columns, &names)?;
    let mut are_f32 = true;
    for &column in &chosen {
        match vertex.properties[column].property_type {
            PropertyType::Scalar(scalar) => are_f32 &= scalar == ScalarType::F32,
            PropertyType::List { .. } => bail!("the property {} is a list", names[column]),
        }
    }

    elements[..place].iter().try_for_each(|element| body.skip(element))?;
    let mut first_hole = None;
    let matrix: Matrix = if are_f32 {
        read_vertices(&mut body, vertex, &chosen, &mut first_hole, |value| value as f32)?.into()
    } else {
        read_vertices(&mut body, vertex, &chosen, &mut first_hole, |value| value)?.into()
    };
    // A count that is too low shows only at the end of the file.
    elements[place + 1..].iter().try_for_each(|element| body.skip(element))?;
    body.check_is_at_end()?;
    let names = names_at(&chosen, &names);
    Ok(Table { names, first_hole, ..Table::new(matrix) })
}

fn split_header(file: &[u8]) -> Result<(PlyHeader, Body<'_>)> {
    let (mut length, mut lines) = (0, 0);
    let has_end = file.split_inclusive(|&byte| byte == b'\n').any(|line| {
        (length, lines) = (length + line.len(), lines + 1);
        line.trim_ascii() == b"end_header"
    });
    ensure!(has_end, "not a PLY file, or one that is cut short: it has no end_header line");
    // Comments come in any encoding.
    let text = encoding_rs::UTF_8.decode(&file[..length]).0 + "\n";
    let reader = PlyReader::from_reader(text.as_bytes()).context("the PLY header is not valid")?;
    let header = reader.header().clone();
    let body = Body::new(file, header.format, length, lines);
    Ok((header, body))
}

fn read_vertices<T>(
    body: &mut Body,
    vertex: &ElementDef,
    chosen: &[usize],
    first_hole: &mut Option<String>,
    narrow: fn(f64) -> T,
) -> Result<Array2<T>> {
    let count = vertex.count;
    body.check_room(vertex)?;
    ensure!(count <= MAX_POINTS, "{count} vertices are more than the limit of {MAX_POINTS}");
    let mut values = room_for(&[count, chosen.len()])?;
    let mut cells = Vec::new();
    for row in 0..count {
        body.next_row(vertex, row, &mut cells)?;
        for &column in chosen {
            let property = &vertex.properties[column];
            let value = body.value(cells[column], &property.property_type);
            let place = || format!("{}, property {}", body.place(vertex, row), property.name);
            let value = value.with_context(place)?;
            if !value.is_finite() && first_hole.is_none() {
                *first_hole = Some(format!("{}: {value} is not a finite number", place()));
            }
            values.push(narrow(value));
        }
    }
    Ok(Array2::from_shape_vec((count, chosen.len()), values)?)
}
