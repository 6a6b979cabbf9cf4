//! Asks for rows before they are gathered. The processor does not foresee sixteen short runs at once.

use std::ops::Range;

use super::gather::{Group, STRETCH};
use crate::model::{Points, TOGETHER, prefetch, prefetch_past};

const LINE: usize = 64;

/// Fewer bytes than this are in a near cache already.
const NEAR_BYTES: usize = 1 << 20;

const MOST_EXPECTED: usize = NEAR_BYTES / 4;

/// Asks for the start of each of these rows. The processor foresees the rest of a long one.
pub(super) fn expect_rows(points: Points<'_>, rows: impl IntoIterator<Item = u32>) {
    let (Some(bytes), size) = (points.as_bytes(), points.row_bytes()) else { return };
    rows.into_iter().for_each(|row| prefetch(&bytes[row as usize * size..][..size.min(8 * LINE)]));
}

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

    /// Asks for the start of each row of a group, and gives the rest, unless they would not stay in the second cache.
    #[inline]
    pub fn start_on(self, group: &Group) -> Option<FarGroup<'a>> {
        let Self { start, row_bytes, value_bytes } = self;
        (TOGETHER * row_bytes <= MOST_EXPECTED).then(|| {
            group.iter().for_each(|row| prefetch_past(start, row * row_bytes));
            FarGroup { start, firsts: group.map(|row| row * row_bytes + LINE - 1), value_bytes }
        })
    }

    /// These rows, unless they would not stay in the second cache.
    pub fn run_of(self, rows: Range<usize>) -> Option<Run<'a>> {
        let (first, bytes) = (rows.start * self.row_bytes, rows.len() * self.row_bytes);
        (bytes <= MOST_EXPECTED).then_some(Run { start: self.start, first, bytes })
    }
}

/// Rows that a kernel asks for one line at a time, as it goes through the columns of the group before them.
pub(super) struct FarGroup<'a> {
    start: &'a u8,
    firsts: Group,
    value_bytes: usize,
}

impl FarGroup<'_> {
    #[inline(always)]
    pub fn expect_beside(&self, column: usize) {
        let (lane, passed) = (column % TOGETHER, column / TOGETHER * TOGETHER);
        prefetch_past(self.start, self.firsts[lane] + passed * self.value_bytes);
    }
}

/// Bytes that a kernel asks for a little at a time, so that the memory works while it does. A processor
/// ignores requests that come too fast.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    start: &'a u8,
    first: usize,
    bytes: usize,
}

impl Run<'_> {
    pub const NONE: Self = Self { start: &0, first: 0, bytes: 0 };

    /// The first of so many equal parts.
    #[inline(always)]
    pub fn first_part(self, parts: usize) -> Self {
        Self { bytes: self.bytes.div_ceil(parts), ..self }
    }

    /// The run of the same length that lies so many of those further on.
    #[inline(always)]
    pub fn later(self, runs: usize) -> Self {
        Self { first: self.first + runs * self.bytes, ..self }
    }

    /// Asks for the line in which it starts.
    #[inline(always)]
    pub fn expect(self) {
        prefetch_past(self.start, self.first);
    }
}
