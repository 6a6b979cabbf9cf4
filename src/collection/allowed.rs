//! The rows that a search's filters allow, found at a cost that goes by their number.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use ndarray::ArrayView2;

use super::room::collected;
use super::segment::{Marked, Segment, sort_by_label};
use crate::model::{Group, Listed, Result, RowLists, zeroed_vec};

/// A label with fewer rows in a segment has no view kept for it.
const LEAST_GROUP: usize = 32;

/// Among several labels, those whose rows have fewer bytes than this are searched as one.
const LEAST_BYTES_APART: usize = 128 << 10;

/// With a position for one in so many rows, marking them is faster than sorting them.
const ROWS_PER_MARK: usize = 16;

/// What a search says of the rows that it may find. Ids may be in any order, repeat, and have no row.
#[derive(Clone, Copy, Default)]
pub(super) struct Filters<'a> {
    pub only: Option<&'a [usize]>,
    pub excluded: &'a [usize],
    /// A row for each query, or one for all.
    pub labels: Option<ArrayView2<'a, i64>>,
    /// A row for each query.
    pub candidates: Option<ArrayView2<'a, usize>>,
}

/// The filters on ids, as they apply to one segment.
pub(super) struct Allowed<'a> {
    pub marked: &'a Marked,
    /// The ascending positions of the live rows that are to be left out.
    pub excluded: Vec<u32>,
    /// Those of the other rows that `only` names. They ascend, within each label if they are to be taken by label.
    only: Option<Vec<u32>>,
    /// The segment's own, less the excluded rows.
    mask: OnceLock<Vec<bool>>,
}

/// What some queries may find in one segment.
pub(super) struct Part<'a> {
    pub allowed: &'a Allowed<'a>,
    pub among: Among<'a>,
}

/// Positions ascend. Those of all the rows and of a label still have the rows that are removed or excluded.
pub(super) enum Among<'a> {
    All,
    Label(&'a [u32], Group),
    Rows(Cow<'a, [u32]>),
    Candidates(RowLists),
}

impl Part<'_> {
    /// The most rows that a query meets.
    pub fn size(&self) -> usize {
        match &self.among {
            Among::All => self.allowed.marked.segment.len(),
            Among::Candidates(lists) => Listed::Own(lists).width(),
            Among::Label(rows, _) => rows.len(),
            Among::Rows(rows) => rows.len(),
        }
    }

    /// Whether some of them may not count.
    pub fn has_hidden_rows(&self) -> bool {
        matches!(self.among, Among::All | Among::Label(..)) && !self.allowed.all_count()
    }
}

impl<'a> Allowed<'a> {
    pub fn new(marked: &'a Marked, filters: &Filters<'_>) -> Result<Self> {
        let excluded = positions_of(filters.excluded, marked)?;
        let mut allowed = Self { marked, excluded, only: None, mask: OnceLock::new() };
        if let Some(ids) = filters.only {
            let mut only = positions_of(ids, marked)?;
            if !allowed.excluded.is_empty() {
                only.retain(|&position| allowed.counts(position as usize));
            }
            if filters.labels.is_some() && filters.candidates.is_none() {
                sort_by_label(&mut only, &marked.segment.labels);
            }
            allowed.only = Some(only);
        }
        Ok(allowed)
    }

    /// Whether a row is neither removed nor excluded.
    pub fn counts(&self, position: usize) -> bool {
        self.marked.counts(position) && self.excluded.binary_search(&(position as u32)).is_err()
    }

    pub fn all_count(&self) -> bool {
        self.marked.count == self.marked.segment.len() && self.excluded.is_empty()
    }

    /// Whether each row counts, unless all count.
    pub fn mask(&self) -> Result<Option<&[bool]>> {
        let (own, rows) = (self.marked.mask.as_deref(), self.marked.segment.len());
        if self.excluded.is_empty() {
            return Ok(own.map(Vec::as_slice));
        }
        if self.mask.get().is_none() {
            let mut mask = collected(rows, own.into_iter().flatten().copied())?;
            mask.resize(rows, true);
            self.excluded.iter().for_each(|&position| mask[position as usize] = false);
            let _ = self.mask.set(mask);
        }
        Ok(self.mask.get().map(Vec::as_slice))
    }

