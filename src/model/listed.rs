//! The rows that a search's queries meet in the place of all the points.

use super::crop::reserve;
use super::error::{Error, Result};
use super::ranking::NO_ROW;
use crate::system::parallel;

/// Fewer entries than this are not worth a thread.
const ENTRIES_PER_THREAD: usize = 1 << 13;

/// They are rows of the whole index, and none comes twice for a query.
#[derive(Clone, Copy)]
pub(crate) enum Listed<'a> {
    /// A list for each of the caller's queries.
    Own(&'a RowLists),
    /// One for all.
    Shared(&'a [u32]),
    /// So many for each query, of which any may be `NO_ROW`, at this address of the one device that searches.
    /// Only a search of all its queries in a sole shard can have that.
    Addressed { address: u64, width: usize },
}

pub(crate) struct RowLists {
    starts: Vec<usize>,
    rows: Vec<u32>,
    longest: usize,
}

impl<'a> Listed<'a> {
    /// The length of the longest list.
    pub fn width(self) -> usize {
        match self {
            Self::Own(lists) => lists.longest,
            Self::Shared(rows) => rows.len(),
            Self::Addressed { width, .. } => width,
        }
    }

    /// Those of the query with this index of the caller's.
    #[inline]
    pub fn of(self, query: usize) -> &'a [u32] {
        match self {
            Self::Own(RowLists { starts, rows, .. }) => &rows[starts[query]..starts[query + 1]],
            Self::Shared(rows) => rows,
            Self::Addressed { .. } => unreachable!("the host has no hand in such a search"),
        }
    }
}

/// A hash table of one list's rows, which finds their repeats sooner than sorting them would.
#[derive(Default)]
struct Seen(Vec<u32>);

impl Seen {
    fn drop_repeats(&mut self, rows: &mut Vec<u32>) -> Result<()> {
        let (Self(slots), count) = (self, (8 * rows.len()).next_power_of_two().clamp(2, 1 << 31));
        slots.clear();
        reserve(slots, count).map_err(no_room)?;
        slots.resize(count, NO_ROW);
        rows.retain(|&row| {
            let mut slot = (row.wrapping_mul(0x9e37_79b1) >> (32 - count.ilog2())) as usize;
            while slots[slot] != NO_ROW && slots[slot] != row {
                slot = (slot + 1) & (count - 1);
            }
            std::mem::replace(&mut slots[slot], row) == NO_ROW
        });
        Ok(())
    }
}

fn no_room(_: Error) -> Error {
    Error::out_of_memory("the host has no room for the candidates")
}

impl RowLists {
    /// `fill` lists a query's rows, at most `width` of them, in any order and with any repeats. The error is that of
    /// the first query that has one.
    pub fn new(
        (queries, width): (usize, usize),
        fill: impl Fn(usize, &mut Vec<u32>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let shares = parallel::map(parallel::split(queries, width, ENTRIES_PER_THREAD), |share| {
            let (mut lengths, mut rows, mut own) = (Vec::new(), Vec::new(), Vec::new());
            reserve(&mut lengths, share.len()).and(reserve(&mut own, width)).map_err(no_room)?;
            let mut seen = Seen::default();
            for query in share {
                own.clear();
                fill(query, &mut own)?;
                seen.drop_repeats(&mut own)?;
                reserve(&mut rows, own.len()).map_err(no_room)?;
                rows.extend_from_slice(&own);
                lengths.push(own.len());
            }
            Result::Ok((lengths, rows))
        });
        let mut all = Self { starts: vec![0], rows: Vec::new(), longest: 0 };
        reserve(&mut all.starts, queries).map_err(no_room)?;
        for share in shares {
            let (lengths, rows) = share?;
            for length in lengths {
                all.starts.push(all.starts[all.starts.len() - 1] + length);
                all.longest = all.longest.max(length);
            }
            if all.rows.is_empty() {
                all.rows = rows;
            } else {
                reserve(&mut all.rows, rows.len()).map_err(no_room)?;
                all.rows.extend(rows);
            }
        }
        Ok(all)
    }

    pub fn are_empty(&self) -> bool {
        self.rows.is_empty()
    }
}
