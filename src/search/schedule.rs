//! Shares a search out. Each feeder is a thread on one device, and takes the next chunk of queries
//! when it is done with the last, so a faster device takes more.

use std::ops::{Range, RangeInclusive};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::on_host::{search_in_shards, search_on_host};
use super::shards::search_in_transit;
use crate::device::HOST_NAME;
use crate::index::{DeviceReplica, HostReplica, Replica};
use crate::model::{ErrorKind, Points, Report, Result, ResultRows, Search, Strategy};
use crate::plan::Budget;
use crate::system::{lock, parallel};

/// How often a search that runs out of memory tries again with smaller tiles.
const RETRIES: usize = 5;

/// From this many bytes in transit, a second feeder pays: its transfers overlap the other's kernels.
const OVERLAP_BYTES: usize = 16 << 20;

/// How long a chunk should take when devices share a search, so that none holds up the end.
const SHARED_CHUNK_TIME: Duration = Duration::from_millis(40);

/// The most queries that the host takes at once. It keeps a few words for each.
const HOST_CHUNK: usize = 1 << 22;

/// The queries that no feeder has taken yet.
struct Waiting<'a> {
    first: usize,
    rows: ResultRows<'a>,
}

struct Schedule<'a> {
    queries: Points<'a>,
    search: Search<'a>,
    is_shared: bool,
    waiting: Mutex<Waiting<'a>>,
}

/// Fills `rows` with the answers for `queries`, using every replica of an index.
pub(super) fn share_out(
    replicas: &[Replica],
    queries: Points<'_>,
    search: Search<'_>,
    rows: ResultRows<'_>,
) -> Result<Report> {
    let is_shared = replicas.len() > 1;
    let waiting = Mutex::new(Waiting { first: 0, rows });
    let schedule = Schedule { queries, search, is_shared, waiting };

    let (mut feeders, turns) =
        (Vec::new(), Vec::from_iter(replicas.iter().map(|_| Mutex::new(()))));
    for (replica, turns) in replicas.iter().zip(&turns) {
        let count = match replica {
            Replica::Device(replica) if overlaps(replica, queries, &search) => 2,
            _ => 1,
        };
        feeders.extend(std::iter::repeat_n((replica, count, turns), count));
    }
    let reports = parallel::map_apart(feeders, |(replica, feeders, turns)| {
        let searched = match replica {
            Replica::Host(replica) => schedule.run_host_feeder(replica),
            Replica::Device(replica) => schedule.run_device_feeder(replica, feeders, turns),
        };
        // After a failure, the other feeders find no more queries to take.
        searched.inspect_err(|_| _ = schedule.take(usize::MAX))
    });

    let mut reports = reports.into_iter().collect::<Result<Vec<_>>>()?;
    let mut report = reports.remove(0);
    reports.iter().for_each(|other| report.merge_concurrent(other));
    Ok(report)
}

fn overlaps(replica: &DeviceReplica, queries: Points<'_>, search: &Search<'_>) -> bool {
    // A host that finishes reads k points for each query, which the device's work can hide too.
    let finished = if replica.originals.is_some() {
        search.k.min(replica.shard_rows()) * queries.row_bytes()
    } else {
        0
    };
    !replica.accelerator.limits().unified_memory
        && !replica.is_streamed()
        && queries.rows() * (replica.transit_bytes(queries, search) + finished) >= OVERLAP_BYTES
}

/// Runs `attempt` again, with smaller tiles, while it runs out of memory.
pub(super) fn with_retries<T>(
    replica: &DeviceReplica,
    (search, budget): (Search<'_>, &mut Budget),
    mut attempt: impl FnMut(Search<'_>, Budget) -> Result<T>,
) -> Result<T> {
    let mut attempt = |budget| search.tentatively(|search| attempt(search, budget));
    let first_error = match attempt(*budget) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => error,
        result => return result,
    };
    for _ in 0..RETRIES {
        log::info!("trying again with smaller tiles: {first_error}");
        replica.accelerator.release_idle();
        *budget = budget.reduced();
        match attempt(*budget) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
            result => return result,
        }
    }
    Err(first_error)
}

