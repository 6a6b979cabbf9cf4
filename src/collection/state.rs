//! A collection's rows at one moment. A search holds one state from its start to its end.

use std::sync::Arc;

use super::home::Home;
use super::segment::{Marked, Row, in_order};
use super::tail::Tail;
use crate::model::{Error, Result};

/// A clone copies no values. At most one row that counts has any id.
#[derive(Clone, Default)]
pub(super) struct State {
    /// The one with the most live rows comes first.
    pub segments: Vec<Marked>,
    pub tail: Tail,
    /// It is above every id that the collection has ever held.
    pub next_id: usize,
    pub column_names: Option<Arc<[String]>>,
    /// The number of changes that have led to it.
    pub changes: u64,
    /// No merge is tried before so many changes.
    pub merges_from: u64,
}

/// Where a live row lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Location {
    Tail { id: usize },
    Segment { nth: usize, position: usize },
}

impl State {
    pub fn len(&self) -> usize {
        self.segments.iter().map(|marked| marked.count).sum::<usize>() + self.tail.len()
    }

    pub fn find(&self, id: usize) -> Option<(Location, Row<'_>)> {
        if id >= self.next_id {
            return None;
        }
        let in_segment = self.segments.iter().enumerate().filter_map(|(nth, marked)| {
            let position = marked.position_of(id)?;
            let row = marked.segment.rows_at(std::iter::once(position)).next()?;
            Some((Location::Segment { nth, position }, row))
        });
        self.tail
            .get(id)
            .map(|row| (Location::Tail { id }, row))
            .into_iter()
            .chain(in_segment)
            .next()
    }

    /// The row of an id that must exist.
    pub fn row(&self, id: usize) -> Result<Row<'_>> {
        // Read as signed, the filler of a short row is the -1 that Python shows for it.
        let missing = || Error::invalid(format!("no row has the id {}", id as isize));
        Ok(self.find(id).ok_or_else(missing)?.1)
    }

    /// All live rows, in the order of their ids.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        in_order(&self.segments, self.tail.rows())
    }

    /// The segments that have live rows, with the tail as one more.
    pub fn searchable(&self, home: &Home) -> Result<Vec<Marked>> {
        let all = self.segments.iter().chain(self.tail.indexed(home)?);
        Ok(all.filter(|marked| marked.count > 0).cloned().collect())
    }
}
