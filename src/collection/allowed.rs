//! The rows that a search's filters allow, found at a cost that goes by their number.

use std::sync::Arc;

use super::home::Home;
use super::segment::{Marked, Row, Segment};
use crate::model::Result;

/// What copying a row into a new index costs, and what reading it where it lies does, both as a
/// multiple of scanning it for one more query.
const COPYING: f64 = 200.0;
const READING: f64 = 10.0;

/// From so many products of a query's value and a row's, copied rows go to the collection's device.
const PRODUCTS_FOR_A_DEVICE: f64 = (1 << 26) as f64;

/// A filter on the live rows of some segments.
pub(super) struct Allowed<'a> {
    home: &'a Home,
    segments: &'a [Marked],
    /// The positions in each segment of the listed ids, in the order of their labels.
    listed: Option<Vec<Vec<u32>>>,
}

impl<'a> Allowed<'a> {
    /// `only` may be in any order, repeat ids, and have some that no row has.
    pub fn new(home: &'a Home, segments: &'a [Marked], only: Option<&[usize]>) -> Self {
        let listed = only.map(|ids| {
            let mut ids = ids.to_vec();
            ids.sort_unstable();
            ids.dedup();
            segments.iter().map(|marked| positions_of(&ids, marked)).collect()
        });
        Self { home, segments, listed }
    }

    /// What so many queries must search, which have this label if any. A few rows are copied into
    /// an index of their own, and many are searched where they lie.
    pub fn for_queries(&self, queries: usize, label: Option<i64>) -> Result<Vec<Marked>> {
        let positions: Vec<Vec<u32>> = match (&self.listed, label) {
            (None, None) => return Ok(self.segments.to_vec()),
            (Some(listed), None) => listed.clone(),
            (None, Some(label)) => self.segments.iter().map(|own| labelled(own, label)).collect(),
            (Some(listed), Some(label)) => (self.segments.iter().zip(listed))
                .map(|(marked, listed)| marked.segment.labelled_among(listed, label).to_vec())
                .collect(),
        };
        let (mut in_place, mut copied) = (Vec::new(), Vec::<Row<'_>>::new());
        for (Marked { segment, .. }, positions) in self.segments.iter().zip(positions) {
            if is_worth_copying(positions.len(), segment.len(), queries) {
                copied.extend(segment.rows_at(positions.into_iter().map(|at| at as usize)));
            } else {
                in_place.push(masked(segment, &positions));
            }
        }
        if !copied.is_empty() {
            let Home { schema, engine, host } = self.home;
            let products = (copied.len() * schema.columns) as f64 * queries as f64;
            let engine = if products < PRODUCTS_FOR_A_DEVICE { host } else { engine };
            in_place.push(Segment::from_rows(engine, *schema, copied)?.into());
        }
        Ok(in_place)
    }
}

/// A copy is never more than half of a segment, which bounds the memory that a search takes.
fn is_worth_copying(allowed: usize, all: usize, queries: usize) -> bool {
    let cost = |rows: usize, each: f64| rows as f64 * (each + queries as f64);
    allowed <= all / 2 && cost(allowed, COPYING) < cost(all, READING)
}

/// The ids ascend.
fn positions_of(ids: &[usize], marked: &Marked) -> Vec<u32> {
    let Segment { ids: own, labels, .. } = &*marked.segment;
    let ids = &ids[ids.partition_point(|id| Some(id) < own.first())..];
    let ids = &ids[..ids.partition_point(|id| Some(id) <= own.last())];
    let mut positions =
        Vec::from_iter(ids.iter().filter_map(|&id| Some(marked.position_of(id)? as u32)));
    positions.sort_by_key(|&position| labels[position as usize]);
    positions
}

fn labelled(marked: &Marked, label: i64) -> Vec<u32> {
    let all = marked.segment.labelled(label).iter().copied();
    all.filter(|&position| marked.counts(position as usize)).collect()
}

fn masked(segment: &Arc<Segment>, positions: &[u32]) -> Marked {
    let mask = (positions.len() < segment.len()).then(|| {
        let mut mask = vec![false; segment.len()];
        positions.iter().for_each(|&position| mask[position as usize] = true);
        mask.into()
    });
    Marked { segment: segment.clone(), mask, count: positions.len() }
}
