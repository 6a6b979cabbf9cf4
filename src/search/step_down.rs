//! Takes queries down one shard's strategies until each has its answer.

use std::sync::atomic::Ordering::Relaxed;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Clouds, Result, Strategy, if_able, if_usable};
use crate::plan::Shape;
use crate::strategy::{
    Choice, FEW_QUERIES, Finish, Pending, ShardSearch, choices, compact_choice, fallbacks,
    method_of,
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

    let took_shortcut = take_shortcut(run, on, &mut pending, finish)?;
    let first = take_first(run, on, &mut pending, finish)?;
    run.report.strategy = took_shortcut.unwrap_or(first.method.strategy());
    run.report.stepped_down += pending.count() as u64;

    if pending.count() > FEW_QUERIES && first.method.strategy() != Strategy::Exact {
        for slower in fallbacks(first.structure, run.limits(), design.space) {
            if pending.count() > FEW_QUERIES && is_ready(run, on, slower)? {
                log::debug!(
                    "{} queries step down to {}",
                    pending.count(),
                    slower.method.strategy()
                );
                if_usable(take(run, on, slower, &mut pending, finish))?;
            }
        }
    }
    exact.answer(run, on, pending, finish).map(drop)
}

/// Gives the queries to one strategy. If a kernel of it fails, that is `Unsupported`, and all the
/// queries stay pending, since none of its answers can be trusted.
fn take(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    Choice { method, .. }: Choice,
    pending: &mut Pending,
    finish: &mut dyn Finish,
) -> Result<()> {
    let record = &run.accelerator.record;
    record.check_in_service(method.strategy())?;
    *pending = method.answer(run, on, pending.clone(), finish).map_err(|error| {
        if error.blame().is_some() { record.complain(method.strategy(), &error) } else { error }
    })?;
    Ok(())
}

/// Takes the index's own strategy or, if that fails and was not forced, the best screen that works.
fn take_first(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    pending: &mut Pending,
    finish: &mut dyn Finish,
) -> Result<Choice> {
    let design = &on.points().design;
    let own = Choice { method: method_of(design.strategy), structure: design.structure };
    let taken = take(run, on, own, pending, finish);
    if design.is_forced {
        return taken.map(|()| own);
    }
    if if_usable(taken)?.is_some() {
        return Ok(own);
    }
    for other in choices(Strategy::Auto, run.limits(), design.space, &Clouds::single(1)) {
        if other.method.strategy() != design.strategy
            && is_ready(run, on, other)?
            && if_usable(take(run, on, other, pending, finish))?.is_some()
        {
            return Ok(other);
        }
    }
    Ok(Choice { method: method_of(Strategy::Exact), structure: Structure::None })
}

/// Whether a screen works on the device, and its packed copy fits there.
fn is_ready(run: &mut Run<'_>, on: &ShardSearch<'_>, choice: Choice) -> Result<bool> {
    let Structure::Packed(packing) = choice.structure else { return Ok(false) };
    Ok(if_usable(choice.admit(run.accelerator, on.search.space))?.is_some()
        && if_able(on.shard.packed(run, packing))?.is_some())
}

/// Tries a few queries first on a more compact copy of the points, and names its strategy if so.
fn take_shortcut(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    pending: &mut Pending,
    finish: &mut dyn Finish,
) -> Result<Option<Strategy>> {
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
        && if_usable(take(run, on, compact, pending, finish))?.is_some()
    {
        let revised = |debt: u32| match pending.count() {
            0 => Some(debt.saturating_sub(1)),
            _ => Some(debt + FAILURE_COST),
        };
        let _ = record.debt.fetch_update(Relaxed, Relaxed, revised);
        return Ok(Some(compact.method.strategy()));
    }
    Ok(None)
}