impl<'a> Schedule<'a> {
    /// The next queries, as the first one's row and the rows for their results.
    fn take(&self, most: usize) -> Option<(usize, ResultRows<'a>)> {
        let mut waiting = lock(&self.waiting);
        let (first, count) = (waiting.first, most.min(waiting.rows.len()));
        waiting.first += count;
        (count > 0).then(|| (first, waiting.rows.take_front(count)))
    }

    fn chunk(&self, first: usize, count: usize) -> (Points<'a>, Search<'a>) {
        (self.queries.slice_rows(first..first + count), self.search.starting_at(first))
    }

    fn run_host_feeder(&self, replica: &HostReplica) -> Result<Report> {
        let report = Report::new(HOST_NAME.into(), replica.shard.forced.unwrap_or(Strategy::Exact));
        self.drain(report, 4..=HOST_CHUNK, |first, rows, report| {
            let (queries, search) = self.chunk(first, rows.len());
            search_on_host(replica, queries, search, rows, report)
        })
    }

    fn run_device_feeder(
        &self,
        replica: &DeviceReplica,
        feeders: usize,
        turns: &Mutex<()>,
    ) -> Result<Report> {
        let (accelerator, limits) = (&replica.accelerator, replica.accelerator.limits());
        let mut budget = accelerator.memory.budget(limits, feeders);
        let transit_bytes = replica.transit_bytes(self.queries, &self.search);
        let fitting = |budget: Budget| (budget.transit_bytes / transit_bytes).max(1);
        // Two feeders take two chunks each, so that one is computing while the other copies.
        let total = self.queries.rows().max(1);
        let chunks =
            total.div_ceil(fitting(budget)).max(feeders * feeders).next_multiple_of(feeders);
        let most = total.div_ceil(chunks);
        // Each chunk of a streamed index costs a pass over all the points.
        let least = if replica.is_streamed() { most } else { limits.compute_units * 4 };

        let strategy = match self.search.post_hook {
            Some(_) => Strategy::Exact,
            None => replica.design.strategy,
        };
        let report = Report::new(accelerator.device.to_string(), strategy);
        self.drain(report, least..=most, |first, mut rows, report| {
            let done = with_retries(replica, (self.search, &mut budget), |search, budget| {
                let pieces = parallel::ranges(rows.len(), fitting(budget)).collect();
                let search = |(range, rows): (Range<usize>, _)| {
                    let queries = self.queries.slice_rows(first + range.start..first + range.end);
                    let search = search.starting_at(first + range.start);
                    search_in_transit(replica, queries, search, (budget, turns), rows)
                };
                rows.reborrow().split(pieces).into_iter().map(search).collect::<Result<Vec<_>>>()
            });
            let done = match done {
                Err(error) if error.has_way_around() && self.search.post_hook.is_none() => {
                    accelerator.record.warn_once(format!("searching on the host, since {error}"));
                    let (queries, search) = self.chunk(first, rows.len());
                    let row_bytes = search.space.columns * replica.design.element.bytes();
                    let (fetch, mut own) =
                        (|range| replica.points_on_host(range), Report::for_times());
                    report.stepped_down += rows.len() as u64;
                    search_in_shards(fetch, row_bytes, queries, search, rows, &mut own)?;
                    report.rescored += own.rescored;
                    report.exact_queries += own.exact_queries;
                    return Ok(());
                }
                done => done?,
            };
            report.strategy = done[0].strategy;
            done.iter().for_each(|piece| report.merge(piece));
            Ok(())
        })
    }

    /// Takes chunks of the largest size until no query is left. In a shared search the chunks start
    /// at the smallest size and then follow the feeder's speed.
    fn drain(
        &self,
        mut report: Report,
        sizes: RangeInclusive<usize>,
        mut search: impl FnMut(usize, ResultRows<'a>, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let (first, most) = sizes.into_inner();
        let mut chunk = if self.is_shared { first.min(most) } else { most };
        while let Some((row, rows)) = self.take(chunk) {
            let started = Instant::now();
            search(row, rows, &mut report)?;
            if self.is_shared {
                let growth = SHARED_CHUNK_TIME.div_duration_f64(started.elapsed()).min(8.0);
                chunk = ((chunk as f64 * growth) as usize).max(first).min(most);
            }
        }
        Ok(report)
    }
}
