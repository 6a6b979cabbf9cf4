//! The search itself, from the outside in: `schedule` shares the queries out, `replica` takes them
//! through one device's shards, and `settle` through one shard's strategies.

mod audit;
mod classes;
mod copies;
mod exact;
mod finish;
mod nominate;
mod packed;
mod placing;
mod probe;
mod replica;
mod replicas;
mod rescore;
mod schedule;
mod screen;
mod settle;
mod shard;
mod shortcut;
mod terms;
mod tree;
mod walk;

pub(crate) use probe::admit;
pub(crate) use replicas::Replicas;

use crate::accelerator::Run;
use crate::frame::Frame;
use crate::points::ElementType;
use crate::ranking::Rows;
use crate::request::Request;
use crate::runtime::{Arg, Buffer};
use crate::{Points, Result};

/// Rows that are on the device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceRows<'a> {
    pub buffer: &'a Buffer,
    pub element: ElementType,
    pub count: usize,
}

/// What is asked of one shard.
struct Job<'a> {
    shard: &'a shard::Shard,
    queries: DeviceRows<'a>,
    /// At most the shard's number of points.
    k: usize,
    request: Request<'a>,
    /// The first row of each cloud's queries, and then their number.
    query_starts: Vec<u32>,
    /// The request as `terms.cl` reads it.
    terms: Vec<u32>,
}

impl<'a> Job<'a> {
    fn new(
        shard: &'a shard::Shard,
        queries: DeviceRows<'a>,
        k: usize,
        request: Request<'a>,
    ) -> Self {
        let query_starts = request.query_starts(queries.count);
        let terms = terms::for_search(shard, &request, &query_starts);
        Self { shard, queries, k, request, query_starts, terms }
    }

    /// How many of the nearest points a scan has to cover. It cannot tell a query's own point.
    fn scanned_k(&self) -> usize {
        self.k + usize::from(self.request.skips_self)
    }

    fn radius_bits(&self) -> Arg<'static> {
        Arg::U64(self.request.radius.to_bits())
    }
}

/// Where f64 is done, and so where the results go.
enum Finisher<'a> {
    Device { indices: &'a Buffer, distances: &'a Buffer },
    Host(Originals<'a>, Rows<'a>),
}

/// The caller's values of a job's rows, where the device holds only framed ones.
#[derive(Clone, Copy)]
struct Originals<'a> {
    points: Points<'a>,
    queries: Points<'a>,
    frame: &'a Frame,
}

/// How a batch came out.
#[derive(Default)]
struct Outcome {
    rescored: u64,
    /// The queries without an answer, each with a radius to try next, in packed units.
    unsettled: Vec<(u32, f32)>,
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
    fn new(run: &mut Run<'_, '_>, rows: &'a [u32], list: &'a Buffer) -> Result<Self> {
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
pub(crate) fn size(value: usize) -> Arg<'static> {
    debug_assert!(u32::try_from(value).is_ok());
    Arg::U32(value as u32)
}

/// Stands in for a row where a query has fewer than k matches, as in `common.cl`.
const NO_ROW: u32 = u32::MAX;
