//! An OpenCL device as the back end of a descent.

use std::borrow::Cow;

use super::descent::{Backend, descend};
use crate::compute::Run;
use crate::host::{Task, plan_for};
use crate::index::Structure;
use crate::model::{
    Arithmetic, Error, Finisher, Pending, Report, Result, Route, Strategy, if_able, if_usable,
};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{
    CellPlan, Experiences, Load, Rates, Tactic, duplicates_seconds, packing_seconds,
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
}

pub(super) fn answer_shard<'a>(
    run: &'a mut Run<'_>,
    on: &'a ShardSearch<'_>,
    ending: Ending<'a, '_>,
) -> Result<()> {
    let mut device = OnDevice { run, on, ending };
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

    fn may_go_by_cells(&self, load: &Load) -> bool {
        self.run.budget.may_read && CellPlan::serves(&self.on.search, load)
    }

    /// What the look has shown. Whoever asks for cells is testing them, however little they rule out.
    fn cell_plan(&self, load: &Load) -> Option<CellPlan> {
        let look = self.on.shard.look().ok().filter(|_| self.may_go_by_cells(load))?;
        Some(match self.on.points().design.finisher {
            _ if self.forces_cells() => self.ideal_cells(load),
            Finisher::Device => look.plan(load.k),
            Finisher::Host => look.plan(load.k).in_one_frame(),
        })
    }

    /// The offers of the strategies on the whole, or of the screens by these cells.
    fn offers_by(
        &self,
        cells: Option<CellPlan>,
        (load, ordinary): (Load, bool),
        is_open: impl Fn(Choice) -> bool,
    ) -> impl Iterator<Item = Offer<'_, Tactic>> {
        let (limits, shard, by_cells) = (self.run.limits(), self.on.shard, cells.is_some());
        let experiences =
            if ordinary { Experiences::default() } else { self.experiences(by_cells) };
        let need = |Choice { method, structure }: Choice| {
            let (Structure::Packed(packing), rates) = (structure, &Rates::of(limits)) else {
                return None;
            };
            let account =
                shard.lacking(Tactic { strategy: method.strategy(), by_cells }, packing)?;
            match cells.zip(cells.and_then(|_| shard.lacking_cells())) {
                None => account.need(packing_seconds(rates, &load)),
                Some((cells, account)) => account
                    .need(cells.building_seconds(rates, &load) + packing_seconds(rates, &load)),
            }
        };
        let estimating = Estimating { limits, budget: self.run.budget, load, experiences, cells };
        let is_open =
            |choice: Choice| (!by_cells || choice.arithmetic().is_some()) && is_open(choice);
        offers(&estimating, is_open, need).into_iter().map(move |Offer { way, seconds, needs }| {
            Offer { way: Tactic { strategy: way, by_cells }, seconds, needs }
        })
    }

    /// The search as a tactic sees it. Its cells are built if they are missing.
    fn search_for(&mut self, tactic: Tactic) -> Result<Cow<'a, ShardSearch<'a>>> {
        let (on, plan) = (self.on, tactic.by_cells.then(|| self.cell_plan(&self.on.load(1))));
        match (plan, on.shard.look()) {
            (None, _) => Ok(Cow::Borrowed(on)),
            (Some(Some(plan)), Ok(look)) => {
                Ok(Cow::Owned(on.by(on.shard.cells(self.run, look)?, plan)))
            }
            _ => Err(Route::Cells.inapplicable()),
        }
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

    fn forces_cells(&self) -> bool {
        let may_screen = self.forced().is_none_or(|own| self.arithmetic(own).is_some());
        self.on.search.route == Some(Route::Cells)
            && may_screen
            && self.may_go_by_cells(&self.on.load(1))
    }

    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Vec<Offer<'_, Tactic>> {
        let (shard, load) = (self.on.shard, self.on.load(queries.count().max(1)));
        let cells = self.cell_plan(&load);
        let can_take = |choice @ Choice { method, structure }: Choice, by_cells: bool| {
            let frames = cells.map(|cells| if by_cells { cells } else { cells.in_one_frame() });
            let is_blurred =
                |(cells, own): (CellPlan, _)| cells.blurs(own, load.space.dimensions());
            (matches!(queries, Pending::All(_)) || method.can_follow())
                && (!matches!(structure, Structure::Tree) || shard.tree.is_some())
                && (ordinary || !frames.zip(choice.framed_arithmetic()).is_some_and(is_blurred))
                && is_open(Tactic { strategy: method.strategy(), by_cells })
        };
        let mut offers =
            Vec::from_iter(self.offers_by(None, (load, ordinary), |own| can_take(own, false)));
        if let Some(cells) = cells.filter(|cells| !cells.is_hopeless()) {
            offers.extend(self.offers_by(Some(cells), (load, ordinary), |own| can_take(own, true)));
        }
        offers
    }

    fn lacking_look(&self, has_lost: bool) -> Option<Need<'_>> {
        let (account, design) = (self.on.shard.look().err()?, &self.on.points().design);
        let (load, rates) = (self.on.load(self.on.queries.count), Rates::of(self.run.limits()));
        let may_pay = CellPlan::may_pay(&load) && !design.is_forced && self.may_go_by_cells(&load);
        if !may_pay && !self.forces_cells() {
            return None;
        }
        let cells = self.ideal_cells(&load).cells;
        let cost = 8.0 * rates.wait + plan_for(load, false).look_seconds(cells);
        let at_most = load.pairs() * load.space.dimensions() as f64 / rates.f32_products;
        let is_small = design.has_one_search && CellPlan::SHARE_FOR_LOOK * at_most < cost;
        account.need(cost).filter(|_| has_lost || !is_small || self.forces_cells())
    }

    fn look(&mut self, queries: &Pending, to_beat: f64) -> Result<bool> {
        let load = self.on.load(queries.count().max(1));
        let ideal = self.ideal_cells(&load);
        let could_pay =
            self.offers_by(Some(ideal), (load, true), |_| true).any(|own| own.seconds < to_beat);
        Ok(could_pay && if_able(self.on.shard.take_look(self.run, ideal.cells))?.is_some())
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.choice(strategy).arithmetic()
    }

    fn needs_trial(&self, Tactic { strategy, by_cells }: Tactic) -> bool {
        let choice = self.choice(strategy);
        match self.on.search.harvest {
            Some(harvest) => choice.arithmetic().is_some() && !harvest.is_telling(),
            // By cells there is less room for hits, so f16 is tried as well.
            None if by_cells || choice.needs_trial(&self.on.load(1)) => {
                let Structure::Packed(packing) = choice.structure else { return false };
                self.experiences(by_cells)
                    .of(packing.layout.format)
                    .is_some_and(|own| own.is_untried())
            }
            None => false,
        }
    }

    fn is_awkward(&self) -> bool {
        let all = [false, true].map(|by_cells| self.experiences(by_cells));
        all.iter().any(|Experiences { int8, f16 }| int8.is_awkward() || f16.is_awkward())
    }

    fn make_ready(&mut self, tactic: Tactic) -> Result<bool> {
        let choice = self.choice(tactic.strategy);
        if if_usable(choice.admit(self.run.accelerator, self.on.search.space))?.is_none() {
            return Ok(false);
        }
        let Structure::Packed(packing) = choice.structure else { return Ok(true) };
        let packed = self.search_for(tactic).and_then(|on| on.packed(self.run, packing));
        Ok(if_usable(if_able(packed))?.flatten().is_some())
    }

    fn answer(&mut self, tactic: Tactic, queries: Pending) -> Result<Pending> {
        self.run.accelerator.record.check_in_service(tactic.strategy)?;
        let on = &*self.search_for(tactic)?;
        let (method, Self { run, ending, .. }) = (self.choice(tactic.strategy).method, self);
        if tactic.by_cells {
            run.report.route = Route::Cells;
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
