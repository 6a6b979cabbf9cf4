//! Answers from a screen's candidates, on the device.

use super::contract::ResultSlots;
use crate::compute::{Grid, Groups, Run, Source};
use crate::host::Outcome;
use crate::kernels::{FinishCandidates, MeasureAhead, Totals, finish_source};
use crate::model::{ElementType, Hook, Limits, Metric, Result, Space};
use crate::plan::groups_ahead;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// In shorter rows, a second estimate costs as much as f64 does.
const LEAST_REFINED_COLUMNS: usize = 64;

/// In shorter rows, more work-groups at once do better than more loads ahead.
const LEAST_LONG_COLUMNS: usize = 128;

/// What puts together the source of a program that measures.
type Assembly = fn(&Limits, Metric, [ElementType; 2], bool, Option<&Hook>) -> Source;

pub(super) fn f64_source(limits: &Limits, on: &ShardSearch<'_>, assemble: Assembly) -> Source {
    let (Space { metric, columns }, hook) = (on.search.space, on.search.post_hook);
    let elements = [on.points().element(), on.queries.element];
    for_columns(assemble(limits, metric, elements, on.search.wraps(), hook), limits, columns)
}

/// Fits a program that measures to rows of this length.
pub(crate) fn for_columns(source: Source, limits: &Limits, columns: usize) -> Source {
    // A processor has no use for the registers that further programs save.
    if limits.is_cpu() {
        return source;
    }
    let source = source.define("ALIGNED", u8::from(columns.is_multiple_of(4)));
    source.define("SHORT_ROWS", u8::from(columns < LEAST_LONG_COLUMNS))
}

pub(super) fn finish_candidates(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    Screened { chunk, plan, scratch, .. }: Screened<'_>,
    results: ResultSlots<'_>,
) -> Result<Outcome> {
    let (count, columns) = (chunk.rows.len(), on.search.space.columns);
    let groups_ahead = groups_ahead(run.limits(), count, plan.first_wave, columns);
    let kernel = FinishCandidates {
        points: &on.points().buffer,
        queries: on.queries.buffer,
        search: scratch.search,
        list: scratch.list,
        stretches: scratch.stretches,
        gauges: scratch.query_gauges,
        shortlists: scratch.found,
        entry_space: scratch.entries,
        indices: results.indices,
        distances: results.distances,
        unsettled: scratch.unsettled,
        totals: scratch.totals,
        radii: scratch.radii,
        chunk_rows: chunk.list,
        chunk_start: chunk.start,
        columns,
        dimensions: on.search.space.dimensions(),
        k: on.search.k,
        entry_room: plan.entry_room,
        least_refined: if columns >= LEAST_REFINED_COLUMNS { 4 } else { u32::MAX },
        is_measured_ahead: groups_ahead > 0,
        radius: on.search.radius,
    };
    let program = run.program(&f64_source(run.limits(), on, finish_source))?;
    if groups_ahead > 0 {
        let many = Groups { count: usize::MAX, entries: plan.first_wave.div_ceil(groups_ahead) };
        let group_size = run.group_size::<MeasureAhead>(&program, many)?;
        let grid = Grid { groups: [count, groups_ahead], group_size };
        run.launch("finish", &program, grid, &kernel.ahead())?;
    }
    if plan.has_item_per_query {
        run.launch_items("finish", &program, count, &kernel.for_each(count))?;
    } else {
        run.launch_groups("finish", &program, Groups { count, entries: plan.finished }, &kernel)?;
    }

    let Totals { listed, scored, unsettled } = Totals::read(run, scratch.totals)?;
    let unsettled = run.read::<[u32; 2]>(scratch.unsettled, unsettled)?.into_iter();
    let unsettled =
        unsettled.map(|[slot, radius]| (chunk.rows[slot as usize], f32::from_bits(radius)));
    Ok(Outcome { candidates: listed, scored, unsettled: unsettled.collect() })
}
