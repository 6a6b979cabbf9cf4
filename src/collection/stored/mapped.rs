//! Rows that are searched where they lie in a file.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

use super::read::{Contents, InPlace, Reader};
use super::tally::Watch;
use crate::collection::room::collected;
use crate::collection::schema::Schema;
use crate::model::{Error, PointSource, Points, Result};

struct MappedRows {
    file: Mmap,
    rows: Range<usize>,
    schema: Schema,
}

impl PointSource for MappedRows {
    fn points(&self) -> Points<'_> {
        self.schema.view(&self.file[self.rows.clone()]).expect("checked by `map`")
    }
}

/// Checks the whole file, and copies only its ids and labels.
pub(in crate::collection) fn map(file: &File, callback: Watch<'_>) -> Result<Contents> {
    // SAFETY: the mapping is read-only, and this library replaces a collection's file but never writes
    // into it. That no other program does so is a documented condition of use.
    let file = unsafe { Mmap::map(file) }.map_err(Error::io)?;
    let InPlace { header, ids, labels, rows } = Reader::check_in_place(&file, callback)?;
    let schema = header.schema;
    if schema.view(&file[rows.clone()]).is_none() {
        // Another program has written the file, with a header that leaves its rows unaligned.
        return Reader::new(&mut &file[..], file.len() as u64, callback)?.read_all();
    }
    let labels = file[labels].as_chunks().0.iter().map(|&label| i64::from_le_bytes(label));
    let labels = collected(header.rows, labels)?;
    Ok(Contents { header, ids, labels, points: Arc::new(MappedRows { file, rows, schema }) })
}
