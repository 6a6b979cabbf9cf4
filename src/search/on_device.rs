//! An OpenCL device as the back end of a descent.

use std::borrow::Cow;

use super::descent::{Backend, descend};
use super::pricing::Pricing;
use super::savings::{Looks, Savings};
use crate::compute::Run;
use crate::host::{Task, plan_for};
use crate::index::Structure;
use crate::model::{Arithmetic, Error, Pending, Report, Result, Strategy, if_able, if_usable};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{CellPlan, Experiences, Rates, Saving, Tactic, duplicates_seconds};
use crate::strategy::{Choice, Consuming, Finish, Kept, ShardSearch, find_duplicates, named};

/// What becomes of the pairs that a strategy finds.
pub(super) enum Ending<'a, 'f> {
    Nearest(&'a mut (dyn Finish + 'f)),
    /// With the caller's values if the host finishes, and a place for the results if they stay on the device.
    Within(Option<&'a Task<'a>>, Option<&'a mut Kept>),
}

struct OnDevice<'a, 'r, 'f> {
    run: &'a mut Run<'r>,
    on: &'a ShardSearch<'a>,
    ending: Ending<'a, 'f>,
    savings: Savings,
}

pub(super) fn answer_shard<'a>(
    run: &'a mut Run<'_>,
    on: &'a ShardSearch<'_>,
    ending: Ending<'a, '_>,
) -> Result<()> {
    let design = &on.points().design;
    let may_screen = !design.is_forced || matches!(design.structure, Structure::Packed(_));
    let savings = match run.budget.may_read && may_screen {
        true => Savings::of(&on.search, &on.load(1), design.is_forced),
        false => Savings::NONE,
    };
    let mut device = OnDevice { run, on, ending, savings };
    let first = descend(&mut device, on.queries.count, on.search.prepares)?;
    if on.search.prepares {
        // Any later search may leave a few queries, whose kernels are others.
        for tactic in [first, Tactic::whole(Strategy::Exact)] {
            if device.choice(tactic.strategy).method.can_follow() {
                device.answer(tactic, Pending::Listed(vec![0]))?;
            }
        }
    }
    Ok(())
}

impl<'a> OnDevice<'a, '_, '_> {
    fn choice(&self, strategy: Strategy) -> Choice {
        named(self.run.limits(), self.on.search.space, strategy).expect("it has been offered")
    }

    fn can_take(&self, strategy: Strategy) -> bool {
        let search = &self.on.search;
        search.harvest.is_none() && !search.wraps()
            || self.choice(strategy).method.can_take(&self.on.load(1))
    }

    fn pricing(&self) -> Pricing<'_> {
        let Self { run, on, savings, .. } = self;
        Pricing { limits: run.limits(), budget: run.budget, on, savings }
    }

    /// The search as a tactic sees it. Its cells are built if they are missing.
    fn search_for(&mut self, saving: Saving) -> Result<Cow<'a, ShardSearch<'a>>> {
        let on = self.on;
        let own = match saving {
            Saving::None => return Ok(Cow::Borrowed(on)),
            Saving::Cells => match on.shard.look().zip(self.pricing().cell_plan(&on.load(1))) {
                Some((look, plan)) => Some(on.by_cells(on.shard.cells(self.run, look)?, plan)),
                None => None,
            },
            Saving::Prefix(width) => {
                let plan =
                    self.pricing().prefix_plans().into_iter().find(|plan| plan.width == width);
                on.shard.axes().zip(plan).map(|(axes, plan)| on.by_prefix(axes, plan))
            }
        };
        own.map(Cow::Owned).ok_or_else(|| saving.route().inapplicable())
    }

    fn lacking_looks(&self) -> Option<Looks> {
        self.savings.lacking(self.on.shard.look().is_some(), self.on.shard.axes())
    }
}

