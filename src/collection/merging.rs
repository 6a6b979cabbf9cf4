//! Keeps the segments few and mostly live, by copying the smallest ones into one.

use std::cmp::Reverse;

use super::home::Home;
use super::room::collected;
use super::segment::{Marked, Segment, in_order};
use super::state::State;
use crate::model::Result;

/// A segment has more than this many times the live rows of all smaller ones together. More would
/// give a search fewer segments, and copy each row more often.
const SIZE_RATIO: usize = 4;

/// At most one row in so many of a segment is a removed one.
const ROWS_PER_REMOVED: usize = 4;

/// A search hardly notices the packing of a segment with fewer values.
const LEAST_VALUES_TO_WARM: usize = 1 << 20;

/// A GPU searches so many bytes in the time of its launches, so it keeps only one segment that is smaller.
const LEAST_GPU_BYTES: usize = 32 << 20;

/// A merge that has failed is likely to fail again, and each try is slow.
const CHANGES_AFTER_A_FAILURE: u64 = 256;

/// The first of the segments that should become one, with all that follow it. Each is given as its
/// live rows and all its rows. Only the last may have fewer than `least_rows`.
fn first_to_merge(
    sizes: impl Iterator<Item = (usize, usize)> + Clone,
    least_rows: usize,
) -> Option<usize> {
    let mut smaller: usize = sizes.clone().map(|(live, _)| live).sum();
    sizes.into_iter().position(|(live, all)| {
        smaller -= live;
        live <= smaller.saturating_mul(SIZE_RATIO)
            || smaller > 0 && live < least_rows
            || all - live > all / ROWS_PER_REMOVED
    })
}

/// The first segment of the merge that is due, if one is.
pub(super) fn due(home: &Home, state: &State) -> Option<usize> {
    if state.changes < state.merges_from {
        return None;
    }
    let least_rows =
        if home.engine.is_on_gpu() { LEAST_GPU_BYTES / home.schema.row_bytes() } else { 0 };
    let sizes = state.segments.iter().map(|marked| (marked.count, marked.segment.len()));
    first_to_merge(sizes, least_rows)
}

/// Makes one segment of those from `first` on. If that fails, the state keeps them, and merges are put
/// off. `is_in_use` says whether searches are likely to come soon.
pub(super) fn merge(
    home: &Home,
    state: &mut State,
    first: usize,
    is_in_use: impl FnOnce() -> bool,
) -> Result<()> {
    let new = joined(home, &state.segments[first..], is_in_use)
        .inspect_err(|_| state.merges_from = state.changes + CHANGES_AFTER_A_FAILURE)?;
    state.segments.splice(first.., new.map(Marked::from));
    state.segments.sort_by_key(|marked| Reverse(marked.count));
    Ok(())
}

/// `None` if they have no live rows.
fn joined(
    home: &Home,
    segments: &[Marked],
    is_in_use: impl FnOnce() -> bool,
) -> Result<Option<Segment>> {
    let count = segments.iter().map(|marked| marked.count).sum();
    if count == 0 {
        return Ok(None);
    }
    let rows = collected(count, in_order(segments, std::iter::empty()))?;
    let segment = Segment::from_rows(&home.engine, home.schema, rows)?;
    if count * home.schema.columns >= LEAST_VALUES_TO_WARM && is_in_use() {
        segment.warm_up()?;
    }
    Ok(Some(segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_stay_few_and_each_row_is_copied_a_few_times() {
        let (mut sizes, mut copied, steps) = (Vec::new(), 0, 10_000);
        for _ in 0..steps {
            sizes.push(1);
            if let Some(first) = first_to_merge(sizes.iter().map(|&size| (size, size)), 0) {
                let merged = sizes.drain(first..).sum();
                sizes.push(merged);
                copied += merged;
            }
            assert!(sizes.len() <= 6, "{sizes:?}");
        }
        assert!(copied <= 20 * steps, "{copied} rows were copied");
    }

    #[test]
    fn only_the_last_segment_may_be_small() {
        let first = |sizes: &[usize]| first_to_merge(sizes.iter().map(|&size| (size, size)), 100);
        assert_eq!([first(&[1000, 99]), first(&[1000, 100, 1])], [None, None]);
        assert_eq!(first(&[1000, 99, 1]), Some(1));
    }

    #[test]
    fn a_segment_is_copied_once_over_a_quarter_of_it_is_removed() {
        assert_eq!(first_to_merge([(750, 1000), (10, 10)].into_iter(), 0), None);
        assert_eq!(first_to_merge([(749, 1000), (10, 10)].into_iter(), 0), Some(0));
        assert_eq!(first_to_merge([(1000, 1000), (0, 10)].into_iter(), 0), Some(1));
    }
}
