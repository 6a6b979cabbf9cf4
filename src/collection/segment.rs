//! An immutable index of some of a collection's rows, and the marks that say which of them count.

use std::sync::Arc;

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
    points: Arc<dyn PointSource>,
    /// The positions of the rows, in the order of their labels.
    by_label: Vec<u32>,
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

impl Segment {
    /// Copies at least one row, of distinct ids in any order.
    pub fn from_rows(engine: &Engine, schema: Schema, mut rows: Vec<Row<'_>>) -> Result<Self> {
        // The stable sort finds the runs that come from other segments, and merges them.
        rows.sort_by_key(|row| row.id);
        let (ids, labels) = rows.iter().map(|row| (row.id, row.label)).unzip();
        Self::new(engine, schema, ids, labels, gather(schema, &rows)?)
    }

    /// The ids ascend, and the points lie row after row.
    pub fn new(
        engine: &Engine,
        schema: Schema,
        ids: Vec<usize>,
        labels: Vec<i64>,
        points: Arc<dyn PointSource>,
    ) -> Result<Self> {
        let index = engine.index_shared(points.clone()).metric(schema.metric).build()?;
        let mut by_label = Vec::from_iter(0..ids.len() as u32);
        by_label.sort_by_key(|&position| labels[position as usize]);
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

    /// The positions of the rows with this label, which ascend.
    pub fn labelled(&self, label: i64) -> &[u32] {
        self.labelled_among(&self.by_label, label)
    }

    /// The same among some positions that are in the order of their labels.
    pub fn labelled_among<'a>(&self, positions: &'a [u32], label: i64) -> &'a [u32] {
        let label_of = |position: &u32| self.labels[*position as usize];
        let from = &positions[positions.partition_point(|at| label_of(at) < label)..];
        &from[..from.partition_point(|at| label_of(at) == label)]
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

    /// The row must still count.
    pub fn strike(&mut self, position: usize) {
        let mask = self.mask.get_or_insert_with(|| vec![true; self.segment.len()].into());
        Arc::make_mut(mask)[position] = false;
        self.count -= 1;
    }
}
