//! Takes one chunk of queries through points that are on the host.

use crate::host::{HostShard, Task};
use crate::index::{HostReplica, Rows, has_room_on_host};
use crate::model::{ErrorKind, Points, Report, Result, ResultRows, Search};
use crate::system::parallel;

/// The points that are searched at a time, when the host has no room to keep anything on them all.
const SHARD_BYTES: usize = 32 << 20;

pub(super) fn search_on_host(
    replica: &HostReplica,
    queries: Points<'_>,
    search: Search<'_>,
    mut results: ResultRows<'_>,
    report: &mut Report,
) -> Result<()> {
    let points = replica.source.points();
    let task = Task { points, offset: 0, queries, search };
    let is_small = points.rows() * points.row_bytes() <= SHARD_BYTES;
    match replica.shard.search(task, &mut results, is_small, report) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            log::info!("searching a shard at a time, since {error}");
            let all = Rows::from(replica.source.clone());
            search_in_shards(
                |range| all.slice(range),
                points.row_bytes(),
                queries,
                search,
                results,
                report,
            )
        }
        done => done,
    }
}

/// Keeps nothing: each shard's points come from `fetch`, and what is built on them is dropped again.
pub(super) fn search_in_shards<'a>(
    fetch: impl Fn(std::ops::Range<usize>) -> Result<Rows<'a>>,
    row_bytes: usize,
    queries: Points<'_>,
    search: Search<'_>,
    mut results: ResultRows<'_>,
    report: &mut Report,
) -> Result<()> {
    for range in parallel::ranges(search.point_clouds.total_rows(), SHARD_BYTES / row_bytes) {
        let (mut points, offset) = (fetch(range.clone())?, range.start);
        let points = points.move_to_host()?.points();
        let shard =
            HostShard::new(search.space, search.point_clouds, range.clone(), has_room_on_host);
        results.add_part(range, |mut part| {
            let task = Task { points, offset, queries, search: Search { k: part.k, ..search } };
            shard.search(task, &mut part, true, report)
        })?;
    }
    Ok(())
}
