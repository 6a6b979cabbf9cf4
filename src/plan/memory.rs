//! How a device's memory is divided, and whether the points stay on it or stream through.

use std::time::Duration;

use super::rates::{f32_products_per_second, launch_time};
use crate::model::{Error, Limits, Result};

const MOST_SCRATCH: u64 = 1000 << 20;
const LEAST_LIMIT: u64 = 1 << 20;

/// Allocating is cheap where the memory is the host's, and others have a use for it.
const MOST_SHARED_IDLE: u64 = 64 << 20;

/// Positions, counts and their sums then fit 32 bits with room to spare.
const MOST_SHARD_ROWS: usize = 1 << 28;

/// Small enough that the first upload, which nothing overlaps, is soon over.
const MOST_STREAMED_SHARD_BYTES: usize = 384 << 20;

/// The division of one device's memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryPlan {
    /// For indexes, uploaded queries and results that stay on the device.
    pub resident: usize,
    /// For the queries and results that calls have in transit.
    pub transit: usize,
    /// For the candidates of all calls.
    pub work: usize,
    /// How much of the resident share may wait for reuse.
    pub idle: usize,
    /// How much of each share may, once no index, upload or result is left.
    pub idle_when_vacant: usize,
    /// Whether the user set the limit. If not, a query with a huge k may pass it.
    pub is_strict: bool,
}

/// What one call may use at a time. It leaves room for others beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Budget {
    pub transit_bytes: usize,
    pub work_bytes: usize,
    pub launch_time: Duration,
    /// Whether the host may read what kernels have found. It may not while a CUDA graph is being captured.
    pub may_read: bool,
    /// Whether the caller's rows on the device are yet to be checked.
    pub owes_check: bool,
}

impl Budget {
    /// Smaller tiles, for another try after the device ran out of memory.
    pub fn reduced(self) -> Self {
        Self { transit_bytes: self.transit_bytes / 4, work_bytes: self.work_bytes / 4, ..self }
    }
}

impl MemoryPlan {
    /// `host_memory` is what the process can have, if that is known.
    pub fn new(limits: &Limits, user_limit: Option<u64>, host_memory: Option<u64>) -> Result<Self> {
        if let Some(limit) = user_limit.filter(|&limit| limit < LEAST_LIMIT) {
            return Err(Error::invalid(format!(
                "a memory limit of {limit} bytes is too small; the least is {LEAST_LIMIT} (1 MiB)"
            )));
        }
        let usable = limits.memory / 8 * 7;
        // A device that shares the host's memory leaves half of it to the points and results there.
        let shared = host_memory.filter(|_| limits.unified_memory).map(|all| all / 2);
        let limit = user_limit.or(shared).map_or(usable, |limit| limit.min(usable));
        let scratch = (limit / 3).min(MOST_SCRATCH);
        let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        Ok(Self {
            resident: size(limit - scratch),
            transit: size(scratch / 6),
            work: size(scratch - scratch / 6),
            idle: size(if limits.unified_memory { MOST_SHARED_IDLE } else { limit / 16 }),
            idle_when_vacant: size(if limits.unified_memory {
                MOST_SHARED_IDLE / 16
            } else {
                limit / 256
            }),
            is_strict: user_limit.is_some(),
        })
    }

    /// The budget of each of a call's `feeders` threads.
    pub fn budget(&self, limits: &Limits, feeders: usize) -> Budget {
        let largest = usize::try_from(limits.max_buffer).unwrap_or(usize::MAX);
        let share = |pool: usize| (pool / 8 * 7 / feeders).min(largest / 8 * 7);
        Budget {
            transit_bytes: share(self.transit),
            work_bytes: share(self.work),
            launch_time: launch_time(limits),
            may_read: true,
            owes_check: false,
        }
    }
}

/// What an index may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// Of the resident share.
    pub free_bytes: usize,
    /// The most rows in one shard.
    pub shard_rows: usize,
}

/// Where an index keeps its points, in shards of so many rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Residence {
    Resident(usize),
    /// Two shards are on the device at a time: one is searched while the next arrives.
    Streamed(usize),
}

impl Residence {
    /// Cuts rows into shards, given the buffers that a shard of so many rows takes.
    pub fn plan(
        limits: &Limits,
        rows: usize,
        dimensions: usize,
        Room { free_bytes: free, shard_rows: mut most }: Room,
        buffer_sizes: impl Fn(usize) -> Vec<usize>,
    ) -> Result<Self> {
        // What a search may add also fits a buffer: an f32 copy, and a query's entries when k is n.
        let widest_row = (4 * dimensions.next_multiple_of(16)) as u64;
        let by_buffer = (limits.max_buffer / widest_row).min(MOST_SHARD_ROWS as u64) as usize;
        most = most.min(if by_buffer > 512 { by_buffer - 256 } else { by_buffer });
        if !limits.is_cpu() {
            // Even a single block of queries passes over a shard within the launch time.
            let products = launch_time(limits).as_secs_f64() * f32_products_per_second(limits);
            most = most.min(((products / 128.0) as usize / dimensions).max(1024));
        }
        let fits = |rows| buffer_sizes(rows).iter().all(|&size| size as u64 <= limits.max_buffer);
        most = largest_that(most.min(rows), fits);

        let even = |most: usize| rows.div_ceil(rows.div_ceil(most));
        let bytes = |rows: usize| buffer_sizes(rows).iter().sum::<usize>();
        if most > 0 && rows.div_ceil(most).saturating_mul(bytes(even(most))) <= free {
            return Ok(Self::Resident(even(most)));
        }

        // The two slots leave half for another index, such as the one that a pre hook builds.
        let room = (free / 4).min(MOST_STREAMED_SHARD_BYTES).max(bytes(1)).min(free / 2);
        match largest_that(most, |rows| bytes(rows) <= room) {
            0 => Err(Error::out_of_memory(format!(
                "streaming points of {dimensions} dimensions takes {} bytes of device memory beside \
                 the scratch, and {free} are free; raise the memory limit or drop an index",
                2 * bytes(1)
            ))),
            rows => Ok(Self::Streamed(even(rows))),
        }
    }
}

/// The largest count up to `most` that fits, or 0. Whatever is smaller than one that fits also does.
fn largest_that(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high, mut tried) = (0, most, most);
    while low < high {
        (low, high) = if fits(tried) { (tried, high) } else { (low, tried - 1) };
        tried = (low + high).div_ceil(2);
    }
    low
}
