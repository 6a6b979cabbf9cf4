//! LAS, and LAZ, its compressed form: integers with a scale and an offset, which are read as f64.

mod sizes;
mod version;

use anyhow::{Context, Result};
use las::Reader;

use super::assembly::Assembly;
use super::columns::{chosen_or_coordinates, names_at};
use super::format::Format;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::memory::bytes_of;
use super::part::Part;
use super::table::Table;
use super::unpack::check_growth;
use super::window::Window;
use version::AsKnownVersion;

const NAMES: [&str; 4] = ["x", "y", "z", "intensity"];
const POINTS_AT_ONCE: u64 = 4096;
const DAMAGED: &str = "not a LAS or LAZ file, or a damaged one";

pub struct Las;

impl Format for Las {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let names = NAMES.map(String::from);
        let chosen = chosen_or_coordinates(part.wanted_columns()?.as_ref(), &names)?;
        let (file_bytes, file) = (file.len(), Window::whole(file));
        let header = las::raw::Header::read_from(AsKnownVersion::new(&file)).context(DAMAGED)?;
        sizes::check(&file, &header).context(DAMAGED)?;
        let mut reader = Reader::new(AsKnownVersion::new(&file)).context(DAMAGED)?;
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
        Ok(Table { names: names_at(&chosen, &names), ..assembly.into_table()? })
    }
}
