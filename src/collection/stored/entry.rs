//! One change as a log holds it, and the way from many of them back to a state.
//!
//! ```text
//! next id | removed ids, rows and bytes of names, counted | removed ids | ids | labels | rows | names
//! ```

use std::cmp::Reverse;
use std::io;

use serde_json::Value;

use super::log::{Put, Records, WORD, damaged, word_at};
use crate::collection::change::Change;
use crate::collection::home::Home;
use crate::collection::room::{collected, reserved};
use crate::collection::schema::{MAX_ID, Schema};
use crate::collection::segment::{Row, Segment, gather};
use crate::collection::state::State;
use crate::model::{MAX_POINTS, Result, Role};

const COUNT_BYTES: usize = 4 * WORD;

/// A change on its way into a log.
pub(super) struct NewEntry<'a> {
    change: &'a Change,
    rows: usize,
    names: String,
    unpadded_bytes: usize,
}

impl<'a> NewEntry<'a> {
    pub fn of(change: &'a Change, schema: Schema) -> Self {
        let names = change.column_names.as_deref().map(|names| Value::from(names).to_string());
        let (rows, names) = (change.given_rows().count(), names.unwrap_or_default());
        let words = change.removed_ids.len() + 2 * rows;
        let unpadded_bytes = COUNT_BYTES + words * WORD + rows * schema.row_bytes() + names.len();
        Self { change, rows, names, unpadded_bytes }
    }

    pub fn bytes(&self) -> usize {
        self.unpadded_bytes.next_multiple_of(WORD)
    }

    pub fn write(&self, put: Put<'_>) -> io::Result<()> {
        let Self { change, rows, ref names, unpadded_bytes } = *self;
        let counts = [change.next_id, change.removed_ids.len(), rows, names.len()];
        let ids = change.removed_ids.iter().copied().chain(change.given_rows().map(|row| row.id));
        counts.into_iter().chain(ids).try_for_each(|word| put(&(word as u64).to_le_bytes()))?;
        change.given_rows().try_for_each(|row| put(&row.label.to_le_bytes()))?;
        change.given_rows().try_for_each(|row| put(row.bytes))?;
        put(names.as_bytes())?;
        put(&[0; WORD][..self.bytes() - unpadded_bytes])
    }
}

/// A change as it lies in a log.
struct Entry<'a> {
    next_id: usize,
    removed: &'a [[u8; WORD]],
    ids: &'a [[u8; WORD]],
    labels: &'a [[u8; WORD]],
    rows: &'a [u8],
    names: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Takes the first entry off some bytes.
    fn take(bytes: &mut &'a [u8], schema: Schema) -> Option<Self> {
        let counts = bytes.split_off(..COUNT_BYTES)?;
        let count = |nth: usize| usize::try_from(word_at(counts, nth * WORD)?).ok();
        let mut take = |count: usize, size: usize| bytes.split_off(..count.checked_mul(size)?);
        let entry = Self {
            next_id: count(0).filter(|&id| id <= MAX_ID + 1)?,
            removed: take(count(1)?, WORD)?.as_chunks().0,
            ids: take(count(2)?, WORD)?.as_chunks().0,
            labels: take(count(2)?, WORD)?.as_chunks().0,
            rows: take(count(2)?, schema.row_bytes())?,
            names: take(count(3)?, 1)?,
        };
        take((entry.rows.len() + entry.names.len()).wrapping_neg() % WORD, 1)?;
        let is_below = |&id: &[u8; WORD]| u64::from_le_bytes(id) < entry.next_id as u64;
        entry.removed.iter().chain(entry.ids).all(is_below).then_some(entry)
    }

    /// Each id that it names, with its new row if it has one.
    fn outcomes(&self, schema: Schema) -> impl Iterator<Item = (usize, Option<Row<'a>>)> + use<'a> {
        let id = |id: &[u8; WORD]| u64::from_le_bytes(*id) as usize;
        let rows =
            self.ids.iter().map(id).zip(self.labels).zip(self.rows.chunks(schema.row_bytes()));
        let rows = rows.map(|((id, &label), bytes)| {
            (id, Some(Row { id, label: i64::from_le_bytes(label), bytes }))
        });
        self.removed.iter().map(move |removed| (id(removed), None)).chain(rows)
    }
}

fn for_each_entry<'a>(
    records: &'a Records,
    schema: Schema,
    mut take: impl FnMut(Entry<'a>) -> Option<()>,
) -> Result<()> {
    for mut rest in records.entries() {
        while !rest.is_empty() {
            let taken = Entry::take(&mut rest, schema).and_then(&mut take);
            taken.ok_or_else(|| damaged("one of its entries does not describe a change"))?;
        }
    }
    Ok(())
}

/// Brings a file's state up to the end of its log. The file's rows stay where they are, and the rows
/// that are left of all the changes make one more segment.
pub(in crate::collection) fn replay(
    home: &Home,
    state: &mut State,
    records: &Records,
) -> Result<()> {
    let (schema, mut count) = (home.schema, 0);
    for_each_entry(records, schema, |entry| {
        count += entry.removed.len() + entry.ids.len();
        state.next_id = Some(entry.next_id).filter(|&next| next >= state.next_id)?;
        if !entry.names.is_empty() {
            let names: Vec<String> = serde_json::from_slice(entry.names).ok()?;
            schema.check_names(&names).ok()?;
            state.column_names = Some(names.into());
        }
        Some(())
    })?;
    let mut outcomes = reserved(count)?;
    for_each_entry(records, schema, |entry| {
        let numbered = entry.outcomes(schema).zip(outcomes.len()..);
        outcomes.extend(numbered.map(|((id, row), nth)| (id, Reverse(nth), row)));
        Some(())
    })?;
    outcomes.sort_unstable_by_key(|&(id, newest_first, _)| (id, newest_first));
    outcomes.dedup_by_key(|(id, ..)| *id);

    for marked in &mut state.segments {
        for &(id, ..) in &outcomes {
            if let Some(position) = marked.position_of(id) {
                marked.own_mask()?;
                marked.strike(position);
            }
        }
    }
    let rows = collected(outcomes.len(), outcomes.into_iter().filter_map(|(.., row)| row))?;
    if state.len() + rows.len() > MAX_POINTS {
        return Err(damaged("it has more rows than a collection holds"));
    }
    if !rows.is_empty() {
        let points = gather(schema, &rows)?;
        schema.check(points.points(), Role::Points).map_err(damaged)?;
        let ids = collected(rows.len(), rows.iter().map(|row| row.id))?;
        let labels = collected(rows.len(), rows.iter().map(|row| row.label))?;
        state.segments.push(Segment::new(&home.engine, schema, ids, labels, points)?.into());
    }
    state.segments.sort_by_key(|marked| Reverse(marked.count));
    Ok(())
}