    /// Adds the parts that are not empty, for queries that may find these distinct labels, or any.
    pub fn add_parts(&'a self, labels: Option<&[i64]>, parts: &mut Vec<Part<'a>>) -> Result<()> {
        let segment = &*self.marked.segment;
        let mut add = |among: Among<'a>| {
            let among = match among {
                Among::Rows(rows) if rows.is_empty() => return,
                Among::Rows(rows) if rows.len() == self.marked.count => Among::All,
                Among::Label(rows, _) if rows.len() == segment.len() => Among::All,
                among => among,
            };
            parts.push(Part { allowed: self, among });
        };
        let Some(labels) = labels else {
            add(self.only.as_deref().map_or(Among::All, |rows| Among::Rows(rows.into())));
            return Ok(());
        };
        let by_label = self.only.as_deref().unwrap_or(&segment.by_label);
        let least_apart = match labels.len() {
            1 => LEAST_GROUP,
            _ => LEAST_GROUP.max(LEAST_BYTES_APART / segment.points.points().row_bytes()),
        };
        let mut few = Vec::new();
        for &label in labels {
            let run = run_of(label, by_label, segment);
            if self.only.is_some() || run.len() < least_apart {
                few.push(&by_label[run]);
                continue;
            }
            // No two such runs start within so few positions.
            let [number, last] = [run.start, by_label.len()].map(|at| at / LEAST_GROUP);
            add(Among::Label(&by_label[run], Group { number, count: last + 1 }));
        }
        let counting =
            few.iter().copied().flatten().copied().filter(|&at| self.counts(at as usize));
        let rows = collected(few.iter().map(|run| run.len()).sum(), counting)?;
        add(Among::Rows(in_order(rows, segment.len())?.into()));
        Ok(())
    }

    /// The part for queries that have candidates, unless it is empty. All the other filters are applied to them here.
    pub fn candidates(
        &'a self,
        ids: ArrayView2<'_, usize>,
        labels: Option<ArrayView2<'_, i64>>,
    ) -> Result<Option<Part<'a>>> {
        let segment = &*self.marked.segment;
        let lists = RowLists::new(ids.dim(), |query, rows| {
            let labels = labels.as_ref().map(|all| all.row(query.min(all.nrows() - 1)));
            let passes = |&at: &u32| {
                self.counts(at as usize)
                    && self.only.as_ref().is_none_or(|only| only.binary_search(&at).is_ok())
                    && labels.is_none_or(|own| {
                        own.iter().any(|&label| label == segment.labels[at as usize])
                    })
            };
            rows.extend(
                ids.row(query)
                    .iter()
                    .filter_map(|&id| position_in(&segment.ids, id))
                    .filter(passes),
            );
            Ok(())
        })?;
        Ok((!lists.are_empty()).then_some(Part { allowed: self, among: Among::Candidates(lists) }))
    }
}

/// Where a label's rows are, among positions that are in the order of their labels.
pub(super) fn run_of(label: i64, by_label: &[u32], segment: &Segment) -> Range<usize> {
    let label_of = |position: &u32| segment.labels[*position as usize];
    let start = by_label.partition_point(|at| label_of(at) < label);
    start..start + by_label[start..].partition_point(|at| label_of(at) == label)
}

/// Ids ascend by 1 at least, so one lies no farther from either end than its value does. Where they have been counted
/// out, that leaves little or nothing to search.
#[inline]
fn position_in(ids: &[usize], id: usize) -> Option<u32> {
    let last = ids.len().checked_sub(1)?;
    let (most, least) =
        (id.checked_sub(ids[0])?.min(last), last.saturating_sub(ids[last].checked_sub(id)?));
    if ids[last] - ids[0] == last {
        return Some(most as u32);
    }
    Some((least + ids[least..=most].binary_search(&id).ok()?) as u32)
}

/// Those of the live rows with these ids. They ascend.
fn positions_of(ids: &[usize], marked: &Marked) -> Result<Vec<u32>> {
    let found = ids.iter().filter_map(|&id| position_in(&marked.segment.ids, id));
    let live = collected(ids.len(), found.filter(|&position| marked.counts(position as usize)))?;
    in_order(live, marked.segment.len())
}

/// Sorts positions among so many rows, and leaves each once.
fn in_order(mut positions: Vec<u32>, rows: usize) -> Result<Vec<u32>> {
    if positions.len() < rows / ROWS_PER_MARK || positions.is_sorted() {
        positions.sort_unstable();
        positions.dedup();
        return Ok(positions);
    }
    let mut marks = zeroed_vec::<u64>(rows.div_ceil(64))?;
    positions.drain(..).for_each(|at| marks[at as usize / 64] |= 1 << (at % 64));
    for (word, mut bits) in (0..).zip(marks) {
        while bits != 0 {
            positions.push(64 * word + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    Ok(positions)
}
