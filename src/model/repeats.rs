//! Equal points. One with k earlier duplicates is never among the k best, so leaving such points out
//! keeps heaps of duplicates from flooding the candidates.

use std::collections::HashMap;
use std::ops::Range;

use super::points::Points;
use super::search::Search;
use super::sorted::Sorted;
use crate::system::parallel;

/// Rows are dealt to so many, which threads then sort.
const BUCKETS: usize = 256;

/// The duplicates among a run of points.
pub(crate) struct Repeats {
    heaps: Vec<[u32; 2]>,
    most_earlier: usize,
}

impl Repeats {
    /// From pairs of the row that stands for a heap, and another row of it.
    pub fn new(pairs: &[[u32; 2]]) -> Self {
        Self::of_heaps(in_groups(
            pairs.len(),
            |nth| pairs[nth],
            |named, others, heaps| {
                let (before, after) = others.split_at(others.partition_point(|&row| row < named));
                let rows = before.iter().chain([&named]).chain(after);
                heaps.extend(rows.zip(0..).map(|(&row, earlier)| [row, earlier]));
            },
        ))
    }

    fn of_heaps(heaps: Vec<[u32; 2]>) -> Self {
        let most_earlier = heaps.iter().map(|&[_, earlier]| earlier as usize).max().unwrap_or(0);
        Self { heaps, most_earlier }
    }

    /// Whether any point might be left out of a search for `k`.
    pub fn matter_for(&self, k: usize) -> bool {
        self.most_earlier >= k
    }

    /// Each row that has a duplicate, with the number of its earlier ones. They come heap after heap, and ascend in each.
    pub fn heaps(&self) -> &[[u32; 2]] {
        &self.heaps
    }

    /// A duplicate stands in for another only if every query that may have one may have the other.
    /// So for a search that tells points apart, this keeps those that pass the mask, and counts
    /// those that share their cloud and their labels. `points` are the indices of the run.
    pub fn alike_in(&self, search: &Search<'_>, points: Range<usize>) -> Option<Self> {
        if !search.has_filters() && search.point_clouds.count() == 1 {
            return None;
        }
        let (mut heaps, mut heap, mut seen) = (Vec::new(), 0, HashMap::new());
        for &[row, earlier] in &self.heaps {
            let point = points.start + row as usize;
            heap += u32::from(earlier == 0);
            if search.mask.is_none_or(|mask| mask[point]) {
                let labels = [search.same_label, search.other_labels]
                    .map(|labels| labels.map_or(0, |labels| labels.points[point]));
                let count = seen.entry((heap, search.point_clouds.holding(point), labels));
                let count: &mut u32 = count.or_default();
                heaps.push([row, std::mem::replace(count, *count + 1)]);
            }
        }
        Some(Self::of_heaps(heaps))
    }
}

/// Sorts so many pairs of a key and a row. `take` gets each key with its rows, which ascend, and adds to the result.
fn in_groups(
    count: usize,
    pair: impl Fn(usize) -> [u32; 2] + Sync,
    take: impl Fn(u32, &[u32], &mut Vec<[u32; 2]>) + Sync,
) -> Vec<[u32; 2]> {
    let (order, buckets) = Sorted::by(count, BUCKETS, |nth| pair(nth)[0] as usize % BUCKETS);
    let of_share = |share: Range<usize>| {
        let (mut keyed, mut rows, mut taken) = (Vec::new(), Vec::new(), Vec::new());
        for own in share.map(|bucket| &order[buckets.rows(bucket)]) {
            keyed.clear();
            let pairs = own.iter().map(|&nth| pair(nth as usize));
            keyed.extend(pairs.map(|[key, row]| u64::from(key) << 32 | u64::from(row)));
            keyed.sort_unstable();
            for alike in keyed.chunk_by(|a, b| a >> 32 == b >> 32) {
                rows.clear();
                rows.extend(alike.iter().map(|&own| own as u32));
                take((alike[0] >> 32) as u32, &rows, &mut taken);
            }
        }
        taken
    };
    parallel::map(parallel::split(BUCKETS, count / BUCKETS, 1 << 14), of_share).concat()
}

/// Pairs of the first row with a fingerprint, and another row with it.
pub(crate) fn sharing_fingerprints(fingerprints: &[u32]) -> Vec<[u32; 2]> {
    in_groups(
        fingerprints.len(),
        |row| [fingerprints[row], row as u32],
        |_, rows, pairs| {
            pairs.extend(rows[1..].iter().map(|&row| [rows[0], row]));
        },
    )
}

/// Keeps the pairs whose rows are truly equal.
pub(crate) fn confirm_equal(points: Points<'_>, pairs: &mut Vec<[u32; 2]>) {
    let (mut own, mut other) = (vec![0.0; points.columns()], vec![0.0; points.columns()]);
    pairs.retain(|&[named, row]| {
        points.widen_row(row as usize, &mut own);
        points.widen_row(named as usize, &mut other);
        own == other
    });
}
