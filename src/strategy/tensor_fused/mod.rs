//! The `tensor-fused` strategy: matrix units score the caller's rows as they are read, and each query's best stay in
//! registers. It needs no packed copy of the large side, no sample and no lists of hits.

mod pass;
mod probe;
mod ring;
mod tiling;

use std::sync::Arc;

pub(crate) use pass::Pass;
use pass::{Programs, Work};

use crate::compute::{Program, Run};
use crate::index::Structure;
use crate::kernels::{DeviceRows, KeyOutcome, KeyedRows};
use crate::model::{Finisher, Limits, Norm, Pending, Result, Space, Strategy};
use crate::plan::{Experience, KeyPlan, Load, Rates};
use crate::strategy::finish::contract::{Finish, ResultSlots};
use crate::strategy::finish::slices::Unsettled;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::query_blocks::QueryBlocks;
use crate::strategy::shard_search::ShardSearch;
use crate::strategy::tensor::has_matrix_units;
use crate::system::{lock, parallel};

pub(crate) struct TensorFused;

impl Method for TensorFused {
    fn strategy(&self) -> Strategy {
        Strategy::TensorFused
    }

    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure> {
        let is_bounded = matches!(space.norm(), Norm::Euclidean | Norm::Product)
            && !space.is_on_bits()
            && space.columns <= KeyPlan::MOST_COLUMNS;
        let runs = has_matrix_units(limits) && Finisher::of(limits) == Finisher::Device;
        (is_bounded && runs).then_some(Structure::None)
    }

    fn seconds(&self, estimating: &Estimating<'_>, to_beat: f64) -> f64 {
        let Estimating { limits, load, budget, experiences, .. } = estimating;
        let rates = &Rates::of(limits);
        let least = KeyPlan::least_seconds(rates);
        match limits.instructions.is_modelled {
            true => f64::INFINITY,
            false if least >= to_beat => least,
            false => Pass::new(limits, load, budget, false).map_or(f64::INFINITY, |pass| {
                let KeyPlan { seconds, unsettled, .. } = pass.plan;
                experiences.tensor_fused.with_misses(rates, load.queries, [seconds, unsettled])
            }),
        }
    }

    fn can_follow(&self) -> bool {
        false
    }

    fn runs_unsteered(&self) -> bool {
        true
    }

    fn checks_rows(&self) -> bool {
        true
    }

    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending> {
        let (load, has_labels) = (on.load(on.queries.count), on.search.scanned_labels().is_some());
        let (Some(results), 1..) = (finish.results(), on.pairs) else { return Ok(pending) };
        let rows = KeyedRows { space: load.space, elements: [load.element, on.queries.element] };
        let needs = (load, rows.elements, has_labels, run.budget);
        let ready =
            run.accelerator.record.plan(needs, || make_ready(run, on, (rows, load), has_labels))?;
        let Some((pass, [scanning, finishing])) = ready else { return Ok(pending) };
        let programs = [&*scanning, &*finishing];
        let search =
            |run: &mut Run<'_>| answer_in_chunks(run, on, (&pass, programs), (rows, load), results);
        let (queue, meets_all_rows) = (run.queue, on.meets_all_rows());
        let left = match meets_all_rows {
            true => queue.in_place_of_check(|| search(run))?,
            false => search(run)?.0,
        };
        Ok(left.map_or(pending, Pending::Listed))
    }
}

/// The fastest pass and its programs, if there is one and it works.
fn make_ready(
    run: &Run<'_>,
    on: &ShardSearch<'_>,
    (rows, load): (KeyedRows, Load),
    has_labels: bool,
) -> Result<Option<(Pass, [Arc<Program>; 2])>> {
    // Queries of another type than the points' may be the wider ones.
    let element = rows.elements.into_iter().max_by_key(|own| own.bytes()).unwrap_or(load.element);
    let limits = run.limits();
    let Some(pass) = Pass::new(limits, &Load { element, ..load }, &run.budget, has_labels) else {
        return Ok(None);
    };
    let [scanning, finishing] = pass.sources(limits, &rows);
    let may_follow = pass.plan.most_unsettled(&Rates::of(limits), &load) > 0;
    let following = may_follow.then(|| Unsettled::source(limits, on));
    run.accelerator.build_ahead([&scanning, &finishing].into_iter().chain(&following));
    let programs = [run.program(&scanning)?, run.program(&finishing)?];
    let works = probe::passes_probe(run, (&pass, &rows), &scanning, [&programs[0], &programs[1]])?;
    Ok(works.then_some((pass, programs)))
}

/// Gives the queries that are left, or `None` if a block of them has no room. It also says whether every row is tame.
fn answer_in_chunks(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    (pass, programs): (&Pass, Programs<'_>),
    (rows, load): (KeyedRows, Load),
    results: ResultSlots<'_>,
) -> Result<(Option<Vec<u32>>, bool)> {
    let (limits, points, block) = (run.limits(), on.points(), pass.scan.block);
    let blocks = QueryBlocks::new(on, block);
    let bytes_for =
        |queries| pass.scratch_sizes(&rows, points.count(), queries).iter().sum::<usize>();
    let room = (run.budget.work_bytes / 4 * 3)
        .saturating_sub(bytes_for(0) + size_of_val(&blocks.words[..]));
    let fitting = room / (bytes_for(block) - bytes_for(0));
    if fitting == 0 {
        return Ok((None, false));
    }
    let in_time = blocks.count as f64 * run.budget.launch_time.as_secs_f64() / pass.plan.seconds;
    let chunks = blocks.count.div_ceil(fitting.min(in_time as usize).max(1));

    let (mut left, mut are_tame) = (Vec::new(), true);
    for range in parallel::ranges(blocks.count, blocks.count.div_ceil(chunks)) {
        let own_queries = blocks.rows(&range);
        let count = own_queries.len();
        let most = match run.budget.may_read {
            false => count,
            true => pass.plan.most_unsettled(&Rates::of(limits), &load).div_ceil(chunks).min(count),
        };
        let expected = (pass.plan.unsettled as usize / chunks).min(most);
        let plan = Unsettled::plan(run, on, (expected, most));
        let [a, b, c, d, e, f, g, h] = pass.scratch_sizes(&rows, points.count(), count);
        let lease = run.lease([
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            h,
            plan.best_bytes(on.search.k),
            size_of_val(&blocks.words[..]),
        ])?;
        let [scratch @ .., slice_bests, search] = lease.buffers.each_ref();
        let ([frame, list, ..], search) = (scratch, run.table(&blocks.words, search)?);
        let work = Work {
            rows,
            points: DeviceRows {
                buffer: &points.buffer,
                element: load.element,
                count: points.count(),
            },
            queries: on.queries,
            search,
            results,
            blocks_at: blocks.listed_at,
            blocks: range,
            own_queries,
            ks: [on.search.k, load.k],
            radius: on.search.radius,
            is_probe: false,
        };
        pass.launch(run, programs, &work, scratch)?;
        let unsettled = Unsettled { list, totals: frame, search, plan, slice_bests };
        unsettled.answer(run, on, results)?;
        let before = left.len();
        if run.budget.may_read {
            let KeyOutcome { totals, has_wild_rows } = KeyOutcome::read(run, frame)?;
            lock(on.experiences()).tensor_fused.add(Experience::of_misses(count, totals.unsettled));
            left.extend(unsettled.left(run, on, &totals)?);
            are_tame &= !has_wild_rows;
        }
        run.wait_and_recycle(lease)?;
        on.search.progress.advance(count - (left.len() - before), points.count())?;
    }
    left.sort_unstable();
    Ok((Some(left), are_tame))
}
