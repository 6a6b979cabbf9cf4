//! The rows that a search's filters allow, found at a cost that goes by their number.

use super::room::collected;
use super::segment::{Marked, Segment, sort_by_label};
use crate::model::Result;

/// A filter on the live rows of some segments.
pub(super) struct Allowed<'a> {
    segments: &'a [Marked],
    /// The positions in each segment of the listed ids. They ascend, within each label if the queries
    /// have labels.
    listed: Option<Vec<Vec<u32>>>,
}

/// What some queries may find in one segment.
pub(super) struct Part<'a> {
    pub marked: &'a Marked,
    /// Its ascending positions, unless it is all the live rows.
    pub only: Option<Vec<u32>>,
}

impl Part<'_> {
    pub fn count(&self) -> usize {
        self.only.as_ref().map_or(self.marked.count, Vec::len)
    }
}

impl<'a> Allowed<'a> {
    /// `only` may be in any order, repeat ids, and have some that no row has.
    pub fn new(segments: &'a [Marked], only: Option<&[usize]>, has_labels: bool) -> Result<Self> {
        let listed = only.map(|ids| {
            let mut ids = collected(ids.len(), ids.iter().copied())?;
            ids.sort_unstable();
            ids.dedup();
            segments.iter().map(|marked| positions_of(&ids, marked, has_labels)).collect()
        });
        Ok(Self { segments, listed: listed.transpose()? })
    }

    /// The parts that are not empty, for queries that have this label if any.
    pub fn parts(&self, label: Option<i64>) -> Result<Vec<Part<'a>>> {
        let mut parts = Vec::new();
        for (nth, marked) in self.segments.iter().enumerate() {
            let (segment, listed) =
                (&marked.segment, self.listed.as_ref().map(|all| &all[nth][..]));
            let labelled =
                |label| segment.labelled_among(listed.unwrap_or(&segment.by_label), label);
            let live = |among: &[u32]| {
                collected(
                    among.len(),
                    among.iter().copied().filter(|&at| marked.counts(at as usize)),
                )
            };
            let only = label.map(labelled).or(listed).map(live).transpose()?;
            parts.push(Part { marked, only: only.filter(|only| only.len() < marked.count) });
        }
        parts.retain(|part| part.count() > 0);
        Ok(parts)
    }
}

/// The ids ascend.
fn positions_of(ids: &[usize], marked: &Marked, by_label: bool) -> Result<Vec<u32>> {
    let Segment { ids: own, labels, .. } = &*marked.segment;
    let ids = &ids[ids.partition_point(|id| Some(id) < own.first())..];
    let ids = &ids[..ids.partition_point(|id| Some(id) <= own.last())];
    let found = ids.iter().filter_map(|&id| Some(marked.position_of(id)? as u32));
    let mut positions = collected(ids.len(), found)?;
    if by_label {
        sort_by_label(&mut positions, labels);
    }
    Ok(positions)
}
