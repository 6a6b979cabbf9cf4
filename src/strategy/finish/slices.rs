//! Compares queries with every point in f64 for a small k. `cl/exact_slices.cl` describes the slices.

use super::candidates::f64_source;
use super::contract::ResultSlots;
use crate::compute::{Buffer, Grid, Kernel, Run, Source};
use crate::kernels::{Chunk, CompareSlices, LISTED, MergeSlices, Totals, slices_source};
use crate::model::{Limits, Result, Search};
use crate::plan::{Load, SlicePlan};
use crate::strategy::shard_search::ShardSearch;

/// The queries that a kernel has listed as unsettled, and what it takes to answer them with no wait.
#[derive(Clone, Copy)]
pub(crate) struct Unsettled<'a> {
    pub list: &'a Buffer,
    pub totals: &'a Buffer,
    pub search: &'a Buffer,
    /// The most that are answered so, and room for its `best_bytes`.
    pub plan: SlicePlan,
    pub slice_bests: &'a Buffer,
}

impl Unsettled<'_> {
    pub fn source(limits: &Limits, on: &ShardSearch<'_>) -> Source {
        f64_source(limits, on, slices_source)
    }

    /// For so many that are expected, and the most. The search's k is small.
    pub fn plan(run: &Run<'_>, on: &ShardSearch<'_>, counts: (usize, usize)) -> SlicePlan {
        let load = Load { k: on.search.k, ..on.load(1) };
        SlicePlan::for_unsettled(run.limits(), &load, &run.budget, counts).expect("k is small")
    }

    /// Queues the kernels that answer them all, unless they turn out to be too many.
    pub fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        results: ResultSlots<'_>,
    ) -> Result<()> {
        let Self { list, totals, search, plan, slice_bests } = *self;
        if plan.queries == 0 {
            return Ok(());
        }
        let compare = CompareSlices {
            totals,
            is_unsettled: true,
            ..kernel(on, results, [search, slice_bests, list], LISTED, (plan, plan.queries))
        };
        launch(run, on, plan, compare)
    }

    /// Those of so many that `answer` has not answered. The report counts the others.
    pub fn left(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        totals: &Totals,
    ) -> Result<Vec<u32>> {
        run.report.rescored += totals.scored;
        if totals.unsettled > self.plan.queries {
            return run.read(self.list, totals.unsettled);
        }
        let count = totals.unsettled as u64;
        run.report.stepped_down += count;
        run.report.exact_queries += count;
        run.report.rescored += count * (on.pairs / on.queries.count as u64);
        Ok(Vec::new())
    }
}

pub(super) fn compare_in_slices(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    rows: &[u32],
    plan: SlicePlan,
    results: ResultSlots<'_>,
) -> Result<()> {
    for rows in rows.chunks(plan.queries) {
        let sizes = [plan.best_bytes(on.search.k), plan.queries * 4, on.encoded_bytes()];
        let lease = run.lease(sizes)?;
        let [slice_bests, list, search] = &lease.buffers;
        let search = run.table(&on.encoded, search)?;
        let Chunk { list, start, .. } = Chunk::new(run, rows, list)?;
        let compare = kernel(on, results, [search, slice_bests, list], start, (plan, rows.len()));
        launch(run, on, plan, compare)?;
        run.wait_and_recycle(lease)?;
        on.search.progress.advance(rows.len(), on.points().count())?;
    }
    Ok(())
}

fn kernel<'a>(
    on: &ShardSearch<'a>,
    ResultSlots { indices, distances }: ResultSlots<'a>,
    [search, slice_bests, chunk_rows]: [&'a Buffer; 3],
    chunk_start: u32,
    (plan, query_count): (SlicePlan, usize),
) -> CompareSlices<'a> {
    let Search { k, radius, space, .. } = on.search;
    CompareSlices {
        points: &on.points().buffer,
        queries: on.queries.buffer,
        search,
        slice_bests,
        indices,
        distances,
        // Any buffer stands in for one that is not read.
        totals: search,
        chunk_rows,
        chunk_start,
        is_unsettled: false,
        query_count,
        block_size: plan.block,
        columns: space.columns,
        k,
        radius,
    }
}

fn launch(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    plan: SlicePlan,
    compare: CompareSlices<'_>,
) -> Result<()> {
    let program = &run.program(&Unsettled::source(run.limits(), on))?;
    let allowed =
        program.group_limit(CompareSlices::NAME)?.min(program.group_limit(MergeSlices::NAME)?);
    let (group_size, slices) = (plan.group_size.min(allowed), plan.slices);
    let groups = [compare.query_count.div_ceil(plan.block).min(plan.most_groups), slices];
    run.launch(on.stage_of_all_pairs(), program, Grid { groups, group_size }, &compare)?;
    if slices == 1 {
        return Ok(());
    }
    let CompareSlices { search, slice_bests, indices, distances, totals, chunk_rows, .. } = compare;
    let CompareSlices { chunk_start, is_unsettled, query_count, k, radius, .. } = compare;
    let merge = MergeSlices {
        search,
        slice_bests,
        indices,
        distances,
        totals,
        chunk_rows,
        chunk_start,
        is_unsettled,
        query_count,
        slices,
        round_length: group_size,
        k,
        radius,
    };
    let groups = [query_count.min(plan.most_groups.saturating_mul(slices)), 1];
    run.launch("merge", program, Grid { groups, group_size }, &merge)
}
