//! A counting sort of rows, on several threads.

use std::ops::Range;

use super::clouds::Clouds;
use crate::system::parallel;

/// Sorting fewer points than this is not worth a thread.
const POINTS_PER_THREAD: usize = 1 << 15;

/// Rows in the order of their groups. They ascend within each, so that ties still go to the lower index.
#[derive(Default)]
pub(crate) struct Sorted {
    pub rows: Vec<u32>,
    pub sizes: Vec<usize>,
}

impl Sorted {
    /// So many rows in the order of so many groups, and a cloud for each group.
    pub fn by(
        rows: usize,
        groups: usize,
        group_of: impl Fn(usize) -> usize + Sync,
    ) -> (Vec<u32>, Clouds) {
        let mut sorted = Self::default();
        sorted.append(0..rows, None, groups, |row| Some(group_of(row)));
        sorted.into_batch()
    }

    /// Adds so many groups, of those rows that pass the mask. Each thread counts its share of the
    /// rows, and then fills its own part of every group.
    pub fn append(
        &mut self,
        rows: Range<usize>,
        mask: Option<&[bool]>,
        groups: usize,
        group_of: impl Fn(usize) -> Option<usize> + Sync,
    ) {
        // A mask is read eight entries at a time, and most are false.
        let least = POINTS_PER_THREAD.max(16 * groups) * if mask.is_some() { 8 } else { 1 };
        let shares = parallel::split(rows.len(), 1, least).into_iter();
        let shares = Vec::from_iter(shares.map(|own| rows.start + own.start..rows.start + own.end));
        let counts = parallel::map(shares.clone(), |share| {
            let mut counts = vec![0; groups];
            for_each_allowed(mask, share, |row| {
                group_of(row).into_iter().for_each(|group| counts[group] += 1)
            });
            counts
        });

        let start = self.rows.len();
        self.rows.resize(start + counts.iter().flatten().sum::<usize>(), 0);
        let mut rest = &mut self.rows[start..];
        let mut parts = Vec::from_iter(shares.iter().map(|_| Vec::with_capacity(groups)));
        for group in 0..groups {
            self.sizes.push(counts.iter().map(|counts| counts[group]).sum());
            for (parts, counts) in parts.iter_mut().zip(&counts) {
                let part = rest.split_off_mut(..counts[group]).expect("the rows were counted");
                parts.push(part.iter_mut());
            }
        }
        parallel::map(shares.into_iter().zip(parts).collect(), |(share, mut parts)| {
            for_each_allowed(mask, share, |row| {
                if let Some(place) = group_of(row).and_then(|group| parts[group].next()) {
                    *place = row as u32;
                }
            });
        });
    }

    pub fn into_batch(self) -> (Vec<u32>, Clouds) {
        (self.rows, Clouds::of_sizes(self.sizes))
    }
}

/// Reads the mask eight entries at a time, since most of a selective one is false.
#[inline]
fn for_each_allowed(mask: Option<&[bool]>, rows: Range<usize>, mut take: impl FnMut(usize)) {
    let Some(mask) = mask else { return rows.for_each(take) };
    let (eights, rest) = bytemuck::cast_slice::<_, u8>(&mask[rows.clone()]).as_chunks::<8>();
    for (nth, &eight) in eights.iter().enumerate() {
        let mut bits = u64::from_le_bytes(eight);
        while bits != 0 {
            take(rows.start + 8 * nth + bits.trailing_zeros() as usize / 8);
            bits &= bits - 1;
        }
    }
    (rows.end - rest.len()..rows.end).filter(|&row| mask[row]).for_each(take);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_several_threads_sort_still_ascend_in_each_group() {
        let rows = 5..20 * POINTS_PER_THREAD + 3;
        let mask = Vec::from_iter((0..rows.end).map(|row| row % 3 > 0));
        let group_of = |row: usize| Some(row * row % 11).filter(|&group| group < 7);
        for mask in [None, Some(&mask[..])] {
            let mut sorted = Sorted { rows: vec![9], sizes: vec![1] };
            sorted.append(rows.clone(), mask, 7, group_of);

            let allowed = rows.clone().filter(|&row| mask.is_none_or(|mask| mask[row]));
            let members = |group| allowed.clone().filter(move |&row| group_of(row) == Some(group));
            let expected = [9].into_iter().chain((0..7).flat_map(members));
            assert!(sorted.rows.iter().map(|&row| row as usize).eq(expected));
            assert_eq!(sorted.sizes[1..], Vec::from_iter((0..7).map(|at| members(at).count())));
        }
    }
}
