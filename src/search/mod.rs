//! The search itself, from the outside in: `schedule` shares the queries out, `replica` takes them
//! through one device's shards, and `settle` through one shard's strategies.

mod copies;
mod exact;
mod finish;
mod nominate;
mod probe;
mod replica;
mod schedule;
mod settle;
mod shard;

pub(crate) use probe::admit;
pub(crate) use replica::{DeviceReplica, Replica};
pub(crate) use schedule::{search_to_host, with_retries};

use crate::points::ElementType;
use crate::ranking::Rows;
use crate::runtime::{Arg, Buffer};
use crate::{Metric, Points};

/// Rows that are on the device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceRows<'a> {
    pub buffer: &'a Buffer,
    pub element: ElementType,
    pub count: usize,
}

/// What is asked of one shard.
#[derive(Clone, Copy)]
struct Job<'a> {
    shard: &'a shard::Shard,
    queries: DeviceRows<'a>,
    /// At most the shard's number of points.
    k: usize,
    metric: Metric,
}

/// Where f64 is done, and so where the results go.
enum Finisher<'a> {
    Device { indices: &'a Buffer, distances: &'a Buffer },
    Host { points: Points<'a>, queries: Points<'a>, rows: Rows<'a> },
}

/// The queries that one round of launches works on.
#[derive(Clone, Copy)]
struct Slots<'a> {
    /// Ascending rows of the job's queries.
    rows: &'a [u32],
    /// Holds a copy of `rows`, unless they are consecutive.
    list: &'a Buffer,
}

impl<'a> Slots<'a> {
    fn new(
        run: &crate::accelerator::Run<'_, '_>,
        rows: &'a [u32],
        list: &'a Buffer,
    ) -> crate::Result<Self> {
        let slots = Self { rows, list };
        if slots.are_listed() {
            run.write(list, rows)?;
        }
        Ok(slots)
    }

    fn are_listed(&self) -> bool {
        (self.rows[self.rows.len() - 1] - self.rows[0]) as usize >= self.rows.len()
    }

    /// `BATCH_PARAMETERS` in `common.cl`.
    fn args(&self) -> [Arg<'a>; 3] {
        let start = if self.are_listed() { 0 } else { self.rows[0] };
        [self.list.into(), Arg::U32(self.are_listed().into()), Arg::U32(start)]
    }
}

/// A size as a kernel argument. The limits on rows, dimensions and shards keep each within 32 bits.
fn size(value: usize) -> Arg<'static> {
    debug_assert!(u32::try_from(value).is_ok());
    Arg::U32(value as u32)
}

/// Stands in for a count when a query has to take a slower route, as in `common.cl`.
const UNRESOLVED: u32 = u32::MAX;
