//! Compares queries with every point in f64, on the device. `cl/exact.cl` describes the rounds.

use super::candidates::f64_source;
use super::contract::ResultSlots;
use super::slices::compare_in_slices;
use crate::compute::{Grid, Groups, Run};
use crate::kernels::{Chunk, KeepBest, Offer, finish_source};
use crate::model::{Result, Search, Space};
use crate::plan::{Budget, ExactPlan, Load, SlicePlan, measured_together};
use crate::strategy::classes::Class;
use crate::strategy::shard_search::ShardSearch;

/// Pairs times dimensions that may be queued before the host waits and looks at the callback.
const PRODUCTS_PER_WAIT: usize = 1 << 29;

pub(super) fn compare_all(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    class: &Class<'_>,
    ResultSlots { indices, distances }: ResultSlots<'_>,
) -> Result<()> {
    let Search { k, radius, space: Space { columns, .. }, .. } = on.search;
    let (points, shape) = (on.points(), class.shape(on, columns, k));
    let pairs = class.runs.iter().map(|&(cloud, count)| (on.points_met(cloud) * count) as u64);
    run.report.rescored += pairs.sum::<u64>();

    let budget = Budget {
        work_bytes: run.budget.work_bytes.saturating_sub(on.encoded_bytes()),
        ..run.budget
    };
    let (clouds, cloud_points) = (class.runs.len(), shape.points.max(1));
    let load =
        Load { clouds, cloud_points, most_points: cloud_points, k, ..on.load(class.rows.len()) };
    if on.search.listed.is_none()
        && let Some(plan) = SlicePlan::new(run.limits(), &load, &budget)
    {
        return compare_in_slices(run, on, &class.rows, plan, ResultSlots { indices, distances });
    }

    let program = &run.program(&f64_source(run.limits(), on, finish_source))?;
    let plan = ExactPlan::plan(run.limits(), &shape, &budget);
    let offers = Groups { count: usize::MAX, entries: 16 * shape.points };
    let group_size = run.group_size::<Offer>(program, offers)?;
    let per_group = group_size * measured_together(run.limits());

    for rows in class.rows.chunks(plan.queries) {
        let [entries, counts, kths, list] = plan.buffer_sizes();
        let lease = run.lease([entries, counts, kths, list, on.encoded_bytes()])?;
        let [entry_space, counts, kths, list, search] = &lease.buffers;
        let search = run.table(&on.encoded, search)?;
        run.write(counts, &vec![0_u32; rows.len()])?;
        let Chunk { list: chunk_rows, start: chunk_start, .. } = Chunk::new(run, rows, list)?;
        let mut reported = 0;
        for round in plan.rounds() {
            let offer = Offer {
                points: &points.buffer,
                queries: on.queries.buffer,
                search,
                entry_space,
                counts,
                kths,
                chunk_rows,
                chunk_start,
                columns,
                entry_room: plan.entry_room,
                round_start: round.start,
                round_end: round.end,
                radius,
            };
            let grid = Grid { groups: [rows.len(), round.len().div_ceil(per_group)], group_size };
            run.launch(on.stage_of_all_pairs(), program, grid, &offer)?;

            let is_last_round = round.end >= shape.points;
            let keep_best = KeepBest {
                entry_space,
                counts,
                kths,
                indices,
                distances,
                chunk_rows,
                chunk_start,
                k,
                entry_room: plan.entry_room,
                is_last_round,
                radius,
            };
            let queries = Groups { count: rows.len(), entries: (8 * k.max(64)).min(shape.points) };
            run.launch_groups("exact", program, queries, &keep_best)?;

            let reached =
                if is_last_round { points.count() } else { round.end.min(points.count()) };
            if is_last_round || (reached - reported) * rows.len() * columns > PRODUCTS_PER_WAIT {
                run.wait()?;
                on.search.progress.advance(rows.len(), reached - reported)?;
                reported = reached;
            }
        }
        lease.recycle();
    }
    Ok(())
}
