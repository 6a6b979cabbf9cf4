//! A change is first worked out beside the state, where it may take long and may fail. It is then
//! applied to a copy of the state, whole or not at all.

use std::cmp::Reverse;
use std::sync::Arc;

use ndarray::ArrayView1;

use super::home::Home;
use super::new_rows::NewRows;
use super::room::{SPARE_BYTES, check_room, collected, reserved};
use super::schema::{MAX_ID, Schema};
use super::segment::{Marked, Row, Segment};
use super::state::{Location, State};
use super::tail::{Tail, TailRow};
use crate::api::check_length;
use crate::model::{Error, MAX_POINTS, Result};

/// New rows must leave this much memory, so that the rows can still be searched and saved.
const BYTES_TO_LEAVE: usize = 3 * SPARE_BYTES;

/// It may be applied only to the state for which it was made.
pub(super) struct Change {
    /// They ascend, and none comes twice.
    removed: Vec<Location>,
    /// The ids of those that no new row replaces.
    pub removed_ids: Vec<usize>,
    added: Added,
    pub next_id: usize,
    /// `None` leaves the names as they are.
    pub column_names: Option<Arc<[String]>>,
}

enum Added {
    ToTail(Vec<TailRow>),
    /// It has taken in the tail's rows too, whose ids ascend.
    AsSegment {
        new: Marked,
        from_tail: Vec<usize>,
    },
}

/// What becomes of a row whose id is given again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Existing {
    Refuse,
    Replace,
}

/// The ids that the caller gave, checked, or else the next ones.
pub(super) fn ids_for(new: &NewRows<'_>, state: &State) -> Result<Vec<usize>> {
    let count = new.points.rows();
    let Some(ids) = &new.ids else {
        if count > MAX_ID + 1 - state.next_id {
            let message = format!("counting out {count} more ids would pass {MAX_ID}; give ids");
            return Err(Error::invalid(message));
        }
        return collected(count, state.next_id..state.next_id + count);
    };
    check_length(ids.len(), "ids", count, "points")?;
    let mut sorted = collected(count, ids.iter().copied())?;
    sorted.sort_unstable();
    if let Some(id) = sorted.last().filter(|&&id| id > MAX_ID) {
        return Err(Error::invalid(format!("the id {id} is past the largest, {MAX_ID}")));
    }
    if let Some([id, _]) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Error::invalid(format!("the id {id} is given twice")));
    }
    collected(count, ids.iter().copied())
}

/// The names that the collection learns from these rows.
fn names_for(new: &NewRows<'_>, schema: Schema, state: &State) -> Result<Option<Arc<[String]>>> {
    let Some(given) = &new.column_names else { return Ok(None) };
    schema.check_names(given)?;
    let Some(known) = &state.column_names else { return Ok(Some(given.clone())) };
    match given.iter().zip(known.iter()).position(|(given, known)| given != known) {
        None => Ok(None),
        Some(at) => Err(Error::invalid(format!(
            "column {at} is {:?} in the points and {:?} in the collection",
            given[at], known[at]
        ))),
    }
}

impl Change {
    pub fn removing(state: &State, ids: ArrayView1<'_, usize>) -> Result<Self> {
        let found = ids.iter().filter_map(|&id| Some(state.find(id)?.0));
        let mut removed = collected(ids.len(), found)?;
        removed.sort_unstable();
        removed.dedup();
        let id_at = |location: &Location| match *location {
            Location::Tail { id } => id,
            Location::Segment { nth, position } => state.segments[nth].segment.ids[position],
        };
        let removed_ids = collected(removed.len(), removed.iter().map(id_at))?;
        let (added, next_id) = (Added::ToTail(Vec::new()), state.next_id);
        Ok(Self { removed, removed_ids, added, next_id, column_names: None })
    }

