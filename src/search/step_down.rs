//! Takes queries through one shard's strategies until each has its answer. At every step, the
//! strategy is the one that estimates the least time for the queries that are left.

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Arithmetic, Result, Strategy, if_able, if_usable};
use crate::plan::{Rates, packing_seconds};
use crate::strategy::{
    Choice, Estimating, FEW_QUERIES, Finish, Pending, ShardSearch, TRIAL_QUERIES, fastest, serving,
};
use crate::system::lock;

/// A packed copy has to repay its making within so many searches.
const SEARCHES_TO_REPAY: f64 = 64.0;

struct Descent<'a, 'f> {
    on: &'a ShardSearch<'a>,
    finish: &'a mut (dyn Finish + 'f),
    pending: Pending,
    /// The strategies that have had their turn, or cannot have it.
    spent: Vec<Strategy>,
    /// Whether any strategy has worked yet, and the tightest arithmetic of those that have.
    has_begun: bool,
    tightest: Option<Arithmetic>,
}

pub(super) fn answer_shard(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    finish: &mut dyn Finish,
) -> Result<()> {
    let pending = Pending::All(on.queries.count);
    let mut descent =
        Descent { on, finish, pending, spent: Vec::new(), has_begun: false, tightest: None };
    // With no queries, the report still names a strategy.
    while descent.pending.count() > 0 || !descent.has_begun {
        descent.step(run)?;
    }
    Ok(())
}

impl Descent<'_, '_> {
    fn step(&mut self, run: &mut Run<'_>) -> Result<()> {
        let (on, choice) = (self.on, self.choose(run));
        let (design, strategy) = (&on.points().design, choice.method.strategy());
        let is_last_resort = strategy == Strategy::Exact;
        let is_demanded = design.is_forced && !self.has_begun;
        if !is_last_resort && !is_demanded && !self.is_ready(run, choice)? {
            self.spent.push(strategy);
            return Ok(());
        }
        let trial = self.trial(choice);
        let taken = trial.clone().map_or_else(|| self.pending.clone(), Pending::Listed);
        let left = match self.give(run, choice, taken) {
            // None of its answers can be trusted, so all the queries stay pending.
            Err(error) if error.blame().is_some() && !is_last_resort => {
                let error = run.accelerator.record.complain(strategy, &error);
                self.spent.push(strategy);
                return if is_demanded { Err(error) } else { Ok(()) };
            }
            left => left?,
        };
        if let Some(trial) = trial {
            let (mut rows, left) = (self.pending.clone().into_rows(), left.into_rows());
            let mut settled =
                trial.iter().filter(|row| left.binary_search(row).is_err()).peekable();
            rows.retain(|row| settled.next_if_eq(&row).is_none());
            self.pending = Pending::Listed(rows);
            return Ok(());
        }

        if self.has_begun {
            log::debug!("{} queries stepped down to {strategy}", self.pending.count());
        } else {
            run.report.strategy = strategy;
            run.report.stepped_down += left.count() as u64;
        }
        self.spent.push(strategy);
        (self.pending, self.has_begun) = (left, true);
        self.tightest = self.tightest.max(choice.arithmetic());
        Ok(())
    }

    fn give(&mut self, run: &mut Run<'_>, choice: Choice, queries: Pending) -> Result<Pending> {
        run.accelerator.record.check_in_service(choice.method.strategy())?;
        choice.method.answer(run, self.on, queries, self.finish)
    }

    fn choose(&self, run: &Run<'_>) -> Choice {
        let (on, limits) = (self.on, run.limits());
        let design = &on.points().design;
        let named = |wanted| {
            serving(limits, design.space).find(|choice| choice.method.strategy() == wanted)
        };
        let is_untried = self.spent.is_empty() && matches!(self.pending, Pending::All(_));
        let chosen = match design.strategy {
            // Nothing bounds what a post hook returns.
            _ if on.search.post_hook.is_some() => None,
            forced if design.is_forced && !self.has_begun => named(forced),
            built if design.has_one_search && is_untried => named(built),
            _ => self.fastest(run),
        };
        chosen.or_else(|| named(Strategy::Exact)).expect("exact serves everything")
    }

    fn fastest(&self, run: &Run<'_>) -> Option<Choice> {
        let (on, design) = (self.on, &self.on.points().design);
        let load = on.load(self.pending.count().max(1));
        let experiences = *lock(&design.experiences);
        let estimating = Estimating { limits: run.limits(), budget: run.budget, load, experiences };
        let is_open = |choice: Choice| {
            let is_whole = matches!(self.pending, Pending::All(_)) && !self.has_begun;
            !self.spent.contains(&choice.method.strategy())
                && (is_whole || choice.method.can_follow())
                && match choice.structure {
                    Structure::Packed(_) => choice.arithmetic() > self.tightest,
                    Structure::Tree => on.shard.tree.is_some(),
                    // Whoever forces a strategy is testing the screens, so all of them get their turn.
                    Structure::None => !design.is_forced || load.queries <= FEW_QUERIES,
                }
        };
        let ideal = fastest(&estimating, |choice| is_open(choice).then_some(0.0))?;
        let missing = |choice: Choice| match choice.structure {
            Structure::Packed(packing) => {
                on.shard.was_wished_for(packing).map(|was| (packing, was))
            }
            Structure::None | Structure::Tree => None,
        };
        let Some((packing, _)) = missing(ideal) else { return Some(ideal) };

        // A packed copy that a second search misses is likely to serve many more.
        let packing_seconds = packing_seconds(&Rates::of(run.limits()), &load);
        let surcharge = |choice| match missing(choice) {
            None => 0.0,
            Some((_, false)) => packing_seconds,
            Some((_, true)) => packing_seconds / SEARCHES_TO_REPAY,
        };
        let best = fastest(&estimating, |choice| is_open(choice).then(|| surcharge(choice)));
        on.shard.wish_for(packing);
        best
    }

    /// Whether a strategy works on the device, and any packed copy that it needs fits there.
    fn is_ready(&self, run: &mut Run<'_>, choice: Choice) -> Result<bool> {
        if if_usable(choice.admit(run.accelerator, self.on.search.space))?.is_none() {
            return Ok(false);
        }
        let Structure::Packed(packing) = choice.structure else { return Ok(true) };
        Ok(if_able(self.on.shard.packed(run, packing))?.is_some())
    }

    /// A fair sample of the queries, if int8 is about to get many on points that it has not met.
    fn trial(&self, choice: Choice) -> Option<Vec<u32>> {
        let (design, &Pending::All(count)) = (&self.on.points().design, &self.pending) else {
            return None;
        };
        let is_due = choice.needs_trial(count, self.on.points().clouds.count())
            && !design.is_forced
            && lock(&design.experiences).int8.queries < TRIAL_QUERIES as u64;
        is_due.then(|| (0..TRIAL_QUERIES).map(|nth| (nth * count / TRIAL_QUERIES) as u32).collect())
    }
}
