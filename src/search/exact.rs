//! The exact route: every point in f64, for the queries that no screen settles.

use super::{Finisher, Job, Slots, size};
use crate::accelerator::Run;
use crate::plan::{ExactBatch, Work, measured_together};
use crate::runtime::{Arg, Buffer, Grid, Source};
use crate::{Result, host};

/// Pairs times dimensions that may be queued before the host waits and looks at the callback.
const PRODUCTS_PER_WAIT: usize = 1 << 29;

pub(super) fn search(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    pending: &[u32],
    finisher: &mut Finisher<'_>,
) -> Result<()> {
    if pending.is_empty() {
        return Ok(());
    }
    run.report.exact_queries += pending.len() as u64;
    run.report.rescored += pending.len() as u64 * job.shard.rows as u64;
    match finisher {
        Finisher::Device { indices, distances } => {
            on_device(run, job, pending, [indices, distances])
        }
        Finisher::Host { points, queries, rows } => {
            let pending: Vec<usize> = pending.iter().map(|&row| row as usize).collect();
            let deliver = |row, entries| rows.set(row, entries);
            host::search(*points, *queries, &pending, (job.k, job.metric), run.progress, deliver)
        }
    }
}

fn on_device(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    pending: &[u32],
    results: [&Buffer; 2],
) -> Result<()> {
    let (shard, k) = (job.shard, job.k);
    let work = Work { points: shard.rows, queries: pending.len(), columns: shard.dimensions, k };
    let plan = ExactBatch::plan(run.limits(), &work, &run.budget);
    let program = run.program(&Source::finish(run.limits(), shard.element, job.queries.element))?;
    let (offer, keep_best) = ((&*program, "offer"), (&*program, "keep_best"));
    let group_size = run.group_size(offer, 0, 0)?;
    let per_group = group_size * measured_together(run.limits());

    for rows in pending.chunks(plan.queries) {
        let [entries, counts] = plan.buffer_sizes();
        let lease = run.lease([entries, counts, counts])?;
        let [entries, counts, list] = &lease.buffers;
        let slots = Slots::new(run, rows, list)?;
        let mut finished = 0;
        for round in plan.rounds() {
            let range = [round.start, round.end].map(size);
            let buffers = [&shard.points, job.queries.buffer, entries, counts].map(Arg::from);
            let takes_root = job.metric.takes_root().into();
            let sizes = [
                shard.rows,
                shard.scatter.stride,
                shard.dimensions,
                k,
                plan.entry_room,
                takes_root,
            ];
            let grid = Grid { groups: [rows.len(), round.len().div_ceil(per_group)], group_size };
            run.launch(
                "exact",
                offer,
                grid,
                &[&buffers[..], &slots.args(), &sizes.map(size), &range].concat(),
            )?;

            let buffers = [entries, counts, results[0], results[1]].map(Arg::from);
            let sizes = [shard.rows, k, plan.entry_room].map(size);
            let args = [&buffers[..], &slots.args(), &sizes, &range].concat();
            run.launch_per_query("exact", keep_best, (rows.len(), 8 * k.max(64)), &args)?;

            let queued = round.end - finished;
            if round.end == shard.rows || queued * rows.len() * shard.dimensions > PRODUCTS_PER_WAIT
            {
                run.finish()?;
                run.progress.advance(rows.len(), queued)?;
                finished = round.end;
            }
        }
        lease.recycle();
    }
    Ok(())
}
