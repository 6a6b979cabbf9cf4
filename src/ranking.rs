//! The contract's order on the host, and the rows that results are written to.

use std::ops::Range;

use ndarray::Array2;

use crate::NO_MATCH;

const SIGN_BIT: u64 = 1 << 63;

/// A scored point, with its distance as an integer of the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    key: u64,
    pub index: usize,
}

impl Entry {
    /// What fills a row that has fewer than k matches.
    const NONE: Self = Self::new(f64::INFINITY, NO_MATCH);

    pub const fn new(distance: f64, index: usize) -> Self {
        let bits = distance.to_bits();
        Self { key: if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits }, index }
    }

    pub fn distance(self) -> f64 {
        f64::from_bits(if self.key & SIGN_BIT == 0 { !self.key } else { self.key ^ SIGN_BIT })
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
    pub fn new(k: usize, radius: f64) -> Self {
        Self { k, entries: Vec::new(), bar: Entry::new(radius, NO_MATCH) }
    }

    #[inline]
    pub fn wants(&self, entry: Entry) -> bool {
        entry < self.bar
    }

    #[inline]
    pub fn offer(&mut self, entry: Entry) {
        if self.wants(entry) {
            self.entries.push(entry);
            if self.entries.len() >= 2 * self.k {
                self.reach();
            }
        }
    }

    /// The k-th best distance so far, or with fewer entries the radius.
    pub fn reach(&mut self) -> f64 {
        if self.entries.len() >= self.k {
            self.bar = *self.entries.select_nth_unstable(self.k - 1).1;
            self.entries.truncate(self.k);
        }
        self.bar.distance()
    }

    pub fn into_sorted(mut self) -> Vec<Entry> {
        self.reach();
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

    /// Writes a row's matches, and fills the rest of it.
    pub fn set(&mut self, row: usize, entries: impl IntoIterator<Item = Entry>) {
        let entries = entries.into_iter().chain(std::iter::repeat(Entry::NONE));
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
                Entry { index: entry.index.saturating_add(offset), ..entry }
            }));
            // The stable sort finds the two runs and merges them.
            merged.sort();
            self.set(row, merged.iter().copied());
        }
    }
}
