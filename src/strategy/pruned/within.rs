//! A shard's tree as a source of pairs for a radius search, in launches of bounded time.

use crate::compute::{Grid, Kernel, Run};
use crate::index::{CurveSort, Tree};
use crate::kernels::{WalkWithin, party_source};
use crate::model::{Result, Role};
use crate::plan::{PartyPlan, TreePlan};
use crate::strategy::consume::Consuming;
use crate::system::parallel;

/// Returns the queries that it did not settle.
pub(super) fn consume_by_parties(
    run: &mut Run<'_>,
    consuming: &mut Consuming<'_>,
    tree: &Tree,
) -> Result<Vec<u32>> {
    let (on, limits) = (consuming.on, run.limits());
    let (points, count, columns) = (on.points(), on.queries.count, on.search.space.columns);
    let (plan, party) =
        (TreePlan::new(limits, columns, points.count()), PartyPlan::new(limits, columns));
    let (are_own, work_bytes) = (on.is_graph(), run.budget.work_bytes);
    let skips = on.search.has_filters() && plan.extent_bytes() <= work_bytes / 4;
    let extent_bytes = if skips { plan.extent_bytes() } else { 0 };
    let entry_bytes = if are_own { 0 } else { TreePlan::SORT_BYTES / 2 };
    let free = (work_bytes - extent_bytes) / 2;
    let chunk = free.checked_div(2 * entry_bytes).unwrap_or(count);
    let fitting = consuming.fitting_slots(free);
    if chunk.min(fitting) == 0 {
        return Ok((0..count as u32).collect());
    }

    let program = run.program(&party_source(limits, on.measured(), skips))?;
    let group_size = party.size.min(program.group_limit(WalkWithin::NAME)?);
    let boxed_height = TreePlan::height_of_clouds(&points.clouds.starts);
    let (mut unsettled, mut leaves) = (Vec::new(), PartyPlan::USUAL_LEAVES);
    for range in parallel::ranges(count, chunk) {
        let entries = entry_bytes * range.len();
        let [a, b, c, d, e, f, g, h, i] = consuming.sizes(range.len().min(fitting), free);
        let lease = run.lease([entries, entries, extent_bytes, a, b, c, d, e, f, g, h, i])?;
        let [entries, spare, extents, own @ ..] = &lease.buffers;
        let mut station = consuming.station(run, own)?;
        if skips {
            tree.fill_extents(run, points, station.search, (extents, 0))?;
        }
        let curve = CurveSort { points, search: station.search, entries: [entries, spare] };
        let entries = match are_own {
            true => entries,
            false => curve.sort(run, on.queries, Role::Queries, range.clone())?,
        };
        let mut done = 0;
        while done < range.len() {
            let (queries, most_steps) =
                party.launch(&run.budget, (range.len() - done).min(fitting), leaves);
            let queries = if range.start + done == 0 {
                PartyPlan::first_launch(limits, queries)
            } else {
                queries
            };
            let members = party.members(limits, queries).min(group_size);
            let taken = consuming.take(run, &mut station, queries, &|run, consumer| {
                let kernel = WalkWithin {
                    points: &points.buffer,
                    queries: on.queries.buffer,
                    frame: &points.frame,
                    entries,
                    coordinates: &tree.coordinates,
                    rows: &tree.rows,
                    boxes: &tree.boxes,
                    contents: &tree.contents,
                    extents,
                    are_own,
                    first_position: done,
                    depth: plan.depth,
                    boxed_height,
                    members,
                    // The first pass has cut the walks that are too long.
                    most_steps: if consumer.lists { u32::MAX as usize } else { most_steps },
                    consumer,
                };
                let groups = [(consumer.end - consumer.first).div_ceil(members), 1];
                run.launch("walk", &program, Grid { groups, group_size }, &kernel)
            })?;
            leaves = taken.met as f64 / queries.div_ceil(members) as f64;
            on.search.progress.advance(queries - taken.cut.len(), points.count())?;
            unsettled.extend(taken.cut);
            done += queries;
        }
        run.wait_and_recycle(lease)?;
    }
    unsettled.sort_unstable();
    Ok(unsettled)
}
