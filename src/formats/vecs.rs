//! TEXMEX's `.fvecs`, `.bvecs` and `.ivecs`: each row is its length, as an int32, then its values.

use anyhow::{Context, Result, ensure};

use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::part::Part;
use super::table::Table;
use super::window::Window;
use super::writer::{Content, Encoding, as_matrix};

const PREFIX: usize = size_of::<i32>();

pub struct Vecs(pub Scalar);

impl Format for Vecs {
    /// The rows that are not wanted are not checked, so the file may be cropped anywhere in them.
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_has_no_name()?;
        let columns = file.first_chunk().map_or(0, |&length| u32::from_le_bytes(length));
        let row_bytes = PREFIX as u64 + u64::from(columns) * self.0.size() as u64;
        let wanted = part.rows_of(u64::MAX).saturating_mul(row_bytes).min(file.len() as u64);
        let file = Window::whole(file).narrowed(0, wanted)?;
        let layout = layout(&file, self.0)?;
        Matrix::read(Box::new(file), layout, part.columns).map(Table::new)
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        Ok(Encoding::Binary { scalar: self.0, header, rows_start_with_length: true })
    }
}

fn layout(file: &[u8], scalar: Scalar) -> Result<Layout> {
    if file.is_empty() {
        return Layout::dense(file, 0, scalar, 0, 0);
    }
    let length_of = |row: &[u8]| row.first_chunk().copied().map(i32::from_le_bytes);
    let columns = length_of(file)
        .with_context(|| format!("the file is cut short at byte {}, within row 0", file.len()))?;
    ensure!(columns > 0, "row 0 gives its length as {columns}");

    let row_bytes = (columns as usize).saturating_mul(scalar.size()).saturating_add(PREFIX);
    for (row, bytes) in file.chunks(row_bytes).enumerate() {
        let length = length_of(bytes).unwrap_or(columns);
        ensure!(
            length == columns,
            "row {row}, at byte {}, gives its length as {length}, but row 0 has {columns} values; \
             the file is ragged, or of another type",
            row * row_bytes
        );
        ensure!(
            bytes.len() == row_bytes,
            "the file is cut short at byte {}, within row {row}, whose {columns} values need \
             {row_bytes} bytes",
            file.len()
        );
    }
    Ok(Layout {
        scalar,
        big_endian: false,
        offset: PREFIX,
        rows: file.len() / row_bytes,
        columns: columns as usize,
        strides: (row_bytes / scalar.size(), 1),
    })
}

/// There is none, but each row's length must fit.
fn header(shape: &[usize]) -> Result<Vec<u8>> {
    let (_, columns) = as_matrix(shape);
    ensure!(i32::try_from(columns).is_ok(), "k = {columns} does not fit; use .npy");
    Ok(Vec::new())
}
