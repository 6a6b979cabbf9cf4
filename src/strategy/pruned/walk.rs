//! Takes queries through a shard's tree, in launches of bounded time.

use super::launch::{Launch, Launcher, TALLY_WORDS};
use super::lists::Start;
use crate::compute::Run;
use crate::index::{CurveSort, Tree};
use crate::model::{Result, Role};
use crate::plan::{TreePlan, WalkLaunch, WalkPlan};
use crate::strategy::finish::contract::Finish;
use crate::strategy::shard_search::ShardSearch;
use crate::system::parallel;

/// Launches that take more scratch than this are no faster.
const MOST_LAUNCH_BYTES: usize = 128 << 20;

/// Second walks are rare, so their scratch is only sure to hold this share of a launch's queries.
const FIRST_WALKS_PER_SECOND: usize = 16;

/// Where a launch costs little, so many queries first show whether the tree prunes at all.
const TRIAL_QUERIES: usize = 128;

pub(super) struct Walk<'a> {
    on: &'a ShardSearch<'a>,
    tree: &'a Tree,
    plan: TreePlan,
    first: WalkPlan,
    second: WalkPlan,
    /// The points that a query looks at, guessed at first and then measured.
    pairs_per_query: f64,
}

impl<'a> Walk<'a> {
    pub fn new(run: &Run<'_>, on: &'a ShardSearch<'a>, tree: &'a Tree) -> Self {
        let (points, search) = (on.points(), &on.search);
        Self {
            on,
            tree,
            plan: TreePlan::new(run.limits(), search.space.columns, points.count()),
            first: WalkPlan::first(run.limits(), search.k, on.queries.count),
            second: WalkPlan::second(run.limits(), search.k),
            // A filter can make a query look at every point.
            pairs_per_query: match search.has_filters() {
                true => points.count() as f64,
                false => TreePlan::usual_pairs(search.space.columns, search.k),
            },
        }
    }

    /// Returns the queries that it did not settle.
    pub fn all(mut self, run: &mut Run<'_>, finish: &mut dyn Finish) -> Result<Vec<u32>> {
        let (on, count, points) = (self.on, self.on.queries.count, self.on.points());
        let are_own = on.is_graph();
        let (extents_at, extent_bytes) = (on.encoded.len() + TALLY_WORDS, self.plan.extent_bytes());
        let skips =
            on.search.has_filters() && 4 * extents_at + extent_bytes <= run.budget.work_bytes / 2;
        let search_bytes = 4 * extents_at + if skips { extent_bytes } else { 0 };
        let free = run.budget.work_bytes.saturating_sub(search_bytes);
        let sizes = self.launch_sizes((free / 2).min(MOST_LAUNCH_BYTES));
        let entry_bytes = if are_own { 0 } else { TreePlan::SORT_BYTES / 2 };
        let room = free.checked_sub(sizes.iter().sum());
        let chunk = room.map_or(0, |room| room.checked_div(2 * entry_bytes).unwrap_or(count));
        if chunk == 0 || self.gives_up(0.0) {
            return Ok((0..count as u32).collect());
        }

        let mut unsettled = Vec::new();
        for range in parallel::ranges(count, chunk) {
            let ([cut, retries, lists, keys, rows], entries) = (sizes, entry_bytes * range.len());
            let lease =
                run.lease([search_bytes, entries, entries, cut, retries, lists, keys, rows])?;
            let [search, entries, spare, cut, retries, lists, keys, rows] = &lease.buffers;
            run.write(search, &[&on.encoded[..], &[0; TALLY_WORDS]].concat())?;
            if skips {
                self.tree.fill_extents(run, points, search, (search, extents_at))?;
            }
            let curve = CurveSort { points, search, entries: [entries, spare] };
            let sorted = match are_own {
                true => entries,
                false => curve.sort(run, on.queries, Role::Queries, range.clone())?,
            };
            let (tree, plan, scratch) = (self.tree, self.plan, [lists, keys, rows]);
            let mut launcher = Launcher {
                on,
                tree,
                plan,
                are_own,
                skips,
                sorted,
                search,
                cut,
                retries,
                scratch,
                has_tallied: false,
            };
            let left = self.chunk(run, &mut launcher, range.len(), finish)?;
            run.wait_and_recycle(lease)?;
            let Some(left) = left else {
                unsettled.extend(range.start as u32..count as u32);
                break;
            };
            unsettled.extend(left);
        }
        unsettled.sort_unstable();
        Ok(unsettled)
    }

    /// The sizes of the cut queries, the retries and the walks' own scratch, for as many queries as
    /// fit in so many bytes, and at least for one.
    fn launch_sizes(&self, bytes: usize) -> [usize; 5] {
        let [first, second] = [self.first, self.second].map(|walk| walk.scratch_bytes());
        let each = |at: usize| first[at].max(second[at].div_ceil(FIRST_WALKS_PER_SECOND));
        let per_query = 4 + size_of::<Start>() + each(0) + each(1) + each(2);
        let queries = (bytes / per_query).min(self.on.queries.count).max(1);
        let scratch = |at: usize| (queries * each(at)).max(second[at]);
        [queries * 4, queries * size_of::<Start>(), scratch(0), scratch(1), scratch(2)]
    }

    fn gives_up(&self, pairs_per_query: f64) -> bool {
        let points = self.on.points();
        let cloud_size = points.count() / points.clouds.count();
        !points.design.is_forced
            && TreePlan::is_wasteful(pairs_per_query, cloud_size, self.on.search.k)
    }

    /// Walks for a chunk of queries. Returns those that it did not settle, or `None` if it gave up.
    fn chunk(
        &mut self,
        run: &mut Run<'_>,
        launcher: &mut Launcher<'_>,
        count: usize,
        finish: &mut dyn Finish,
    ) -> Result<Option<Vec<u32>>> {
        let (mut done, mut unsettled) = (0, Vec::new());
        while done < count {
            if done > 0 && self.gives_up(self.pairs_per_query) {
                return Ok(None);
            }
            let launch = self.next_launch(run, launcher, false, done, count);
            let (walked, queries) = (launcher.walk(run, &launch, finish)?, launch.slots.len());
            unsettled.extend(walked.unsettled);
            self.pairs_per_query =
                (walked.pairs as f64 / queries as f64).max(self.pairs_per_query / 64.0);

            let mut retried = 0;
            while retried < walked.retried {
                let again = self.next_launch(run, launcher, true, retried, walked.retried);
                unsettled.extend(launcher.walk(run, &again, finish)?.unsettled);
                retried = again.slots.end;
            }
            self.on.search.progress.advance(queries, self.on.points().count())?;
            done += queries;
        }
        Ok(Some(unsettled))
    }

    /// The launch for the slots from `done` on, of `count`.
    fn next_launch(
        &self,
        run: &Run<'_>,
        launcher: &Launcher<'_>,
        are_retried: bool,
        done: usize,
        count: usize,
    ) -> Launch {
        let walk = if are_retried { self.second } else { self.first };
        let is_trial =
            done == 0 && !are_retried && count > 8 * TRIAL_QUERIES && run.limits().is_cpu();
        let waiting =
            if is_trial { TRIAL_QUERIES } else { count - done }.min(launcher.room_for(&walk));
        let WalkLaunch { queries, most_steps } =
            self.plan.launch(run.limits(), &run.budget, waiting, self.pairs_per_query);
        Launch { walk, are_retried, slots: done..done + queries, most_steps }
    }
}
