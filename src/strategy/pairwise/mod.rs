//! The `pairwise` strategy: a table of every pair's distance, and then the best of each row.

mod probe;

use crate::compute::{Grid, Run};
use crate::index::Structure;
use crate::kernels::{MeasureTiles, PickNearest, pairwise_source};
use crate::model::{Finisher, Limits, Pending, Result, Search, Space, Strategy};
use crate::plan::{Budget, PairwisePlan, Summing};
use crate::strategy::finish::contract::{Finish, ResultSlots};
use crate::strategy::method::{Estimating, Method};
use crate::strategy::query_blocks::QueryBlocks;
use crate::strategy::shard_search::ShardSearch;
use crate::system::parallel;

pub(crate) struct Pairwise;

impl Method for Pairwise {
    fn strategy(&self) -> Strategy {
        Strategy::Pairwise
    }

    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure> {
        let has_f64 = Finisher::of(limits) == Finisher::Device;
        (has_f64 && !space.is_on_bits() && PairwisePlan::runs_on(limits)).then_some(Structure::None)
    }

    fn seconds(&self, Estimating { limits, load, budget, .. }: &Estimating<'_>, _: f64) -> f64 {
        // A processor gains nothing from local memory, and pays dearly for the barriers.
        let plan = (!limits.is_cpu()).then(|| PairwisePlan::new(limits, load, budget));
        plan.flatten().map_or(f64::INFINITY, |plan| plan.seconds)
    }

    fn can_follow(&self) -> bool {
        false
    }

    fn runs_unsteered(&self) -> bool {
        true
    }

    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending> {
        let (load, limits, points) = (on.load(on.queries.count), run.limits(), on.points());
        // The list of blocks is no longer than a block for each query would make it.
        let listed_bytes = if on.query_starts.len() > 2 { 16 * load.queries } else { 0 };
        let work_bytes = run.budget.work_bytes.saturating_sub(on.encoded_bytes() + listed_bytes);
        let plan = PairwisePlan::new(limits, &load, &Budget { work_bytes, ..run.budget });
        let (Some(plan), Some(ResultSlots { indices, distances })) = (plan, finish.results())
        else {
            return Ok(pending);
        };
        let Search { k, radius, space, .. } = on.search;
        let (tile, pitch) = (plan.tile, load.most_points);
        // A captured search also meets rows that are not finite.
        let excludes = on.search.has_filters()
            || on.search.skips_self
            || radius < f64::INFINITY
            || !run.budget.may_read;
        let is_ranked_in_tiles = plan.ranks_in_tiles && !excludes;
        let elements = [points.element(), on.queries.element];
        let source = pairwise_source(limits, space.metric, elements, tile.summing);
        if tile.summing == Summing::ByMatrices
            && !probe::passes_probe(run, &source, space.metric, elements)?
        {
            return Ok(pending);
        }
        let (program, blocks) = (run.program(&source)?, QueryBlocks::new(on, tile.queries));

        for range in parallel::ranges(blocks.count, plan.blocks_per_launch) {
            let rows = blocks.rows(&range);
            let pairs = load.queries.min(plan.blocks_per_launch * tile.queries) * pitch;
            let lease = run.lease([pairs * 8, pairs * 4, size_of_val(&blocks.words[..])])?;
            let [measured, lists, search] = &lease.buffers;
            let search = run.table(&blocks.words, search)?;
            let measure = MeasureTiles {
                points: &points.buffer,
                queries: on.queries.buffer,
                search,
                measured,
                indices,
                distances,
                blocks_at: blocks.listed_at,
                first_block: range.start,
                first_query: rows.start,
                query_count: load.queries,
                pitch,
                columns: space.columns,
                tile_queries: tile.queries,
                tile_points: tile.points,
                is_graph: load.is_graph && tile.is_square(),
                ranked: if is_ranked_in_tiles { k } else { 0 },
            };
            let groups = [range.len(), pitch.div_ceil(tile.points)];
            let grid = Grid { groups, group_size: tile.summing.group_size(limits) };
            measure.launch(run, &program, grid, tile.size)?;
            if !is_ranked_in_tiles {
                let pick = PickNearest {
                    search,
                    measured,
                    lists,
                    indices,
                    distances,
                    first_query: rows.start,
                    pitch,
                    k,
                    buckets: plan.buckets,
                    excludes,
                    radius,
                };
                let grid = Grid { groups: [rows.len(), 1], group_size: plan.picking_items };
                run.launch("pick", &program, grid, &pick)?;
            }
            run.wait_and_recycle(lease)?;
            on.search.progress.advance(rows.len(), points.count())?;
        }
        run.report.rescored += on.pairs;
        run.report.exact_queries += load.queries as u64;
        Ok(Pending::Listed(Vec::new()))
    }
}
