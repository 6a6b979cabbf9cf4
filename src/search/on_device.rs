//! An OpenCL device as the back end of a descent.

use std::borrow::Cow;

use super::descent::{Backend, descend};
use super::savings::Savings;
use crate::compute::Run;
use crate::host::{Task, plan_for};
use crate::index::Structure;
use crate::model::{
    Arithmetic, Error, Finisher, Packing, Pending, Report, Result, Strategy, if_able, if_usable,
};
use crate::plan::ledger::{Need, Offer, fastest};
use crate::plan::{
    CellPlan, Experiences, Load, PrefixPlan, Rates, Saving, Tactic, duplicates_seconds,
    packing_seconds,
};
use crate::strategy::{
    Choice, Consuming, Estimating, Finish, Kept, ShardSearch, find_duplicates, named, offers,
};
use crate::system::lock;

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

    fn experiences(&self, by_cells: bool) -> Experiences {
        *lock(self.on.shard.experiences(by_cells, self.on.search.has_filters()))
    }

    fn ideal_cells(&self, load: &Load) -> CellPlan {
        CellPlan::ideal(load, CellPlan::cells_on(self.run.limits(), self.on.points().count()))
    }

    /// What the look has shown.
    fn cell_plan(&self, load: &Load) -> Option<CellPlan> {
        let look = self.on.shard.look().filter(|_| self.savings.cells)?;
        Some(match self.on.points().design.finisher {
            _ if self.savings.forced.is_some() => self.ideal_cells(load),
            Finisher::Device => look.plan(load.k),
            Finisher::Host => look.plan(load.k).in_one_frame(),
        })
    }

    fn prefix_plans(&self) -> Vec<PrefixPlan> {
        self.savings.prefixes(self.on.shard.axes(), &self.on.search)
    }

    /// The offers of the strategies on the whole, or of the screens by these cells.
    fn offers_by(
        &self,
        cells: Option<CellPlan>,
        (load, ordinary): (Load, bool),
        is_open: impl Fn(Choice) -> bool,
    ) -> impl Iterator<Item = Offer<'_, Tactic>> {
        let (limits, shard, by_cells) = (self.run.limits(), self.on.shard, cells.is_some());
        let (rates, saving) =
            (&Rates::of(limits), if by_cells { Saving::Cells } else { Saving::None });
        let mut experiences =
            if ordinary { Experiences::default() } else { self.experiences(by_cells) };
        // Cells that share the points' frame are rounded just as the points are.
        if !ordinary && cells.is_some_and(|own| own.region_share == 1.0) {
            let whole = self.experiences(false).int8;
            if experiences.int8.is_untried() && whole.is_awkward() {
                experiences.int8 = whole;
            }
        }
        let need = |choice: Choice| {
            let tactic = Tactic { strategy: choice.method.strategy(), saving };
            let account = shard.lacking(tactic, choice.packing()?)?;
            let packing = packing_seconds(rates, &load);
            match cells.and_then(|cells| Some((cells, shard.lacking_cells()?))) {
                None => account.need(packing),
                Some((cells, account)) => {
                    account.need(cells.building_seconds(rates, &load) + packing)
                }
            }
        };
        let estimating = Estimating { limits, budget: self.run.budget, load, experiences, cells };
        let is_open =
            |choice: Choice| (!by_cells || choice.arithmetic().is_some()) && is_open(choice);
        let offers = offers(&estimating, is_open, need).into_iter();
        offers.map(move |Offer { way, seconds, needs }| Offer {
            way: Tactic { strategy: way, saving },
            seconds,
            needs,
        })
    }

    /// That of the fastest screen on a prefix. Its first axes reach far beyond what int8 holds in the rows' frame.
    fn offer_of(
        &self,
        prefix: PrefixPlan,
        load: &Load,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Option<Offer<'_, Tactic>> {
        let (limits, scanned) = (self.run.limits(), prefix.scanned(load));
        let tactic = |strategy| Tactic { strategy, saving: Saving::Prefix(prefix.width) };
        let is_open = |choice: Choice| {
            choice.arithmetic() > Some(Arithmetic::SharedBits)
                && is_open(tactic(choice.method.strategy()))
        };
        let best = fastest(&offers(
            &Estimating::ordinary(limits, self.run.budget, scanned),
            is_open,
            |_| None,
        ))?;
        let (packing, rates) =
            (named(limits, scanned.space, best.way)?.packing()?, &Rates::of(limits));
        let account = self
            .on
            .shard
            .lacking(tactic(best.way), Packing { prefix_of: Some(load.space), ..packing });
        let cost = packing_seconds(rates, &scanned)
            + PrefixPlan::turning_seconds(rates, load, packing.layout, load.points());
        let seconds = best.seconds + prefix.further_seconds(rates, load, packing.layout);
        Some(Offer {
            way: tactic(best.way),
            seconds,
            needs: [account.and_then(|own| own.need(cost)), None],
        })
    }

    /// The search as a tactic sees it. Its cells are built if they are missing.
    fn search_for(&mut self, saving: Saving) -> Result<Cow<'a, ShardSearch<'a>>> {
        let on = self.on;
        let own = match saving {
            Saving::None => return Ok(Cow::Borrowed(on)),
            Saving::Cells => match on.shard.look().zip(self.cell_plan(&on.load(1))) {
                Some((look, plan)) => Some(on.by_cells(on.shard.cells(self.run, look)?, plan)),
                None => None,
            },
            Saving::Prefix(width) => {
                let plan = self.prefix_plans().into_iter().find(|plan| plan.width == width);
                on.shard.axes().zip(plan).map(|(axes, plan)| on.by_prefix(axes, plan))
            }
        };
        own.map(Cow::Owned).ok_or_else(|| saving.route().inapplicable())
    }

    /// Whether the look for cells is still to be taken, and that for axes.
    fn lacking_looks(&self) -> [bool; 2] {
        let (savings, shard) = (&self.savings, self.on.shard);
        [savings.cells && shard.look().is_none(), savings.prefix && shard.axes().is_none()]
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
        let (shard, load) = (self.on.shard, self.on.load(queries.count().max(1)));
        let cells = self.cell_plan(&load);
        let can_take = |choice @ Choice { method, structure }: Choice, saving| {
            let frames = cells
                .map(|cells| if saving == Saving::Cells { cells } else { cells.in_one_frame() });
            let is_blurred =
                |(cells, own): (CellPlan, _)| cells.blurs(own, load.space.dimensions());
            (matches!(queries, Pending::All(_)) || method.can_follow())
                && (!matches!(structure, Structure::Tree) || shard.tree.is_some())
                && (ordinary || !frames.zip(choice.framed_arithmetic()).is_some_and(is_blurred))
                && is_open(Tactic { strategy: method.strategy(), saving })
        };
        let mut offers = Vec::from_iter(
            self.offers_by(None, (load, ordinary), |own| can_take(own, Saving::None)),
        );
        if let Some(cells) = cells.filter(|cells| !cells.is_hopeless()) {
            offers.extend(
                self.offers_by(Some(cells), (load, ordinary), |own| can_take(own, Saving::Cells)),
            );
        }
        offers.extend(
            self.prefix_plans().into_iter().filter_map(|own| self.offer_of(own, &load, is_open)),
        );
        offers
    }

    fn lacking_look(&self, has_lost: bool) -> Option<Need<'_>> {
        let [of_cells, of_axes] = Some(self.lacking_looks()).filter(|own| own.contains(&true))?;
        let (load, rates) = (self.on.load(self.on.queries.count), Rates::of(self.run.limits()));
        let (host, cells) = (plan_for(load, false), self.ideal_cells(&load).cells);
        let cost = 8.0 * rates.wait
            + if of_cells { host.look_seconds(cells) } else { 0.0 }
            + if of_axes { host.axes_seconds() } else { 0.0 };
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
        let ([of_cells, of_axes], load) =
            (self.lacking_looks(), self.on.load(queries.count().max(1)));
        let (shard, ideal) = (self.on.shard, self.ideal_cells(&load));
        let could_pay = to_beat == f64::INFINITY
            || self.offers_by(Some(ideal), (load, true), |_| true).any(|own| own.seconds < to_beat);
        let has_cells =
            of_cells && could_pay && if_able(shard.take_look(self.run, ideal.cells))?.is_some();
        Ok(has_cells | (of_axes && if_able(shard.find_axes(self.run))?.is_some()))
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.choice(strategy).arithmetic()
    }

    fn needs_trial(&self, Tactic { strategy, saving }: Tactic) -> bool {
        let (choice, by_cells) = (self.choice(strategy), saving == Saving::Cells);
        let Some(packing) = choice.packing() else { return false };
        let is_untried = || {
            self.experiences(by_cells)
                .of(packing.bound.arithmetic)
                .is_some_and(|own| own.is_untried())
        };
        match self.on.search.harvest {
            Some(harvest) => !harvest.is_telling(),
            // By cells there is less room for hits, so floats are tried as well.
            None => (by_cells || choice.needs_trial(&self.on.load(1))) && is_untried(),
        }
    }

    fn has_filters(&self) -> bool {
        self.on.search.has_filters()
    }

    fn is_awkward(&self) -> bool {
        let all = [false, true].map(|by_cells| self.experiences(by_cells));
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
