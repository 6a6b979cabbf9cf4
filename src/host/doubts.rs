//! Measures the pairs of a radius search that a bound has left in doubt.

use super::pairs::{Measurer, Pair};
use super::taker::Taker;
use super::task::Task;
use crate::model::{Entry, Result};
use crate::system::parallel;

/// About the products that a thread takes on at a time.
const SHARE_PRODUCTS: usize = 1 << 18;

/// The pairs that are measured together, so that queries with few still fill the vectors.
const PAIRS_AT_ONCE: usize = 512;

/// Takes the matches among the points that a device has listed for some queries. A part is a query's
/// row and the number of its points.
pub(crate) fn take_parcel(task: &Task<'_>, parts: &[[u32; 2]], mut points: &[u32]) -> Result<()> {
    let most = SHARE_PRODUCTS / (task.search.space.columns + 16);
    let (mut shares, mut start, mut length) = (Vec::new(), 0, 0);
    for (at, &[_, count]) in parts.iter().enumerate() {
        length += count as usize;
        if length >= most || at + 1 == parts.len() {
            let own = points.split_off(..std::mem::take(&mut length)).expect("they were counted");
            shares.push((&parts[std::mem::replace(&mut start, at + 1)..=at], own));
        }
    }
    let taken = parallel::map(shares, |(parts, points)| {
        let (mut taker, mut measurer) = (Taker::new(task)?, task.measurer());
        let (mut pairs, mut points, mut matches) = (Vec::new(), points.iter(), Vec::new());
        for (at, &[row, count]) in parts.iter().enumerate() {
            let pair = |&point: &u32| Pair { query: row as usize, point: point as usize, note: () };
            pairs.extend(points.by_ref().take(count as usize).map(pair));
            if pairs.len() >= PAIRS_AT_ONCE || at + 1 == parts.len() {
                take_pairs(task, (&mut taker, &mut measurer), &pairs, &mut matches)?;
                pairs.clear();
            }
        }
        taker.hand_in()
    });
    taken.into_iter().collect()
}

/// The pairs of each query lie together.
fn take_pairs(
    task: &Task<'_>,
    (taker, measurer): (&mut Taker<'_>, &mut Measurer<'_>),
    pairs: &[Pair<()>],
    measured: &mut Vec<Entry>,
) -> Result<()> {
    measured.clear();
    measurer.each(pairs, |pair, distance| measured.push(Entry::new(distance, pair.point)));
    let mut rest = &mut measured[..];
    for own in pairs.chunk_by(|one, other| one.query == other.query) {
        let (entries, radius) = (
            rest.split_off_mut(..own.len()).unwrap_or_default(),
            task.search.radius_of(own[0].query),
        );
        let mut kept = 0;
        for at in 0..entries.len() {
            entries[kept] = entries[at];
            kept += usize::from(entries[at].distance() <= radius);
        }
        taker.take_entries(own[0].query as u32, &mut entries[..kept])?;
    }
    Ok(())
}
