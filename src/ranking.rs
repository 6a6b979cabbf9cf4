//! The contract's order on the host, and the rows that results are written to.

use std::ops::Range;

use ndarray::Array2;

/// A scored point. Distances are never negative, so their bits are ordered as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    distance_bits: u64,
    pub index: usize,
}

impl Entry {
    const WORST: Self = Self { distance_bits: u64::MAX, index: usize::MAX };

    pub fn new(distance: f64, index: usize) -> Self {
        Self { distance_bits: distance.to_bits(), index }
    }

    pub fn distance(self) -> f64 {
        f64::from_bits(self.distance_bits)
    }
}

/// The k best entries of all that are offered, in any order, at a constant cost for each.
#[derive(Clone)]
pub(crate) struct Best {
    k: usize,
    entries: Vec<Entry>,
    bar: Entry,
}

impl Best {
    pub fn new(k: usize) -> Self {
        Self { k, entries: Vec::new(), bar: Entry::WORST }
    }

    #[inline]
    pub fn offer(&mut self, entry: Entry) {
        if entry < self.bar {
            self.entries.push(entry);
            if self.entries.len() >= 2 * self.k {
                self.kth();
            }
        }
    }

    /// The k-th best so far, if there are that many.
    pub fn kth(&mut self) -> Option<Entry> {
        if self.entries.len() < self.k {
            return None;
        }
        self.bar = *self.entries.select_nth_unstable(self.k - 1).1;
        self.entries.truncate(self.k);
        Some(self.bar)
    }

    pub fn into_sorted(mut self) -> Vec<Entry> {
        self.kth();
        self.entries.sort_unstable();
        self.entries
    }
}

/// Consecutive rows of a result, k entries in each.
pub(crate) struct Rows<'a> {
    pub k: usize,
    pub indices: &'a mut [usize],
    pub distances: &'a mut [f64],
}

impl<'a> Rows<'a> {
    /// All the rows of two new arrays of one shape.
    pub fn of(indices: &'a mut Array2<usize>, distances: &'a mut Array2<f64>) -> Self {
        let k = indices.ncols();
        let indices = indices.as_slice_mut().unwrap_or_default();
        Self { k, indices, distances: distances.as_slice_mut().unwrap_or_default() }
    }

    pub fn len(&self) -> usize {
        self.indices.len() / self.k
    }

    pub fn reborrow(&mut self) -> Rows<'_> {
        Rows { k: self.k, indices: self.indices, distances: self.distances }
    }

    /// Takes the first `count` rows away.
    pub fn take_front(&mut self, count: usize) -> Rows<'a> {
        let (indices, other_indices) =
            std::mem::take(&mut self.indices).split_at_mut(count * self.k);
        let (distances, other_distances) =
            std::mem::take(&mut self.distances).split_at_mut(count * self.k);
        (self.indices, self.distances) = (other_indices, other_distances);
        Rows { k: self.k, indices, distances }
    }

    /// Cuts the rows at consecutive ranges, for a thread each.
    pub fn split(mut self, ranges: Vec<Range<usize>>) -> Vec<(Range<usize>, Rows<'a>)> {
        ranges.into_iter().map(|range| (range.clone(), self.take_front(range.len()))).collect()
    }

    pub fn entry(&self, row: usize, rank: usize) -> Entry {
        Entry::new(self.distances[row * self.k + rank], self.indices[row * self.k + rank])
    }

    pub fn set(&mut self, row: usize, entries: impl IntoIterator<Item = Entry>) {
        for (at, entry) in (row * self.k..(row + 1) * self.k).zip(entries) {
            (self.indices[at], self.distances[at]) = (entry.index, entry.distance());
        }
    }

    /// Merges in the results for later points, whose indices start at `offset`. Only that many
    /// points came before them, so no more entries of each row are filled yet.
    pub fn merge(&mut self, later: &Rows<'_>, offset: usize) {
        let filled = offset.min(self.k);
        let mut merged = Vec::with_capacity(filled + later.k);
        for row in 0..self.len() {
            merged.clear();
            merged.extend((0..filled).map(|rank| self.entry(row, rank)));
            merged.extend((0..later.k).map(|rank| {
                let entry = later.entry(row, rank);
                Entry { index: entry.index + offset, ..entry }
            }));
            // The stable sort finds the two runs and merges them.
            merged.sort();
            self.set(row, merged.iter().copied());
        }
    }
}
