//! The `fused` strategy: one kernel screens and finishes, for clouds of few points.

use crate::compute::{Grid, Run};
use crate::index::Structure;
use crate::kernels::{SearchClouds, Totals, fused_source};
use crate::model::{Arithmetic, Finisher, Limits, Pending, Result, Space, Strategy};
use crate::plan::{Experience, FusedPlan, Rates};
use crate::strategy::finish::contract::Finish;
use crate::strategy::finish::slices::Unsettled;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::query_blocks::QueryBlocks;
use crate::strategy::shard_search::ShardSearch;
use crate::system::{lock, parallel};

pub(crate) struct Fused;

impl Method for Fused {
    fn strategy(&self) -> Strategy {
        Strategy::Fused
    }

    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure> {
        let is_bounded =
            !space.is_on_bits() && space.columns <= Arithmetic::Differences.max_dimensions();
        (is_bounded && Finisher::of(limits) == Finisher::Device).then_some(Structure::None)
    }

    fn seconds(&self, estimating: &Estimating<'_>, _to_beat: f64) -> f64 {
        let Estimating { limits, load, experiences, .. } = estimating;
        FusedPlan::new(limits, load).map_or(f64::INFINITY, |plan| {
            let rates = &Rates::of(limits);
            experiences.fused.with_misses(rates, load.queries, [plan.seconds(rates, load), 0.0])
        })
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
        let (Some(plan), Some(results)) = (FusedPlan::new(limits, &load), finish.results()) else {
            return Ok(pending);
        };
        let (metric, group_size) = (load.space.metric, plan.group_size);
        let program =
            run.program(&fused_source(limits, metric, points.element(), on.queries.element, plan))?;
        let blocks = QueryBlocks::new(on, group_size);
        let (words, block_count) = (&blocks.words, blocks.count);
        let most = plan.blocks_per_launch(&Rates::of(limits), &load, &run.budget);

        let (mut left, mut reported) = (Vec::new(), 0);
        for range in parallel::ranges(block_count, most) {
            let count = blocks.rows(&range).len();
            let most = if run.budget.may_read { 0 } else { count };
            let following = Unsettled::plan(run, on, (0, most));
            let lease = run.lease([
                count * 4,
                16,
                following.best_bytes(on.search.k),
                size_of_val(&words[..]),
            ])?;
            let [unsettled, totals, slice_bests, search] = &lease.buffers;
            let search = run.table(words, search)?;
            run.write(totals, &[0_u32; 4])?;
            let kernel = SearchClouds {
                points: &points.buffer,
                queries: on.queries.buffer,
                search,
                indices: results.indices,
                distances: results.distances,
                unsettled,
                totals,
                blocks_at: blocks.listed_at,
                first_block: range.start,
                query_count: load.queries,
                columns: load.space.columns,
                k: on.search.k,
                capacity: plan.capacity,
                radius: on.search.radius,
            };
            run.launch("fused", &program, Grid { groups: [range.len(), 1], group_size }, &kernel)?;
            let unsettled =
                Unsettled { list: unsettled, totals, search, plan: following, slice_bests };
            unsettled.answer(run, on, results)?;
            if run.budget.may_read {
                let totals = Totals::read(run, totals)?;
                lock(on.experiences()).fused.add(Experience::of_misses(count, totals.unsettled));
                left.extend(unsettled.left(run, on, &totals)?);
            }
            run.wait_and_recycle(lease)?;
            let done = (load.queries * range.end / block_count).saturating_sub(left.len());
            on.search.progress.advance(done.saturating_sub(reported), points.count())?;
            reported = reported.max(done);
        }
        left.sort_unstable();
        Ok(Pending::Listed(left))
    }
}
