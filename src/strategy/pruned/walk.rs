//! Takes queries through a shard's tree, in launches of bounded time.

use std::ops::Range;

use crate::compute::{Buffer, Run};
use crate::index::{CurveSort, Tree};
use crate::kernels::{WalkTree, walk_source};
use crate::model::{Result, Role, parallel};
use crate::plan::{TreePlan, WalkLaunch};
use crate::strategy::finish::contract::{Finish, ResultSlots, WalkOutput};
use crate::strategy::shard_search::ShardSearch;

pub(super) struct Walk<'a> {
    on: &'a ShardSearch<'a>,
    tree: &'a Tree,
    plan: TreePlan,
    /// The matches that the kernel finds for each query.
    k: usize,
    /// Whether it writes them to scratch.
    has_spare: bool,
    /// Whether the queries are the tree's own points, which are in order already.
    are_own: bool,
    /// The points that a query looks at, guessed at first and then measured.
    pairs_per_query: f64,
}

/// The buffers of one chunk's launches.
#[derive(Clone, Copy)]
struct WalkBuffers<'a> {
    sorted: &'a Buffer,
    search: &'a Buffer,
    tallies: &'a Buffer,
    cut: &'a Buffer,
    output: ResultSlots<'a>,
    /// The query whose matches `output` starts with.
    first_row: usize,
}

impl<'a> Walk<'a> {
    pub fn new(
        run: &Run<'_>,
        on: &'a ShardSearch<'a>,
        tree: &'a Tree,
        output: WalkOutput<'_>,
    ) -> Self {
        let (points, search) = (on.points(), &on.search);
        let spare = match output {
            WalkOutput::Results(_) => 0,
            WalkOutput::Spare(count) => count,
        };
        Self {
            on,
            tree,
            plan: TreePlan::new(run.limits(), search.space.columns, points.count()),
            k: search.k + spare,
            has_spare: spare > 0,
            are_own: std::ptr::eq(on.queries.buffer, &*points.buffer)
                && on.query_starts == points.clouds.starts,
            // A filter can make a query look at every point.
            pairs_per_query: match search.has_filters() {
                true => points.count() as f64,
                false => TreePlan::usual_pairs(search.space.columns, search.k),
            },
        }
    }

    /// Returns the queries that it did not settle.
    pub fn all(mut self, run: &mut Run<'_>, finish: &mut dyn Finish) -> Result<Vec<u32>> {
        let (on, count) = (self.on, self.on.queries.count);
        let entry_bytes = if self.are_own { 0 } else { TreePlan::SORT_BYTES / 2 };
        let found_bytes = if self.has_spare { self.k * 4 } else { 0 };
        let cut_bytes = 4 * count.min(run.budget.work_bytes / 32);
        let fixed = [on.encoded_bytes(), (TreePlan::TALLIES + 1) * 4, cut_bytes];
        let room = run.budget.work_bytes.saturating_sub(fixed.iter().sum());
        let chunk = room.checked_div(2 * (entry_bytes + found_bytes)).unwrap_or(count);
        if chunk == 0 || self.gives_up(0.0) {
            return Ok((0..count as u32).collect());
        }

        let mut unsettled = Vec::new();
        for range in parallel::ranges(count, chunk) {
            let [entries, found] = [entry_bytes, found_bytes].map(|each| each * range.len());
            let lease =
                run.lease([fixed[0], fixed[1], fixed[2], entries, entries, found, found])?;
            let [search, tallies, cut, entries, spare, indices, distances] = &lease.buffers;
            run.write(search, &on.encoded)?;
            let curve = CurveSort { points: on.points(), search, entries: [entries, spare] };
            let sorted = match self.are_own {
                true => entries,
                false => curve.sort(run, on.queries, Role::Queries, range.clone())?,
            };
            let scratch = ResultSlots { indices, distances };
            let (output, first_row) = match finish.walk_output() {
                WalkOutput::Results(results) => (results, 0),
                WalkOutput::Spare(_) => (scratch, range.start),
            };
            let buffers = WalkBuffers { sorted, search, tallies, cut, output, first_row };
            let Some(cut_short) = self.launch(run, buffers, &range)? else {
                run.wait_and_recycle(lease)?;
                unsettled.extend(range.start as u32..count as u32);
                break;
            };
            unsettled.extend(cut_short);
            unsettled.extend(finish.walked(run, on, range, scratch)?);
            run.wait_and_recycle(lease)?;
        }
        unsettled.sort_unstable();
        unsettled.dedup();
        Ok(unsettled)
    }

    fn gives_up(&self, pairs_per_query: f64) -> bool {
        let points = self.on.points();
        let cloud_size = points.count() / points.clouds.count();
        !points.design.is_forced
            && TreePlan::is_wasteful(pairs_per_query, cloud_size, self.on.search.k)
    }

    /// Walks for a range of queries. Returns those that it cut short, or `None` if it gave up.
    fn launch(
        &mut self,
        run: &mut Run<'_>,
        buffers: WalkBuffers<'_>,
        range: &Range<usize>,
    ) -> Result<Option<Vec<u32>>> {
        let (on, tree, tallies) = (self.on, self.tree, buffers.tallies);
        let (metric, element) = (on.search.space.metric, on.queries.element);
        let program =
            run.program(&walk_source(run.limits(), &self.plan, metric, element, self.k))?;
        let (mut first, mut cut_short) = (0, Vec::new());
        while first < range.len() {
            if first > 0 && self.gives_up(self.pairs_per_query) {
                return Ok(None);
            }
            let waiting = (range.len() - first).min(buffers.cut.bytes() / 4);
            let WalkLaunch { queries: count, most_steps } =
                self.plan.launch(run.limits(), &run.budget, waiting, self.pairs_per_query);
            let kernel = WalkTree {
                queries: on.queries.buffer,
                entries: buffers.sorted,
                search: buffers.search,
                coordinates: &tree.coordinates,
                rows: &tree.rows,
                leaf_keys: &tree.leaf_keys,
                boxes: &tree.boxes,
                lowest_rows: &tree.lowest_rows,
                indices: buffers.output.indices,
                distances: buffers.output.distances,
                tallies,
                cut: buffers.cut,
                are_own: self.are_own,
                first,
                end: first + count,
                first_row: buffers.first_row,
                depth: self.plan.depth,
                k: self.k,
                most_steps,
                radius: on.search.radius,
            };
            run.write(tallies, &[0_u32; TreePlan::TALLIES + 1])?;
            run.launch_items("walk", &program, count, &kernel)?;

            let counted = run.read::<u32>(tallies, TreePlan::TALLIES + 1)?;
            cut_short.extend(run.read::<u32>(buffers.cut, counted[TreePlan::TALLIES] as usize)?);
            let leaves = counted[..TreePlan::TALLIES].iter().copied().map(u64::from);
            let pairs = leaves.sum::<u64>() * TreePlan::LEAF as u64;
            run.report.rescored += if self.has_spare { 0 } else { pairs };
            self.pairs_per_query = (pairs as f64 / count as f64).max(self.pairs_per_query / 64.0);
            on.search.progress.advance(count, on.points().count())?;
            first += count;
        }
        Ok(Some(cut_short))
    }
}
