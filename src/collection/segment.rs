//! An immutable index of some of a collection's rows, and the marks that say which of them count.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::sync::Arc;

use super::room::{SPARE_BYTES, check_room, collected, reserved};
use super::schema::Schema;
use crate::api::{Engine, Index};
use crate::model::{PointSource, Result};
use crate::system::parallel;

/// One row, wherever it lies.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub id: usize,
    pub label: i64,
    pub bytes: &'a [u8],
}

/// Its rows are in the order of their ids, so its index breaks a tie as the collection must.
pub(super) struct Segment {
    pub ids: Vec<usize>,
    pub labels: Vec<i64>,
    pub index: Index,
    pub points: Arc<dyn PointSource>,
    /// The positions of the rows, in the order of their labels.
    pub by_label: Vec<u32>,
}

/// A segment with the rows that count: those not removed, or in a search those that are allowed.
#[derive(Clone)]
pub(super) struct Marked {
    pub segment: Arc<Segment>,
    /// `None` while all count. Two states share it until one of them removes a row.
    pub mask: Option<Arc<Vec<bool>>>,
    pub count: usize,
}

/// Copies rows into one array, in the order given.
pub(super) fn gather(schema: Schema, rows: &[Row<'_>]) -> Result<Arc<dyn PointSource>> {
    let row_bytes = schema.row_bytes();
    schema.element.rows_from((rows.len(), schema.columns), |bytes| {
        let length = parallel::share_length(rows.len(), row_bytes, 1 << 20);
        let jobs = rows.chunks(length).zip(bytes.chunks_mut(length * row_bytes)).collect();
        parallel::map(jobs, |(rows, bytes)| {
            for (row, to) in rows.iter().zip(bytes.chunks_exact_mut(row_bytes)) {
                to.copy_from_slice(row.bytes);
            }
        });
        Ok(())
    })
}

/// Equal labels go by position. Unlike a stable sort, this takes no memory.
pub(super) fn sort_by_label(positions: &mut [u32], labels: &[i64]) {
    let label_of = |position: &u32| labels[*position as usize];
    positions.sort_unstable_by_key(label_of);
    let equals = positions.chunk_by_mut(|one, next| label_of(one) == label_of(next));
    equals.for_each(<[u32]>::sort_unstable);
}

impl Segment {
    /// Copies at least one row, of distinct ids in any order.
    pub fn from_rows(engine: &Engine, schema: Schema, mut rows: Vec<Row<'_>>) -> Result<Self> {
        // A stable sort would take memory, and abort without it.
        rows.sort_unstable_by_key(|row| row.id);
        let ids = collected(rows.len(), rows.iter().map(|row| row.id))?;
        let labels = collected(rows.len(), rows.iter().map(|row| row.label))?;
        let points = gather(schema, &rows)?;
        drop(rows);
        Self::new(engine, schema, ids, labels, points)
    }

    /// The ids ascend, and the points lie row after row and have passed the schema's check.
    pub fn new(
        engine: &Engine,
        schema: Schema,
        ids: Vec<usize>,
        labels: Vec<i64>,
        points: Arc<dyn PointSource>,
    ) -> Result<Self> {
        check_room(SPARE_BYTES)?;
        let builder = engine.index_shared(points.clone()).metric(schema.metric).vouched_for();
        // The host has the rows anyway, and is the faster for a small segment or a selective filter.
        let index = if engine.is_on_gpu() { builder.with_standby() } else { builder }.build()?;
        let mut by_label = collected(ids.len(), 0..ids.len() as u32)?;
        sort_by_label(&mut by_label, &labels);
        Ok(Self { ids, labels, index, points, by_label })
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn rows_at(&self, positions: impl Iterator<Item = usize>) -> impl Iterator<Item = Row<'_>> {
        let points = self.points.points();
        let (bytes, length) = (points.as_bytes().unwrap_or_default(), points.row_bytes());
        positions.map(move |at| Row {
            id: self.ids[at],
            label: self.labels[at],
            bytes: &bytes[at * length..][..length],
        })
    }

    /// Searches for some of its own rows. The host packs points only once a search needs that, and
    /// this spares a caller's search the wait.
    pub fn warm_up(&self) -> Result<()> {
        const QUERIES: usize = 48;
        const K: usize = 10;
        let queries = self.points.points().slice_rows(0..self.len().min(QUERIES));
        self.index.search(queries, self.len().min(K)).map(drop)
    }
}

impl From<Segment> for Marked {
    fn from(segment: Segment) -> Self {
        Self { count: segment.len(), mask: None, segment: segment.into() }
    }
}

impl Marked {
    pub fn counts(&self, position: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[position])
    }

    /// Where the row with this id is, if it counts.
    pub fn position_of(&self, id: usize) -> Option<usize> {
        self.segment.ids.binary_search(&id).ok().filter(|&position| self.counts(position))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.segment.rows_at((0..self.segment.len()).filter(|&position| self.counts(position)))
    }

    /// Gives it a mask that no other state shares. The same rows count as before.
    pub fn own_mask(&mut self) -> Result<()> {
        if self.mask.as_mut().and_then(Arc::get_mut).is_none() {
            let mut own = reserved(self.segment.len())?;
            own.extend_from_slice(self.mask.as_deref().map_or(&[][..], Vec::as_slice));
            own.resize(self.segment.len(), true);
            self.mask = Some(own.into());
        }
        Ok(())
    }

    /// The row must still count, and the mask must be [its own](Self::own_mask).
    pub fn strike(&mut self, position: usize) {
        self.mask.as_mut().and_then(Arc::get_mut).expect("it owns a mask")[position] = false;
        self.count -= 1;
    }
}

/// The rows that count in some segments and in one more run of ascending ids, in the order of
/// their ids. It takes no memory for each row.
pub(super) fn in_order<'a>(
    segments: &'a [Marked],
    others: impl Iterator<Item = Row<'a>> + 'a,
) -> impl Iterator<Item = Row<'a>> {
    type Run<'a> = Box<dyn Iterator<Item = Row<'a>> + 'a>;
    let runs = segments.iter().map(|marked| Box::new(marked.rows()) as Run<'a>);
    let mut runs =
        Vec::from_iter(runs.chain([Box::new(others) as Run<'a>]).map(Iterator::peekable));
    let firsts = (0..runs.len()).filter_map(|nth| Some(Reverse((runs[nth].peek()?.id, nth))));
    let mut lowest = BinaryHeap::from_iter(firsts);
    std::iter::from_fn(move || {
        let mut top = lowest.peek_mut()?;
        let Reverse((_, nth)) = *top;
        let row = runs[nth].next();
        match runs[nth].peek() {
            Some(next) => *top = Reverse((next.id, nth)),
            None => _ = PeekMut::pop(top),
        }
        row
    })
}
