//! Equal points. One with k earlier duplicates is never among the k best, so leaving such points out
//! keeps heaps of duplicates from flooding the candidates.

use std::collections::HashMap;
use std::ops::Range;

use super::points::Points;
use super::search::{AddressedFilters, Search};
use super::sorted::Sorted;
use crate::system::parallel;

/// Fingerprints are dealt to so many, which threads then sort.
const BUCKETS: usize = 256;

/// The duplicates among a run of points.
pub(crate) struct Repeats {
    /// Each row that has a duplicate, with the first row that equals it. They ascend.
    rows: Vec<(u32, u32)>,
    /// For each of them, how many earlier rows equal it.
    earlier: Vec<u32>,
    most_earlier: usize,
}

impl Repeats {
    /// From the first row that equals each row.
    pub fn new(firsts: &[u32]) -> Self {
        let mut seen = vec![0_u32; firsts.len()];
        firsts.iter().for_each(|&first| seen[first as usize] += 1);
        let all = (0..).zip(firsts.iter().copied());
        let rows = Vec::from_iter(all.filter(|&(_, first)| seen[first as usize] > 1));
        let most_earlier = seen.iter().max().map_or(0, |most| *most as usize - 1);
        seen.fill(0);
        let count_earlier = |&(_, first): &(u32, u32)| {
            seen[first as usize] += 1;
            seen[first as usize] - 1
        };
        Self { earlier: rows.iter().map(count_earlier).collect(), rows, most_earlier }
    }

    /// Whether any point might be left out of a search for `k`.
    pub fn matter_for(&self, k: usize) -> bool {
        self.most_earlier >= k
    }

    /// Each row that has a duplicate, with the number of its earlier ones.
    pub fn earlier(&self) -> impl Iterator<Item = (usize, u32)> {
        self.rows.iter().map(|&(row, _)| row as usize).zip(self.earlier.iter().copied())
    }

    /// A duplicate stands in for another only if every query that may have one may have the other.
    /// So for a search that tells points apart, this keeps those that pass the mask, and counts
    /// those that share their cloud and their labels. `points` are the indices of the run.
    pub fn alike_in(&self, search: &Search<'_>, points: Range<usize>) -> Option<Self> {
        if !search.has_filters() && search.point_clouds.count() == 1 {
            return None;
        }
        if search.addressed != AddressedFilters::default() {
            // The host cannot tell which duplicates such filters let stand in for others.
            return Some(Self::new(&[]));
        }
        let (mut rows, mut earlier, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
        for &(row, first) in &self.rows {
            let point = points.start + row as usize;
            if search.mask.is_none_or(|mask| mask[point]) {
                let labels = [search.same_label, search.other_labels]
                    .map(|labels| labels.map_or(0, |labels| labels.points[point]));
                let count = seen.entry((first, search.point_clouds.holding(point), labels));
                let count: &mut u32 = count.or_default();
                rows.push((row, first));
                earlier.push(std::mem::replace(count, *count + 1));
            }
        }
        let most_earlier = earlier.iter().copied().max().unwrap_or(0) as usize;
        Some(Self { rows, earlier, most_earlier })
    }
}

/// For each row, the first row with the same fingerprint.
pub(crate) fn first_with_fingerprint(fingerprints: &[u32]) -> Vec<u32> {
    let bucket_of = |row: usize| fingerprints[row] as usize % BUCKETS;
    let (rows, buckets) = Sorted::by(fingerprints.len(), BUCKETS, bucket_of);
    let repeats_in = |share: Range<usize>| {
        let (mut keyed, mut repeats) = (Vec::new(), Vec::new());
        for own in share.map(|bucket| &rows[buckets.rows(bucket)]) {
            keyed.clear();
            keyed.extend(
                own.iter().map(|&row| u64::from(fingerprints[row as usize]) << 32 | u64::from(row)),
            );
            keyed.sort_unstable();
            for alike in keyed.chunk_by(|a, b| a >> 32 == b >> 32) {
                repeats.extend(alike[1..].iter().map(|&key| (key as u32, alike[0] as u32)));
            }
        }
        repeats
    };
    let repeats =
        parallel::map(parallel::split(BUCKETS, rows.len() / BUCKETS, 1 << 14), repeats_in);
    let mut firsts = Vec::from_iter(0..rows.len() as u32);
    repeats.into_iter().flatten().for_each(|(row, first)| firsts[row as usize] = first);
    firsts
}

/// Makes each row its own first, unless it truly equals that one, as `confirm` in `duplicates.cl` does.
pub(crate) fn confirm_equal(points: Points<'_>, firsts: &mut [u32]) {
    let (mut own, mut other) = (vec![0.0; points.columns()], vec![0.0; points.columns()]);
    for (row, first) in
        firsts.iter_mut().enumerate().filter(|(row, first)| **first as usize != *row)
    {
        points.widen_row(row, &mut own);
        points.widen_row(*first as usize, &mut other);
        if own != other {
            *first = row as u32;
        }
    }
}
