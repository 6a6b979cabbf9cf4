//! The rows that a search's filters allow, found at a cost that goes by their number.

use std::sync::Arc;

use super::home::Home;
use super::room::{collected, reserved};
use super::segment::{Marked, Row, Segment, sort_by_label};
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
    pub fn new(home: &'a Home, segments: &'a [Marked], only: Option<&[usize]>) -> Result<Self> {
        let listed = only.map(|ids| {
            let mut ids = collected(ids.len(), ids.iter().copied())?;
            ids.sort_unstable();
            ids.dedup();
            segments.iter().map(|marked| positions_of(&ids, marked)).collect()
        });
        Ok(Self { home, segments, listed: listed.transpose()? })
    }

    /// What so many queries must search, which have this label if any. A few rows are copied into
    /// an index of their own, and many are searched where they lie.
    pub fn for_queries(&self, queries: usize, label: Option<i64>) -> Result<Vec<Marked>> {
        if self.listed.is_none() && label.is_none() {
            return Ok(self.segments.to_vec());
        }
        let (mut in_place, mut copied) = (Vec::new(), Vec::<Row<'_>>::new());
        for (nth, marked) in self.segments.iter().enumerate() {
            let (segment, listed) =
                (&marked.segment, self.listed.as_ref().map(|all| &all[nth][..]));
            let among = listed.unwrap_or(&segment.by_label);
            let among = label.map_or(among, |label| segment.labelled_among(among, label));
            let positions = || among.iter().map(|&at| at as usize).filter(|&at| marked.counts(at));
            let count = positions().count();
            if is_worth_copying(count, segment.len(), queries) {
                let rows = copied.iter().copied().chain(segment.rows_at(positions()));
                copied = collected(copied.len() + count, rows)?;
            } else {
                in_place.push(masked(segment, positions(), count)?);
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
fn positions_of(ids: &[usize], marked: &Marked) -> Result<Vec<u32>> {
    let Segment { ids: own, labels, .. } = &*marked.segment;
    let ids = &ids[ids.partition_point(|id| Some(id) < own.first())..];
    let ids = &ids[..ids.partition_point(|id| Some(id) <= own.last())];
    let found = ids.iter().filter_map(|&id| Some(marked.position_of(id)? as u32));
    let mut positions = collected(ids.len(), found)?;
    sort_by_label(&mut positions, labels);
    Ok(positions)
}

fn masked(
    segment: &Arc<Segment>,
    positions: impl Iterator<Item = usize>,
    count: usize,
) -> Result<Marked> {
    let mask = (count < segment.len()).then(|| {
        let mut mask = reserved(segment.len())?;
        mask.resize(segment.len(), false);
        positions.for_each(|position| mask[position] = true);
        Ok(mask.into())
    });
    Ok(Marked { segment: segment.clone(), mask: mask.transpose()?, count })
}
