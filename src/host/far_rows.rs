//! Asks for rows before they are gathered. The processor does not foresee sixteen short runs at once.

use std::ops::Range;

use super::gather::{Group, STRETCH};
use crate::model::{Points, prefetch_past};

const LINE: usize = 64;

/// Fewer bytes than this are in a near cache already.
const NEAR_BYTES: usize = 1 << 20;

/// More than this at once would push out of the first cache what it is meant to be used with.
const MOST_EXPECTED: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct FarRows<'a> {
    start: &'a u8,
    row_bytes: usize,
    value_bytes: usize,
}

impl<'a> FarRows<'a> {
    /// `None` where asking would not pay.
    pub fn new(rows: Points<'a>) -> Option<Self> {
        let (row_bytes, value_bytes) = (rows.row_bytes(), rows.element_type().bytes());
        let bytes = rows.as_bytes().filter(|all| all.len() > NEAR_BYTES && row_bytes >= LINE)?;
        Some(Self { start: &bytes[0], row_bytes, value_bytes })
    }

    /// Asks for the stretch that follows this one, which after the last is the first of the next group.
    #[inline]
    pub fn expect_after(self, [group, next]: [&Group; 2], stretch: &Range<usize>) {
        let Self { start, row_bytes, value_bytes } = self;
        let end = stretch.end * value_bytes;
        let (group, first) = if end < row_bytes { (group, end) } else { (next, 0) };
        for line in (first..row_bytes.min(first + STRETCH * value_bytes)).step_by(LINE) {
            group.iter().for_each(|row| prefetch_past(start, row * row_bytes + line + LINE - 1));
        }
    }

    /// Asks for whole rows, if they are short.
    #[inline]
    pub fn expect(self, rows: Range<usize>) {
        if rows.len() * self.row_bytes <= MOST_EXPECTED {
            let bytes = rows.start * self.row_bytes..rows.end * self.row_bytes;
            bytes.step_by(LINE).for_each(|at| prefetch_past(self.start, at));
        }
    }
}
