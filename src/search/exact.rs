//! The exact route: every point in f64, for the queries that no screen settles.

use super::classes::Class;
use super::{Finisher, Job, Slots, finish, size};
use crate::Result;
use crate::accelerator::Run;
use crate::host::HostSearch;
use crate::plan::{Budget, ExactBatch, measured_together};
use crate::runtime::{Arg, Buffer, Grid};

/// Pairs times dimensions that may be queued before the host waits and looks at the callback.
const PRODUCTS_PER_WAIT: usize = 1 << 29;

pub(super) fn search(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    pending: &[u32],
    finisher: &mut Finisher<'_>,
) -> Result<()> {
    run.report.exact_queries += pending.len() as u64;
    compare(run, job, pending, finisher)
}

/// [`search`], without counting the queries in the report.
pub(super) fn compare(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    pending: &[u32],
    finisher: &mut Finisher<'_>,
) -> Result<()> {
    match finisher {
        Finisher::Device { indices, distances } => Class::all(job, pending)
            .iter()
            .try_for_each(|class| on_device(run, job, class, [indices, distances])),
        Finisher::Host(originals, results) => {
            let search = HostSearch {
                points: originals.points,
                offset: job.shard.offset,
                queries: originals.queries,
                request: job.request,
                k: job.k,
                progress: run.progress,
            };
            run.report.rescored += search.run(pending, |row, entries| results.set(row, entries))?;
            Ok(())
        }
    }
}

fn on_device(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    class: &Class<'_>,
    [indices, distances]: [&Buffer; 2],
) -> Result<()> {
    let (shard, k, terms_bytes) = (job.shard, job.k, size_of_val(&job.terms[..]));
    let work = class.work(job, job.request.space.columns, k);
    let work_bytes = run.budget.work_bytes.saturating_sub(terms_bytes);
    let plan = ExactBatch::plan(run.limits(), &work, &Budget { work_bytes, ..run.budget });
    let pairs = class.runs.iter().map(|&(cloud, count)| (shard.clouds.size(cloud) * count) as u64);
    run.report.rescored += pairs.sum::<u64>();

    let program = finish::program(run, job)?;
    let (offer, keep_best) = ((&*program, "offer"), (&*program, "keep_best"));
    let stage = if job.request.post_hook.is_some() { "post hook" } else { "exact" };
    let group_size = run.group_size(offer, usize::MAX, 16 * work.points)?;
    let per_group = group_size * measured_together(run.limits());

    for rows in class.rows.chunks(plan.queries) {
        let [entries, counts, kths, list] = plan.buffer_sizes();
        let lease = run.lease([entries, counts, kths, list, terms_bytes])?;
        let [entries, counts, kths, list, terms] = &lease.buffers;
        run.write(terms, &job.terms)?;
        run.write(counts, &vec![0_u32; rows.len()])?;
        let slots = Slots::new(run, rows, list)?;
        let (state, radius) = ([entries, counts, kths].map(Arg::from), [job.radius_bits()]);
        let mut finished = 0;
        for round in plan.rounds() {
            let inputs = [&shard.points, job.queries.buffer, terms].map(Arg::from);
            let sizes = [work.columns, plan.entry_room, round.start, round.end].map(size);
            let args = [&inputs[..], &state, &slots.args(), &sizes, &radius].concat();
            let grid = Grid { groups: [rows.len(), round.len().div_ceil(per_group)], group_size };
            run.launch(stage, offer, grid, &args)?;

            let is_last = round.end >= work.points;
            let sizes = [k, plan.entry_room, is_last.into()].map(size);
            let results = [indices.into(), distances.into()];
            let args = [&state[..], &results, &slots.args(), &sizes, &radius].concat();
            let entries = (8 * k.max(64)).min(work.points);
            run.launch_per_query("exact", keep_best, (rows.len(), entries), &args)?;

            let reached = if is_last { shard.rows } else { round.end };
            if is_last || (reached - finished) * rows.len() * work.columns > PRODUCTS_PER_WAIT {
                run.finish()?;
                run.progress.advance(rows.len(), reached - finished)?;
                finished = reached;
            }
        }
        lease.recycle();
    }
    Ok(())
}
