//! Answers from a screen's candidates, on the device.

use std::sync::Arc;

use super::contract::ResultSlots;
use crate::compute::{Groups, Program, Run};
use crate::host::Outcome;
use crate::kernels::{FinishCandidates, finish_source};
use crate::model::{Error, Result};
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

pub(super) fn f64_program(run: &Run<'_>, on: &ShardSearch<'_>) -> Result<Arc<Program>> {
    let (metric, hook) = (on.search.space.metric, on.search.post_hook);
    run.program(&finish_source(
        run.limits(),
        metric,
        on.points().element(),
        on.queries.element,
        hook,
    ))
}

pub(super) fn finish_candidates(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    Screened { chunk, plan, scratch, .. }: Screened<'_>,
    results: ResultSlots<'_>,
) -> Result<Outcome> {
    let kernel = FinishCandidates {
        points: &on.points().buffer,
        queries: on.queries.buffer,
        search: scratch.search,
        list: scratch.list,
        stretches: scratch.stretches,
        scales: scratch.query_scales,
        shortlists: scratch.found,
        entry_space: scratch.entries,
        indices: results.indices,
        distances: results.distances,
        unsettled: scratch.unsettled,
        totals: scratch.totals,
        radii: scratch.radii,
        chunk_rows: chunk.list,
        chunk_start: chunk.start,
        columns: on.search.space.columns,
        dimensions: on.search.space.dimensions(),
        k: on.search.k,
        entry_room: plan.entry_room,
        radius: on.search.radius,
    };
    let queries = Groups { count: chunk.rows.len(), entries: plan.first_wave };
    run.launch_groups("finish", &*f64_program(run, on)?, queries, &kernel)?;

    let [_, scored, unsettled, contradicted] = run.read::<[u32; 4]>(scratch.totals, 1)?[0];
    if contradicted > 0 {
        return Err(Error::wrong_bound());
    }
    let unsettled = run.read::<[u32; 2]>(scratch.unsettled, unsettled as usize)?.into_iter();
    let unsettled =
        unsettled.map(|[slot, radius]| (chunk.rows[slot as usize], f32::from_bits(radius)));
    Ok(Outcome { scored: scored.into(), unsettled: unsettled.collect() })
}
