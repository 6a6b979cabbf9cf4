//! KITTI's scans: x, y, z and an intensity as float32 for each point, with no header.

use anyhow::{Result, ensure};
use ndarray::Axis;

use super::columns::{Columns, chosen_or_coordinates, names_at};
use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::table::Table;

const NAMES: [&str; 4] = ["x", "y", "z", "intensity"];
const POINT_BYTES: usize = NAMES.len() * size_of::<f32>();

pub struct Kitti;

impl Format for Kitti {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        let (length, names) = (file.len(), NAMES.map(String::from));
        ensure!(
            length.is_multiple_of(POINT_BYTES),
            "the file is cut short, or of another type: a KITTI scan has {POINT_BYTES} bytes for \
             each point, but this has {length} bytes"
        );
        let rows = (length / POINT_BYTES) as u64;
        let layout = Layout::dense(&file, 0, Scalar::F32, rows, NAMES.len() as u64)?;
        let chosen = chosen_or_coordinates(columns, &names)?;
        let matrix = Matrix::read(file, layout, None)?.select(Axis(1), &chosen);
        Ok(Table { names: names_at(&chosen, &names), ..Table::new(matrix) })
    }
}