impl Backend for OnDevice<'_, '_, '_> {
    fn forced(&self) -> Option<Strategy> {
        let design = &self.on.points().design;
        // Nothing bounds what a post hook returns, and no scan follows a list of rows.
        let needs_exact = self.on.search.post_hook.is_some() || self.on.search.listed.is_some();
        let own = || if self.can_take(design.strategy) { design.strategy } else { Strategy::Exact };
        needs_exact.then_some(Strategy::Exact).or(design.is_forced.then(own))
    }

    fn planned(&self) -> Option<Strategy> {
        let design = &self.on.points().design;
        (design.has_one_search && self.can_take(design.strategy)).then_some(design.strategy)
    }

    fn forced_saving(&self) -> Option<Saving> {
        self.savings.forced
    }

    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Vec<Offer<'_, Tactic>> {
        self.pricing().offers(queries, ordinary, is_open)
    }

    fn lacking_look(&self, has_lost: bool) -> Option<Need<'_>> {
        let looks = self.lacking_looks()?;
        let (load, rates) = (self.on.load(self.on.queries.count), Rates::of(self.run.limits()));
        let cells = self.pricing().ideal_cells(&load).cells;
        let cost = 8.0 * rates.wait + looks.seconds(&plan_for(load, false), cells);
        let at_most = load.pairs() * load.space.dimensions() as f64 / rates.f32_products;
        let is_small =
            self.on.points().design.has_one_search && CellPlan::SHARE_FOR_LOOK * at_most < cost;
        self.on
            .shard
            .look_account
            .need(cost)
            .filter(|_| has_lost || !is_small || self.savings.forced.is_some())
    }

    fn look(&mut self, queries: &Pending, to_beat: f64) -> Result<bool> {
        let Some(looks) = self.lacking_looks() else { return Ok(false) };
        let (shard, load) = (self.on.shard, self.on.load(queries.count().max(1)));
        let cells = self.pricing().ideal_cells(&load).cells;
        let has_cells = looks.cells
            && self.pricing().could_cells_beat(load, to_beat)
            && if_able(shard.take_look(self.run, cells))?.is_some();
        Ok(has_cells | (looks.axes && if_able(shard.find_axes(self.run))?.is_some()))
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.choice(strategy).arithmetic()
    }

    fn needs_trial(&self, Tactic { strategy, saving }: Tactic) -> bool {
        let (choice, by_cells) = (self.choice(strategy), saving == Saving::Cells);
        let Some(packing) = choice.packing() else { return false };
        let is_untried =
            || self.pricing().experiences(by_cells).of(packing.bound.arithmetic).is_untried();
        match self.on.search.harvest {
            Some(harvest) => !harvest.is_telling(),
            // By cells there is less room for hits, so floats are tried as well.
            None => (by_cells || choice.needs_trial(&self.on.load(1))) && is_untried(),
        }
    }

    fn has_filters(&self) -> bool {
        self.on.search.has_filters()
    }

    fn may_repeat(&self) -> bool {
        self.on.search.harvest.is_none()
    }

    fn hands_on(&self, strategy: Strategy) -> bool {
        !matches!(strategy, Strategy::Exact | Strategy::Pairwise)
    }

    fn is_awkward(&self) -> bool {
        let all = [false, true].map(|by_cells| self.pricing().experiences(by_cells));
        all.iter().any(|Experiences { int8, f16, .. }| int8.is_awkward() || f16.is_awkward())
    }

    fn make_ready(&mut self, Tactic { strategy, saving }: Tactic) -> Result<bool> {
        let mut ready = || {
            let on = self.search_for(saving)?;
            let (run, space) = (&mut *self.run, on.scanned_space());
            let choice = named(run.limits(), space, strategy)
                .ok_or_else(|| saving.route().inapplicable())?;
            choice.admit(run.accelerator, space)?;
            let packed = choice.packing().map(|packing| on.packed(run, packing));
            packed.transpose().map(drop)
        };
        Ok(if_usable(if_able(ready()))?.flatten().is_some())
    }

    fn answer(&mut self, tactic: Tactic, queries: Pending) -> Result<Pending> {
        self.run.accelerator.record.check_in_service(tactic.strategy)?;
        let on = &*self.search_for(tactic.saving)?;
        let (method, Self { run, ending, .. }) = (self.choice(tactic.strategy).method, self);
        if tactic.saving != Saving::None {
            run.report.route = tactic.saving.route();
        }
        let (on_host, kept) = match ending {
            Ending::Nearest(finish) => return method.answer(run, on, queries, *finish),
            Ending::Within(on_host, kept) => (on_host.copied(), kept),
        };
        on.search.tentatively(|search| {
            let mut consuming = Consuming::new(run, (on, search), on_host, kept.as_deref())?;
            let left = method.consume(run, &mut consuming, queries)?;
            let own = consuming.end(run)?;
            if let Some(kept) = kept {
                kept.add(own);
            }
            Ok(left)
        })
    }

    fn complain(&self, strategy: Strategy, cause: &Error) -> Error {
        self.run.accelerator.record.complain(strategy, cause)
    }

    fn lacking_duplicates(&self) -> Option<Need<'_>> {
        let cost = duplicates_seconds(&Rates::of(self.run.limits()), &self.on.load(1));
        self.on
            .shard
            .lacking_duplicates()?
            .need(cost)
            .filter(|_| self.on.search.harvest.is_none() && self.run.budget.may_read)
    }

    fn find_duplicates(&mut self) -> Result<bool> {
        let Ending::Nearest(finish) = &self.ending else { return Ok(false) };
        find_duplicates(self.run, self.on, *finish)
    }

    fn report(&mut self) -> &mut Report {
        &mut self.run.report
    }
}
