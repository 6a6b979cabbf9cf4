//! Takes queries down one shard's strategies until each has its answer.

use std::sync::atomic::Ordering::Relaxed;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Result, Strategy, if_usable, unless_full};
use crate::plan::Shape;
use crate::strategy::{
    Choice, FEW_QUERIES, Finish, Method, Pending, ShardSearch, compact_choice, fallbacks, method_of,
};

/// What a search that the shortcut fails to settle adds to its debt. One that it settles pays 1.
const FAILURE_COST: u32 = 4;
const MOST_DEBT: u32 = 3 * FAILURE_COST;

pub(super) fn answer_shard(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    finish: &mut dyn Finish,
) -> Result<()> {
    let (design, exact) = (&on.points().design, method_of(Strategy::Exact));
    let mut pending = Pending::All(on.queries.count);
    // Nothing bounds what a post hook returns.
    if on.search.post_hook.is_some() || design.strategy == Strategy::Exact {
        return exact.answer(run, on, pending, finish).map(drop);
    }

    run.report.strategy = design.strategy;
    if let Some(compact) = shortcut(run, on)? {
        pending = compact.answer(run, on, pending, finish)?;
        let revised = |debt: u32| match pending.count() {
            0 => Some(debt.saturating_sub(1)),
            _ => Some(debt + FAILURE_COST),
        };
        let _ = on.shard.shortcut().debt.fetch_update(Relaxed, Relaxed, revised);
        run.report.strategy = compact.strategy();
    }
    pending = method_of(design.strategy).answer(run, on, pending, finish)?;
    run.report.stepped_down += pending.count() as u64;

    if pending.count() > FEW_QUERIES {
        for slower in fallbacks(design.structure, run.limits(), design.space) {
            if pending.count() > FEW_QUERIES && is_ready(run, on, slower)? {
                log::debug!(
                    "{} queries step down to {}",
                    pending.count(),
                    slower.method.strategy()
                );
                pending = slower.method.answer(run, on, pending, finish)?;
            }
        }
    }
    exact.answer(run, on, pending, finish).map(drop)
}

/// Whether a screen works on the device, and its packed copy fits there.
fn is_ready(run: &mut Run<'_>, on: &ShardSearch<'_>, choice: Choice) -> Result<bool> {
    let Structure::Packed(packing) = choice.structure else { return Ok(false) };
    Ok(if_usable(choice.method.admit(run.accelerator, on.search.space))?.is_some()
        && unless_full(on.shard.packed(run, packing))?.is_some())
}

/// A screen with a more compact copy of the points, to try first for a few queries.
fn shortcut(run: &mut Run<'_>, on: &ShardSearch<'_>) -> Result<Option<&'static dyn Method>> {
    let (design, record, points) = (&on.points().design, on.shard.shortcut(), on.points().count());
    let (queries, columns, k) = (on.queries.count, design.space.columns, on.search.k);
    let shape = Shape { points, fewest_points: points, queries, columns, k };
    if let Some(compact) = compact_choice(run.limits(), design.space, &shape)
        && !design.is_forced
        && on.points().clouds.count() == 1
        && record.debt.load(Relaxed) < MOST_DEBT
        // Packing does not pay for the first search alone.
        && record.chances.fetch_add(1, Relaxed) > 0
        && is_ready(run, on, compact)?
    {
        return Ok(Some(compact.method));
    }
    Ok(None)
}
