//! The contract's order on the host.

/// The index that fills a row with fewer than k matches. Its distance is infinite.
pub const NO_MATCH: usize = usize::MAX;

/// The same on a device, as in `common.cl`.
pub(crate) const NO_ROW: u32 = u32::MAX;

const SIGN_BIT: u64 = 1 << 63;

/// A scored point, with its distance as an integer of the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    key: u64,
    pub index: usize,
}

impl Entry {
    /// What fills a row that has fewer than k matches.
    pub const NONE: Self = Self::new(f64::INFINITY, NO_MATCH);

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
