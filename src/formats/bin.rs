//! Big ANN's `.fbin`, `.u8bin`, `.i8bin` and `.ibin`: rows and columns as uint32, then the values.

use anyhow::{Context, Result, bail};

use super::columns::Columns;
use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::table::Table;
use super::writer::{Content, Encoding, as_matrix};

pub struct Bin(pub Scalar);

impl Format for Bin {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        let layout = layout(&file, self.0)?;
        Matrix::read(file, layout, columns).map(Table::new)
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        Ok(Encoding::Binary { scalar: self.0, header, rows_start_with_length: false })
    }
}

fn layout(file: &[u8], scalar: Scalar) -> Result<Layout> {
    let ([rows, columns, ..], _) = file.as_chunks() else {
        bail!("the file is cut short at byte {}, within its header of 8 bytes", file.len());
    };
    let count = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes).into();
    Layout::dense(file, 8, scalar, count(rows), count(columns))
}

fn header(shape: &[usize]) -> Result<Vec<u8>> {
    let (rows, columns) = as_matrix(shape);
    let count = |count: usize| {
        let fitted = u32::try_from(count).ok().map(u32::to_le_bytes);
        fitted.with_context(|| format!("{rows} x {columns} values do not fit; use .npy"))
    };
    Ok([count(rows)?, count(columns)?].concat())
}
