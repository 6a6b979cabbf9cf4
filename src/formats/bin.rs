//! Big ANN's `.fbin`, `.u8bin` and their kin: rows and columns as uint32, then the values.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::part::Part;
use super::table::Table;
use super::window::Window;
use super::writer::{Content, Encoding, as_matrix};

pub const HEADER_BYTES: u64 = 8;

pub struct Bin(pub Scalar);

impl Format for Bin {
    /// The usual way to get the start of a large set is to crop its file, and leave the header.
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_has_no_name()?;
        let (rows, columns) = counts(&file)?;
        let (wanted, row_bytes) = (part.rows_of(rows), columns * self.0.size() as u64);
        let present = (file.len() as u64 - HEADER_BYTES).checked_div(row_bytes).unwrap_or(rows);
        let mut file = Window::whole(file);
        let is_cropped = present < rows;
        let mut layout = if is_cropped && wanted <= present {
            file = file.narrowed(0, HEADER_BYTES + wanted * row_bytes)?;
            Layout::dense(&file, HEADER_BYTES as usize, self.0, wanted, columns)?
        } else {
            Layout::dense(&file, HEADER_BYTES as usize, self.0, rows, columns).map_err(|error| {
                match is_cropped && present > 0 {
                    true => {
                        anyhow!("{error}; if it was cropped, --rows can take its {present} rows")
                    }
                    false => error,
                }
            })?
        };
        layout.rows = wanted as usize;
        Matrix::read(Box::new(file), layout, part.columns).map(Table::new)
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        ensure!(self.0 != Scalar::F16, "float16 is too coarse for results; use .npy or .fbin");
        Ok(Encoding::Binary { scalar: self.0, header, rows_start_with_length: false })
    }
}

/// The rows and the columns that the header gives.
pub fn counts(file: &[u8]) -> Result<(u64, u64)> {
    let ([rows, columns, ..], _) = file.as_chunks() else {
        bail!("the file is cut short at byte {}, within its header of 8 bytes", file.len());
    };
    let count = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes).into();
    Ok((count(rows), count(columns)))
}

fn header(shape: &[usize]) -> Result<Vec<u8>> {
    let (rows, columns) = as_matrix(shape);
    let count = |count: usize| {
        let fitted = u32::try_from(count).ok().map(u32::to_le_bytes);
        fitted.with_context(|| format!("{rows} x {columns} values do not fit; use .npy"))
    };
    Ok([count(rows)?, count(columns)?].concat())
}
