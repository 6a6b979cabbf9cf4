//! The contract's order on the host.

use std::ops::{Deref, DerefMut};

/// The index that fills a row with fewer than k matches. Its distance is infinite.
pub const NO_MATCH: usize = usize::MAX;

/// The same on a device, as in `common.cl`.
pub(crate) const NO_ROW: u32 = u32::MAX;

const SIGN_BIT: u64 = 1 << 63;

/// A scored point as one integer, which compares without a branch: its distance, in a form of the
/// same order, and then its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry(u128);

impl Entry {
    /// What fills a row that has fewer than k matches.
    pub const NONE: Self = Self::new(f64::INFINITY, NO_MATCH);

    #[inline]
    pub const fn new(distance: f64, index: usize) -> Self {
        let bits = distance.to_bits();
        let key = if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits };
        Self((key as u128) << 64 | index as u128)
    }

    #[inline]
    pub fn distance(self) -> f64 {
        let key = (self.0 >> 64) as u64;
        f64::from_bits(if key & SIGN_BIT == 0 { !key } else { key ^ SIGN_BIT })
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Up to this k, keeping the entries in order costs less than selecting among them now and then.
const MOST_KEPT_IN_ORDER: usize = 24;

/// Where entries are kept. It must have room for twice k, and one more.
pub(crate) trait Entries: DerefMut<Target = [Entry]> {
    fn push(&mut self, entry: Entry);
    fn truncate(&mut self, length: usize);
}

impl Entries for Vec<Entry> {
    #[inline(always)]
    fn push(&mut self, entry: Entry) {
        self.push(entry);
    }

    #[inline(always)]
    fn truncate(&mut self, length: usize) {
        self.truncate(length);
    }
}

/// So many entries at the start of some room that is lent, for a search that must not allocate.
pub(crate) struct InRoom<'a>(&'a mut [Entry], usize);

impl Deref for InRoom<'_> {
    type Target = [Entry];

    #[inline(always)]
    fn deref(&self) -> &[Entry] {
        &self.0[..self.1]
    }
}

impl DerefMut for InRoom<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Entry] {
        &mut self.0[..self.1]
    }
}

impl Entries for InRoom<'_> {
    #[inline(always)]
    fn push(&mut self, entry: Entry) {
        self.0[self.1] = entry;
        self.1 += 1;
    }

    #[inline(always)]
    fn truncate(&mut self, length: usize) {
        self.1 = self.1.min(length);
    }
}

/// The k best entries of all that are offered, in any order, at a constant cost for each.
#[derive(Clone)]
pub(crate) struct Best<Kept = Vec<Entry>> {
    k: usize,
    entries: Kept,
    bar: Entry,
}

impl Best {
    pub fn new(k: usize, radius: f64) -> Self {
        Self { k, entries: Vec::new(), bar: Entry::new(radius, NO_MATCH) }
    }
}

impl<'a> Best<InRoom<'a>> {
    pub fn in_room(k: usize, radius: f64, room: &'a mut [Entry]) -> Self {
        Self { k, entries: InRoom(room, 0), bar: Entry::new(radius, NO_MATCH) }
    }
}

impl<Kept: Entries> Best<Kept> {
    /// Whether it is faster for entries that are offered in order.
    pub fn likes_order(&self) -> bool {
        self.k <= MOST_KEPT_IN_ORDER
    }

    /// Starts again for another query, in the same memory.
    pub fn reset(&mut self, radius: f64) {
        self.entries.truncate(0);
        self.bar = Entry::new(radius, NO_MATCH);
    }

    #[inline]
    pub fn wants(&self, entry: Entry) -> bool {
        entry < self.bar
    }

    /// No entry that is farther than this is wanted. It may lag behind [`reach`](Self::reach).
    #[inline]
    pub fn bar(&self) -> f64 {
        self.bar.distance()
    }

    #[inline(always)]
    pub fn offer(&mut self, entry: Entry) {
        if !self.wants(entry) {
            return;
        }
        let count = self.entries.len();
        if self.k > MOST_KEPT_IN_ORDER {
            self.entries.push(entry);
            if count + 1 == self.k || count >= 2 * self.k {
                self.reach();
            }
            return;
        }
        if count < self.k {
            self.entries.push(entry);
        }
        let mut at = self.entries.len() - 1;
        while at > 0 && entry < self.entries[at - 1] {
            self.entries[at] = self.entries[at - 1];
            at -= 1;
        }
        self.entries[at] = entry;
        if count + 1 >= self.k {
            self.bar = self.entries[self.k - 1];
        }
    }

    /// The k-th best distance so far, or with fewer entries the radius.
    #[inline]
    pub fn reach(&mut self) -> f64 {
        if self.entries.len() >= self.k && self.entries.last() != Some(&self.bar) {
            self.bar = *self.entries.select_nth_unstable(self.k - 1).1;
            self.entries.truncate(self.k);
        }
        self.bar()
    }

    pub fn sorted(&mut self) -> &[Entry] {
        if self.k > MOST_KEPT_IN_ORDER {
            self.reach();
            self.entries.sort_unstable();
        }
        &self.entries
    }
}
