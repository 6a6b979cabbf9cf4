//! Takes queries through the `pruned` strategy's tree.

use std::ops::Range;

use super::rescore::{Rescorer, answer_each};
use super::tree::{Sorting, Tree};
use super::{Finisher, Job, size};
use crate::accelerator::Run;
use crate::plan::TreePlan;
use crate::runtime::{Arg, Buffer, Source};
use crate::{Result, parallel};

/// How many more than k a walk in f32 finds, so that the host can prove the k best among them.
const SPARE_MATCHES: usize = 8;

struct Walk<'a> {
    job: &'a Job<'a>,
    tree: &'a Tree,
    plan: TreePlan,
    /// The matches that the kernel finds for each query.
    k: usize,
    /// Whether the queries are the tree's own points, which are in order already.
    are_own: bool,
    /// The points that a query looks at, guessed at first and then measured.
    pairs_per_query: f64,
}

/// Returns the queries that it did not settle.
pub(super) fn walk(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    tree: &Tree,
    finisher: &mut Finisher<'_>,
) -> Result<Vec<u32>> {
    let (shard, count) = (job.shard, job.queries.count);
    let is_on_host = matches!(finisher, Finisher::Host(..));
    let plan = Tree::plan(run, shard);
    let mut walk = Walk {
        job,
        tree,
        plan,
        k: if is_on_host { job.k + SPARE_MATCHES } else { job.k },
        are_own: std::ptr::eq(job.queries.buffer, &*shard.points)
            && job.query_starts == shard.clouds.starts,
        // A filter can make a query look at every point.
        pairs_per_query: if job.request.has_filters() {
            shard.rows as f64
        } else {
            TreePlan::usual_pairs(plan.dimensions, job.k)
        },
    };
    let entry_bytes = if walk.are_own { 0 } else { TreePlan::SORT_BYTES / 2 };
    let found_bytes = if is_on_host { walk.k * 4 } else { 0 };
    let fixed = [size_of_val(&job.terms[..]), TreePlan::TALLIES * 4];
    let room = run.budget.work_bytes.saturating_sub(fixed.iter().sum());
    let batch = room.checked_div(2 * (entry_bytes + found_bytes)).unwrap_or(count);
    if batch == 0 || walk.gives_up(0.0) {
        return Ok((0..count as u32).collect());
    }

    let mut unsettled = Vec::new();
    for range in parallel::ranges(count, batch) {
        let [entries, found] = [entry_bytes, found_bytes].map(|each| each * range.len());
        let lease = run.lease([fixed[0], fixed[1], entries, entries, found, found])?;
        let [terms, tallies, entries, spare, found_rows, found_sums] = &lease.buffers;
        run.write(terms, &job.terms)?;
        let sorted = if walk.are_own {
            entries
        } else {
            let sorting = Sorting { terms, entries: [entries, spare] };
            sorting.sort(run, shard, (job.queries, true), range.clone())?
        };
        let (indices, distances, first_row) = match finisher {
            Finisher::Device { indices, distances } => (*indices, *distances, 0),
            Finisher::Host(..) => (found_rows, found_sums, range.start),
        };
        if !walk.launch(run, [sorted, terms, indices, distances, tallies], &range, first_row)? {
            run.finish_with(lease)?;
            unsettled.extend(range.start as u32..count as u32);
            break;
        }

        if let Finisher::Host(originals, results) = finisher {
            let rows: Vec<u32> = (range.start as u32..range.end as u32).collect();
            let found: Vec<u32> = run.read(found_rows, rows.len() * walk.k)?;
            let sums: Vec<f32> = run.read(found_sums, rows.len() * walk.k)?;
            let lists = found.chunks(walk.k).zip(sums.chunks(walk.k)).collect();
            let answer = |rescorer: &mut Rescorer<'_>, (found, sums): (&[u32], &[f32])| {
                rescorer.answer_from_walk(found, sums[sums.len() - 1])
            };
            let outcome = answer_each(job, (*originals, results), &rows, lists, answer);
            unsettled.extend(outcome.unsettled.into_iter().map(|(row, _)| row));
        }
        run.finish_with(lease)?;
    }
    Ok(unsettled)
}

impl Walk<'_> {
    fn gives_up(&self, pairs_per_query: f64) -> bool {
        let shard = self.job.shard;
        let cloud_size = shard.rows / shard.clouds.count();
        !shard.design.is_forced && TreePlan::is_wasteful(pairs_per_query, cloud_size, self.job.k)
    }

    /// Walks for a range of queries, in launches of bounded time. Returns false if it gave up.
    fn launch(
        &mut self,
        run: &mut Run<'_, '_>,
        [sorted, terms, indices, distances, tallies]: [&Buffer; 5],
        range: &Range<usize>,
        first_row: usize,
    ) -> Result<bool> {
        let job = self.job;
        let kind = (job.request.space.metric, job.queries.element);
        let program = run.program(&Source::walk(run.limits(), &self.plan, kind, self.k))?;
        let inputs = [job.queries.buffer, sorted, terms].map(Arg::from);
        let outputs = [indices, distances, tallies].map(Arg::from);
        let mut first = 0;
        while first < range.len() {
            if first > 0 && self.gives_up(self.pairs_per_query) {
                return Ok(false);
            }
            let most =
                self.plan.queries_per_launch(run.limits(), &run.budget, self.pairs_per_query);
            let count = most.min(range.len() - first);
            let sizes =
                [self.are_own.into(), first, first + count, first_row, self.plan.depth, self.k];
            let args =
                [&inputs[..], &self.tree.args(), &outputs, &sizes.map(size), &[job.radius_bits()]];
            run.write(tallies, &[0_u32; TreePlan::TALLIES])?;
            run.launch_per_item("walk", (&program, "walk_tree"), count, &args.concat())?;

            let leaves = run.read::<u32>(tallies, TreePlan::TALLIES)?.into_iter().map(u64::from);
            let pairs = leaves.sum::<u64>() * TreePlan::LEAF as u64;
            run.report.rescored += if run.limits().fp64 { pairs } else { (count * self.k) as u64 };
            self.pairs_per_query = (pairs as f64 / count as f64).max(self.pairs_per_query / 64.0);
            run.progress.advance(count, job.shard.rows)?;
            first += count;
        }
        Ok(true)
    }
}
