//! Big ANN's `.fbin`, `.u8bin`, `.i8bin` and `.ibin`: rows and columns as uint32, then the values.

use anyhow::{Context, Result, bail};

use super::layout::{Layout, Scalar};

pub fn layout(file: &[u8], scalar: Scalar) -> Result<Layout> {
    let ([rows, columns, ..], _) = file.as_chunks() else {
        bail!("the file is cut short at byte {}, within its header of 8 bytes", file.len());
    };
    let count = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes).into();
    Layout::dense(file, 8, scalar, count(rows), count(columns))
}

pub fn header(rows: usize, columns: usize) -> Result<Vec<u8>> {
    let count = |count: usize| {
        let fitted = u32::try_from(count).ok().map(u32::to_le_bytes);
        fitted.with_context(|| format!("{rows} x {columns} values do not fit; use .npy"))
    };
    Ok([count(rows)?, count(columns)?].concat())
}
