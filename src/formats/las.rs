//! LAS, and LAZ, its compressed form: integers with a scale and an offset, which are read as f64.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use las::{Reader, raw};

use super::assembly::Assembly;
use super::columns::{chosen_or_coordinates, names_at};
use super::format::ReadOnly;
use super::layout::{Scalar, bits_of};
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::unpack::{bytes_of, check_growth};
use super::window::Window;

const NAMES: [&str; 4] = ["x", "y", "z", "intensity"];
const POINTS_AT_ONCE: u64 = 4096;
const DAMAGED: &str = "not a LAS or LAZ file, or a damaged one";

pub struct Las;

impl ReadOnly for Las {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_names_no_array()?;
        let names = NAMES.map(String::from);
        let chosen = chosen_or_coordinates(part.columns, &names)?;
        check_counts(&file).context(DAMAGED)?;
        let file_bytes = file.len();
        let mut reader = Reader::new(Cursor::new(Window::whole(file))).context(DAMAGED)?;
        let rows = part.rows_of(reader.header().number_of_points());
        check_growth(file_bytes, bytes_of(&[rows, chosen.len() as u64], size_of::<f64>()))?;

        let mut assembly = Assembly::new(Scalar::F64, rows, chosen.len())?;
        for first in (0..rows).step_by(POINTS_AT_ONCE as usize) {
            let points = reader.read_points(POINTS_AT_ONCE.min(rows - first));
            let points = points.with_context(|| {
                format!("the file is damaged or cut short, after {first} of its {rows} points")
            })?;
            let fields = points.x().zip(points.y()).zip(points.z()).zip(points.intensity());
            for (row, (((x, y), z), intensity)) in (first as usize..).zip(fields) {
                for (column, &field) in chosen.iter().enumerate() {
                    assembly.put(row, column, &[[x, y, z, intensity.into()][field]])?;
                }
            }
        }
        Ok(Table { names: names_at(&chosen, &names), ..Table::new(assembly.into_matrix()?) })
    }
}

/// The crates allocate for these two counts before they read what is counted.
fn check_counts(file: &[u8]) -> Result<()> {
    const LENGTH_IN_EXTENDED_RECORD: u64 = 20;
    const COUNT_IN_CHUNK_TABLE: u64 = 4;
    const IS_COMPRESSED: u8 = 0x80;

    let integer_at = |start: u64, size: usize| {
        let bytes = file.get(usize::try_from(start).ok()?..)?.get(..size)?;
        Some(bits_of(bytes, false))
    };
    let fits = |count: Option<u64>| count.is_none_or(|count| count <= file.len() as u64);
    let header = raw::Header::read_from(file)?;
    if let Some(records) = header.evlr {
        let place = records.start_of_first_evlr.saturating_add(LENGTH_IN_EXTENDED_RECORD);
        ensure!(fits(integer_at(place, 8)), "an extended record is longer than the file");
    }
    if header.point_data_record_format & IS_COMPRESSED != 0 {
        let start = header.offset_to_point_data.into();
        // A writer that cannot seek leaves the table's place at the end of the file.
        let table = integer_at(start, 8).filter(|&table| table.cast_signed() > start.cast_signed());
        let table = table.or_else(|| integer_at(file.len() as u64 - 8, 8));
        let chunks = table.and_then(|at| integer_at(at.saturating_add(COUNT_IN_CHUNK_TABLE), 4));
        ensure!(fits(chunks), "it counts more chunks than it has bytes");
    }
    Ok(())
}
