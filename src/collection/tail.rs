//! The newest rows, which are too few for a segment yet.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::home::Home;
use super::room::collected;
use super::schema::Schema;
use super::segment::{Marked, Row, Segment};
use crate::model::Result;

/// The first search after a change copies the whole tail, so it stays within both of these.
const MOST_ROWS: usize = 256;
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Tail {
    /// The label and the values of each id.
    rows: BTreeMap<usize, (i64, Arc<Vec<u8>>)>,
    /// The same rows, once a search has needed them.
    indexed: OnceLock<Marked>,
}

/// A copy of a row, ready for the tail.
#[derive(Clone)]
pub(super) struct TailRow(usize, (i64, Arc<Vec<u8>>));

impl TailRow {
    pub fn new(Row { id, label, bytes }: Row<'_>) -> Result<Self> {
        Ok(Self(id, (label, collected(bytes.len(), bytes.iter().copied())?.into())))
    }

    pub fn row(&self) -> Row<'_> {
        let Self(id, (label, bytes)) = self;
        Row { id: *id, label: *label, bytes }
    }
}

impl Tail {
    pub fn can_hold(rows: usize, schema: Schema) -> bool {
        rows <= MOST_ROWS.min(MOST_BYTES / schema.row_bytes())
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn get(&self, id: usize) -> Option<Row<'_>> {
        self.rows.get(&id).map(|(label, bytes)| Row { id, label: *label, bytes })
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|(&id, (label, bytes))| Row { id, label: *label, bytes })
    }

    pub fn insert(&mut self, TailRow(id, row): TailRow) {
        self.rows.insert(id, row);
        self.indexed.take();
    }

    pub fn remove(&mut self, id: usize) {
        self.rows.remove(&id);
        self.indexed.take();
    }

    /// `None` if it is empty. Two searches may build the same at once, and neither waits.
    pub fn indexed(&self, home: &Home) -> Result<Option<&Marked>> {
        if self.indexed.get().is_none() && !self.rows.is_empty() {
            let segment = Segment::from_rows(&home.host, home.schema, self.rows().collect())?;
            let _ = self.indexed.set(segment.into());
        }
        Ok(self.indexed.get())
    }
}
