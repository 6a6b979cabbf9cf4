//! Results on the host, and the rows of them that threads fill.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use bytemuck::Zeroable;
use ndarray::Array2;

use super::error::Result;
use super::instructions::prefetch;
use super::points::zeroed;
use super::ranking::{Entry, NO_MATCH};
use crate::system::parallel;
use crate::system::prefer_huge_pages;

/// Arrays of these sizes are often memory that was used before, which the allocator would clear on
/// one thread. Larger ones are new pages, which are clear already.
const CLEARED_BYTES: Range<usize> = 1 << 20..32 << 20;
const CLEARED_PER_THREAD: usize = 512 << 10;

/// Zeroed memory for threads to fill.
pub(crate) fn cleared<T: Zeroable + Copy + Send>(rows: usize, columns: usize) -> Result<Array2<T>> {
    let (length, mut values) = (rows.saturating_mul(columns), Vec::new());
    let is_medium = CLEARED_BYTES.contains(&length.saturating_mul(size_of::<T>()));
    if !is_medium || values.try_reserve_exact(length).is_err() {
        let mut array = zeroed(rows, columns)?;
        prefer_huge_pages(array.as_slice_mut().unwrap_or_default());
        return Ok(array);
    }
    let places = &mut values.spare_capacity_mut()[..length];
    prefer_huge_pages(places);
    let share = parallel::share_length(length, size_of::<T>(), CLEARED_PER_THREAD);
    parallel::map(places.chunks_mut(share).collect(), |own| own.fill(MaybeUninit::zeroed()));
    // SAFETY: so many values have just been written, and zeros are a valid value of their type.
    unsafe { values.set_len(length) };
    Ok(Array2::from_shape_vec((rows, columns), values).expect("it has a value for each place"))
}

/// A row of k entries for each query.
#[derive(Clone, Debug)]
pub(crate) struct Results {
    pub indices: Array2<usize>,
    pub distances: Array2<f64>,
}

impl Results {
    pub fn new(queries: usize, k: usize) -> Result<Self> {
        Ok(Self { indices: cleared(queries, k)?, distances: cleared(queries, k)? })
    }

    /// The indices and the distances of a row, with what fills it.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let k = self.indices.ncols();
        let indices = &self.indices.as_slice().unwrap_or_default()[row * k..][..k];
        let distances = &self.distances.as_slice().unwrap_or_default()[row * k..][..k];
        indices.iter().copied().zip(distances.iter().copied())
    }

    /// Writes as many of the matches as fit, and fills the rest of the row.
    pub fn set_row(&mut self, row: usize, mut matches: impl Iterator<Item = (usize, f64)>) {
        let ResultRows { k, indices, distances, .. } = self.rows();
        for (index, distance) in indices[row * k..][..k].iter_mut().zip(&mut distances[row * k..]) {
            (*index, *distance) = matches.next().unwrap_or((NO_MATCH, f64::INFINITY));
        }
    }

    pub fn rows(&mut self) -> ResultRows<'_> {
        let (count, k) = self.indices.dim();
        let indices = self.indices.as_slice_mut().unwrap_or_default();
        let distances = self.distances.as_slice_mut().unwrap_or_default();
        ResultRows { count, k, indices, distances }
    }
}

/// Consecutive rows of a result, k entries in each. A radius search has rows of none.
pub(crate) struct ResultRows<'a> {
    count: usize,
    pub k: usize,
    pub indices: &'a mut [usize],
    pub distances: &'a mut [f64],
}

/// The same rows, of which any thread may write any.
#[derive(Clone, Copy)]
pub(crate) struct SharedRows<'a> {
    k: usize,
    indices: &'a [AtomicUsize],
    distances: &'a [AtomicU64],
}

