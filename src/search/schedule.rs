//! Shares a search out. Each lane is a thread on one device, and takes the next chunk of queries
//! when it has finished the last, so a faster device takes more.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{DeviceReplica, Replica};
use crate::parallel::{self, lock};
use crate::plan::Budget;
use crate::progress::Progress;
use crate::ranking::Rows;
use crate::{Device, ErrorKind, Metric, Points, Report, Result, Strategy, host};

/// How often a search that runs out of memory tries again with smaller tiles.
const RETRIES: usize = 5;

/// From this many bytes in transit, a second lane pays: its transfers overlap the other's kernels.
const OVERLAP_BYTES: usize = 16 << 20;

/// How long a chunk should take when devices share a search, so that none holds up the end.
const SHARED_CHUNK_TIME: Duration = Duration::from_millis(40);

/// The queries that no lane has taken yet.
struct Waiting<'a> {
    first: usize,
    rows: Rows<'a>,
}

struct Search<'a, 'p> {
    queries: Points<'a>,
    points: usize,
    metric: Metric,
    is_shared: bool,
    progress: &'a Progress<'p>,
    waiting: Mutex<Waiting<'a>>,
}

/// Fills `rows` with the answers for `queries`, using every replica of an index of `points` points.
pub(crate) fn search_to_host(
    replicas: &[(Device, Replica)],
    (points, metric): (usize, Metric),
    queries: Points<'_>,
    progress: &Progress<'_>,
    rows: Rows<'_>,
) -> Result<Report> {
    let (k, is_shared) = (rows.k, replicas.len() > 1);
    let waiting = Mutex::new(Waiting { first: 0, rows });
    let search = Search { queries, points, metric, is_shared, progress, waiting };

    let mut lanes = Vec::new();
    for (device, replica) in replicas {
        let count = match replica {
            Replica::Device(replica) if overlaps(replica, queries, k) => 2,
            _ => 1,
        };
        lanes.extend(std::iter::repeat_n((device, replica, count), count));
    }
    let reports = parallel::map(lanes, |(device, replica, lanes)| {
        search.run_lane(device, replica, lanes, k).map_err(|error| progress.stop(error))
    });

    let mut reports = reports.into_iter().collect::<Result<Vec<_>>>()?;
    let mut report = reports.remove(0);
    reports.iter().for_each(|other| report.merge_concurrent(other));
    Ok(report)
}

fn overlaps(replica: &DeviceReplica, queries: Points<'_>, k: usize) -> bool {
    !replica.accelerator.limits().unified_memory
        && !replica.is_streamed()
        && queries.rows() * replica.transit_bytes(queries, k) >= OVERLAP_BYTES
}

/// Runs `attempt` again, with smaller tiles, while it runs out of memory.
pub(crate) fn with_retries<T>(
    replica: &DeviceReplica,
    budget: &mut Budget,
    mut attempt: impl FnMut(Budget) -> Result<T>,
) -> Result<T> {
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

impl<'a> Search<'a, '_> {
    fn take(&self, most: usize) -> Option<(Points<'a>, Rows<'a>)> {
        let mut waiting = lock(&self.waiting);
        let (first, count) = (waiting.first, most.min(waiting.rows.len()));
        waiting.first += count;
        (count > 0).then(|| {
            (self.queries.slice_rows(first..first + count), waiting.rows.take_front(count))
        })
    }

    fn run_lane(
        &self,
        device: &Device,
        replica: &Replica,
        lanes: usize,
        k: usize,
    ) -> Result<Report> {
        match replica {
            Replica::Host(source) => self.drain(
                Report::new(device.to_string(), Strategy::Exact),
                (4, 1 << 16),
                |queries, mut rows, report| {
                    let all: Vec<usize> = (0..queries.rows()).collect();
                    let deliver = |row, entries| rows.set(row, entries);
                    host::search(
                        source.points(),
                        queries,
                        &all,
                        (k, self.metric),
                        self.progress,
                        deliver,
                    )?;
                    report.exact_queries += all.len() as u64;
                    report.rescored += all.len() as u64 * self.points as u64;
                    Ok(())
                },
            ),
            Replica::Device(replica) => {
                let accelerator = &replica.accelerator;
                let mut budget = accelerator.memory.budget(accelerator.limits(), lanes);
                let transit_bytes = replica.transit_bytes(self.queries, k);
                let fitting = |budget: Budget| (budget.transit_bytes / transit_bytes).max(1);
                // Two lanes take two chunks each, so that one is computing while the other copies.
                let total = self.queries.rows().max(1);
                let chunks =
                    total.div_ceil(fitting(budget)).max(lanes * lanes).next_multiple_of(lanes);
                let most = total.div_ceil(chunks);
                // Each chunk of a streamed index costs a pass over all the points.
                let first = if replica.is_streamed() {
                    most
                } else {
                    accelerator.limits().compute_units * 4
                };

                self.drain(
                    Report::new(device.to_string(), replica.strategy),
                    (first, most),
                    |queries, mut rows, report| {
                        let done = with_retries(replica, &mut budget, |budget| {
                            let pieces =
                                parallel::ranges(queries.rows(), fitting(budget)).collect();
                            let search = |(range, rows)| {
                                replica.search_to_host(
                                    queries.slice_rows(range),
                                    self.metric,
                                    (budget, self.progress),
                                    rows,
                                )
                            };
                            rows.reborrow()
                                .split(pieces)
                                .into_iter()
                                .map(search)
                                .collect::<Result<Vec<_>>>()
                        })?;
                        done.iter().for_each(|piece| report.merge(piece));
                        Ok(())
                    },
                )
            }
        }
    }

    /// Takes chunks of up to `most` queries until none is left. In a shared search the chunks start
    /// at `first` queries and then follow the lane's speed.
    fn drain(
        &self,
        mut report: Report,
        (first, most): (usize, usize),
        mut search: impl FnMut(Points<'a>, Rows<'a>, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let mut chunk = if self.is_shared { first.min(most) } else { most };
        while let Some((queries, rows)) = self.take(chunk) {
            let started = Instant::now();
            search(queries, rows, &mut report)?;
            if self.is_shared {
                let growth = SHARED_CHUNK_TIME.div_duration_f64(started.elapsed()).min(8.0);
                chunk = ((chunk as f64 * growth) as usize).max(first).min(most);
            }
        }
        Ok(report)
    }
}
