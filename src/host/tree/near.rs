//! The points that a walk has met within its limit, and has not yet ranked.

use crate::host::all_pairs::count_lower;
use crate::model::{Column, TOGETHER};

const ROOM: usize = 64;

/// The high bits of a sum, with so many of the lowest cleared for another use.
#[inline(always)]
pub(super) fn key_of(sum: f64, slots: usize) -> u32 {
    (sum.to_bits() >> 31) as u32 & !(slots as u32 - 1)
}

#[repr(C, align(64))]
pub(super) struct Near {
    pub sums: [f64; ROOM],
    pub rows: [u32; ROOM],
    pub count: usize,
}

impl Near {
    /// With more, another leaf may not fit.
    pub const NEARLY_FULL: usize = ROOM - TOGETHER;

    pub fn new() -> Self {
        Self { sums: [0.0; ROOM], rows: [0; ROOM], count: 0 }
    }

    /// Takes the points of a leaf that are within the limit. Which they are is as good as random, so
    /// this has no branch.
    #[inline(always)]
    pub fn add(&mut self, sums: &Column, rows: &[u32; TOGETHER], limit: f64) {
        let mut count = self.count;
        for (&sum, &row) in sums.iter().zip(rows) {
            (self.sums[count % ROOM], self.rows[count % ROOM]) = (sum, row);
            count += usize::from(sum <= limit);
        }
        self.count = count;
    }

    #[inline(always)]
    pub fn push(&mut self, sum: f64, row: u32) {
        (self.sums[self.count % ROOM], self.rows[self.count % ROOM]) = (sum, row);
        self.count += 1;
    }

    /// Orders the points by the high bits of their sums, by counting the lower ones for each. They
    /// then nearly always arrive in order where they are ranked, and its branches are foreseen.
    #[inline(always)]
    pub fn sort_roughly(&mut self) {
        let (mut keys, sums, rows) = ([0; ROOM], self.sums, self.rows);
        for (slot, (key, sum)) in (0..).zip(keys.iter_mut().zip(sums)) {
            *key = key_of(sum, ROOM).cast_signed() ^ i32::MIN | slot;
        }
        for (nth, own) in
            keys.as_chunks::<TOGETHER>().0.iter().enumerate().take(self.count.div_ceil(TOGETHER))
        {
            let ranks = count_lower(own, &keys[..self.count]);
            for (slot, rank) in (nth * TOGETHER..self.count).zip(ranks) {
                (self.sums[rank as usize % ROOM], self.rows[rank as usize % ROOM]) =
                    (sums[slot], rows[slot]);
            }
        }
    }
}
