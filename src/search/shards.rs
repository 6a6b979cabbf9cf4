//! Takes one chunk of queries through the shards of one device, and chooses who finishes.

use std::sync::Mutex;

use super::on_device::{Ending, answer_shard};
use crate::compute::{ResultBuffers, Run};
use crate::host::{Originals, Task};
use crate::index::{DeviceReplica, Shard};
use crate::kernels::DeviceRows;
use crate::model::{Listed, Points, Report, Result, ResultRows, Role, Search};
use crate::plan::{Budget, may_be_short};
use crate::strategy::{Kept, OnDevice, OnHost, Outlet, ResultSlots, ShardSearch};
use crate::system::lock;

fn is_short(replica: &DeviceReplica, queries: usize, search: &Search<'_>) -> bool {
    let met = search.listed.map_or(search.point_clouds.mean_size(), Listed::width);
    let pairs = queries as f64 * met as f64;
    may_be_short(replica.accelerator.limits(), pairs * search.space.columns as f64)
}

/// Where a search of queries that are on the device leaves its results.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    Nearest(&'a ResultBuffers),
    /// In the caller's memory there, or else in the harvest.
    Within(Option<Outlet<'a>>),
}

/// The replica must be a sole shard with at least k points.
pub(super) fn search_in_place(
    replica: &DeviceReplica,
    queries: DeviceRows<'_>,
    search: Search<'_>,
    budget: Budget,
    goal: Goal<'_>,
) -> Result<Report> {
    let answer = |run: &mut Run<'_>, shard: &Shard| {
        let (mut on, mut kept) = (ShardSearch::new(search, shard, queries), Kept::default());
        if let Goal::Within(Some(outlet)) = goal {
            on.images = outlet.images;
        }
        let on = &on;
        match goal {
            Goal::Nearest(ResultBuffers { indices, distances }) => answer_shard(
                run,
                on,
                Ending::Nearest(&mut OnDevice(ResultSlots { indices, distances })),
            ),
            Goal::Within(outlet) => {
                answer_shard(run, on, Ending::Within(None, outlet.and(Some(&mut kept))))?;
                outlet.map_or(Ok(()), |outlet| kept.export(run, on, outlet))
            }
        }
    };
    let is_short = is_short(replica, queries.count, &search);
    Ok(replica
        .accelerator
        .run_within(budget, is_short, |run| replica.for_each_shard(run, answer))?
        .1)
}

/// Sends queries to the device and brings their results back. They must fit the budget's transit.
///
/// Where the host finishes, the feeders that share `turns` take turns on the device. Side by side
/// they would end together, and leave it idle while both are on the host.
pub(super) fn search_in_transit(
    replica: &DeviceReplica,
    queries: Points<'_>,
    search: Search<'_>,
    (budget, turns): (Budget, &Mutex<()>),
    mut results: ResultRows<'_>,
) -> Result<Report> {
    let (accelerator, design, count) = (&*replica.accelerator, &replica.design, queries.rows());
    let on_host = replica.originals.as_ref().zip(design.frame.as_ref());
    let entries = if on_host.is_some() { 0 } else { count * search.k.min(replica.shard_rows()) };
    let sizes = [count * design.row_bytes(queries.element_type()), entries * 4, entries * 8];
    let lease = accelerator.transit.lease(&accelerator.context, sizes)?;
    let [buffer, indices, distances] = &lease.buffers;
    let element = design.finisher.held_element(queries.element_type());
    let sent = DeviceRows { buffer, element, count };

    let answer = |run: &mut Run<'_>, shard: &Shard, results: ResultRows<'_>| {
        let on = ShardSearch::new(Search { k: results.k, ..search }, shard, sent);
        let range = &shard.points.range;
        let originals = on_host.map(|(all_points, frame)| {
            let points = all_points.points().slice_rows(range.clone());
            Originals {
                task: Task { points, offset: range.start, queries, search: on.search },
                frame,
            }
        });
        if search.harvest.is_some() {
            return answer_shard(
                run,
                &on,
                Ending::Within(originals.as_ref().map(|own| &own.task), None),
            );
        }
        let Some(originals) = originals else {
            answer_shard(
                run,
                &on,
                Ending::Nearest(&mut OnDevice(ResultSlots { indices, distances })),
            )?;
            return accelerator.download(indices, distances, results);
        };
        let turn = Some(lock(turns));
        answer_shard(run, &on, Ending::Nearest(&mut OnHost { originals, results, turn }))
    };
    let ((), report) =
        accelerator.run_within(budget, is_short(replica, count, &search), |run| {
            run.outer_scratch = lease.bytes();
            if on_host.is_some() {
                design.upload(accelerator, queries, Role::Queries, buffer)?;
            } else {
                run.upload(queries, buffer)?;
            }
            replica.for_each_shard(run, |run, shard| {
                results.add_part(shard.points.range.clone(), |part| answer(run, shard, part))
            })
        })?;
    lease.recycle();
    Ok(report)
}