    /// `bytes` has the checked values of a row for each id, and the ids are from [`ids_for`].
    pub fn adding(
        home: &Home,
        state: &State,
        (new, ids, bytes): (&NewRows<'_>, &[usize], &[u8]),
        existing: Existing,
    ) -> Result<Self> {
        let (labels, column_names) = (new.labels, names_for(new, home.schema, state)?);
        labels
            .map_or(Ok(()), |labels| check_length(labels.len(), "labels", ids.len(), "points"))?;
        let mut removed = reserved(if existing == Existing::Replace { ids.len() } else { 0 })?;
        let mut rows = reserved(ids.len() + state.tail.len())?;
        for (nth, (&id, bytes)) in ids.iter().zip(bytes.chunks(home.schema.row_bytes())).enumerate()
        {
            let old = state.find(id);
            if old.is_some() && existing == Existing::Refuse {
                return Err(Error::invalid(format!("the id {id} exists; upsert replaces a row")));
            }
            removed.extend(old.map(|(location, _)| location));
            let label = labels.map(|labels| labels[nth]).or(old.map(|(_, row)| row.label));
            rows.push(Row { id, label: label.unwrap_or(0), bytes });
        }
        removed.sort_unstable();
        let total = state.len() - removed.len() + rows.len();
        if total > MAX_POINTS {
            let message = format!("{total} points are past the limit of {MAX_POINTS}");
            return Err(Error::invalid(message));
        }

        let from_tail = removed.partition_point(|at| matches!(at, Location::Tail { .. }));
        let added = if Tail::can_hold(state.tail.len() - from_tail + rows.len(), home.schema) {
            Added::ToTail(rows.into_iter().map(TailRow::new).collect::<Result<_>>()?)
        } else {
            let stays =
                |row: &Row<'_>| removed.binary_search(&Location::Tail { id: row.id }).is_err();
            let staying = Vec::from_iter(state.tail.rows().filter(stays));
            let from_tail = Vec::from_iter(staying.iter().map(|row| row.id));
            // In front, they leave the rows in order if the ids were counted out.
            rows.splice(..0, staying);
            let new = Segment::from_rows(&home.engine, home.schema, rows)?.into();
            Added::AsSegment { new, from_tail }
        };
        check_room(BYTES_TO_LEAVE)?;
        let next_id = ids.iter().fold(state.next_id, |next, id| next.max(id + 1));
        Ok(Self { removed, removed_ids: Vec::new(), added, next_id, column_names })
    }

    /// The rows that the caller gave.
    pub fn given_rows(&self) -> Box<dyn Iterator<Item = Row<'_>> + '_> {
        match &self.added {
            Added::ToTail(rows) => Box::new(rows.iter().map(TailRow::row)),
            Added::AsSegment { new, from_tail } => {
                Box::new(new.rows().filter(|row| from_tail.binary_search(&row.id).is_err()))
            }
        }
    }

    pub fn is_nothing(&self) -> bool {
        self.removed.is_empty() && self.column_names.is_none() && self.given_rows().next().is_none()
    }

    /// The segment of each removed row that lies in one.
    fn segments_struck(&self) -> impl Iterator<Item = usize> {
        self.removed.iter().filter_map(|location| match *location {
            Location::Segment { nth, .. } => Some(nth),
            Location::Tail { .. } => None,
        })
    }

    pub fn apply(&self, state: &mut State) -> Result<()> {
        self.segments_struck().try_for_each(|nth| state.segments[nth].own_mask())?;
        for &location in &self.removed {
            match location {
                Location::Tail { id } => state.tail.remove(id),
                Location::Segment { nth, position } => state.segments[nth].strike(position),
            }
        }
        match &self.added {
            Added::ToTail(rows) => rows.iter().for_each(|row| state.tail.insert(row.clone())),
            Added::AsSegment { new, .. } => {
                state.tail = Tail::default();
                state.segments.push(new.clone());
            }
        }
        state.segments.sort_by_key(|marked| Reverse(marked.count));
        state.next_id = self.next_id;
        state.column_names = self.column_names.clone().or(state.column_names.take());
        state.changes += 1;
        Ok(())
    }
}