impl SharedRows<'_> {
    /// Starts to fetch a row that is about to be written out of order.
    #[inline]
    pub fn expect(&self, row: usize) {
        let range = row * self.k..row * self.k + self.k.min(32);
        prefetch(&self.indices[range.clone()]);
        prefetch(&self.distances[range]);
    }

    /// Writes the row of a k of 1, from its nearest point and the radius that this must be within.
    #[inline(always)]
    pub fn set_only(&self, row: usize, (index, distance): (usize, f64), radius: f64) {
        debug_assert_eq!(self.k, 1);
        let (index, distance) =
            if distance <= radius { (index, distance) } else { (NO_MATCH, f64::INFINITY) };
        self.indices[row].store(index, Ordering::Relaxed);
        self.distances[row].store(distance.to_bits(), Ordering::Relaxed);
    }

    /// Writes a row's matches, and fills the rest of it.
    #[inline]
    pub fn set(&self, row: usize, matches: &[Entry]) {
        let range = row * self.k..(row + 1) * self.k;
        let slots = self.indices[range.clone()].iter().zip(&self.distances[range]);
        for (rank, (index, distance)) in slots.enumerate() {
            let entry = matches.get(rank).unwrap_or(&Entry::NONE);
            index.store(entry.index(), Ordering::Relaxed);
            distance.store(entry.distance().to_bits(), Ordering::Relaxed);
        }
    }
}

impl<'a> ResultRows<'a> {
    /// One row, in slices of the same length.
    pub fn single(indices: &'a mut [usize], distances: &'a mut [f64]) -> Self {
        Self { count: 1, k: indices.len(), indices, distances }
    }

    pub fn share(&mut self) -> SharedRows<'_> {
        const { assert!(align_of::<AtomicU64>() == align_of::<f64>()) };
        // SAFETY: each atomic has the layout of the value that it stands for, any bits are valid for
        // both, and the rows stay borrowed exclusively for as long as the atomics are in use.
        let (indices, distances) = unsafe {
            let indices = std::ptr::from_mut(self.indices) as *const [AtomicUsize];
            (&*indices, &*(std::ptr::from_mut(self.distances) as *const [AtomicU64]))
        };
        SharedRows { k: self.k, indices, distances }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn reborrow(&mut self) -> ResultRows<'_> {
        ResultRows {
            count: self.count,
            k: self.k,
            indices: self.indices,
            distances: self.distances,
        }
    }

    /// Takes the first `count` rows away.
    pub fn take_front(&mut self, count: usize) -> ResultRows<'a> {
        let (indices, other_indices) =
            std::mem::take(&mut self.indices).split_at_mut(count * self.k);
        let (distances, other_distances) =
            std::mem::take(&mut self.distances).split_at_mut(count * self.k);
        (self.indices, self.distances) = (other_indices, other_distances);
        self.count -= count;
        ResultRows { count, k: self.k, indices, distances }
    }

    /// Cuts the rows at consecutive ranges, for a thread each.
    pub fn split(mut self, ranges: Vec<Range<usize>>) -> Vec<(Range<usize>, ResultRows<'a>)> {
        ranges.into_iter().map(|range| (range.clone(), self.take_front(range.len()))).collect()
    }

    pub fn entry(&self, row: usize, rank: usize) -> Entry {
        Entry::new(self.distances[row * self.k + rank], self.indices[row * self.k + rank])
    }

    /// Adds the results that `search` finds among a range of the points, where indices count from
    /// the range's start. The ranges must come in order, from 0.
    pub fn add_part(
        &mut self,
        points: Range<usize>,
        search: impl FnOnce(ResultRows<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.k == 0 || points.start == 0 && points.len() >= self.k {
            return search(self.reborrow());
        }
        let mut part = Results::new(self.len(), self.k.min(points.len()))?;
        search(part.rows())?;
        self.merge(&part.rows(), points.start);
        Ok(())
    }

    /// Only `offset` points came before the later ones, so no more entries of a row are filled yet.
    fn merge(&mut self, later: &ResultRows<'_>, offset: usize) {
        let filled = offset.min(self.k);
        let mut merged = Vec::with_capacity(filled + later.k);
        for row in 0..self.len() {
            merged.clear();
            merged.extend((0..filled).map(|rank| self.entry(row, rank)));
            merged.extend((0..later.k).map(|rank| {
                let entry = later.entry(row, rank);
                Entry::new(entry.distance(), entry.index().saturating_add(offset))
            }));
            // The stable sort finds the two runs and merges them.
            merged.sort();
            self.share().set(row, &merged);
        }
    }
}
