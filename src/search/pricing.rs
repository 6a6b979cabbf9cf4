//! What each tactic would take on a device, with the aids that it still lacks.

use super::savings::Savings;
use crate::index::Structure;
use crate::model::{Arithmetic, Finisher, Limits, Packing, Pending};
use crate::plan::ledger::{Offer, fastest};
use crate::plan::{
    Budget, CellPlan, Experiences, Load, PrefixPlan, Rates, Saving, Tactic, packing_seconds,
};
use crate::strategy::{Choice, Estimating, ShardSearch, named, offers};
use crate::system::lock;

#[derive(Clone, Copy)]
pub(super) struct Pricing<'a> {
    pub limits: &'a Limits,
    pub budget: Budget,
    pub on: &'a ShardSearch<'a>,
    pub savings: &'a Savings,
}

impl<'a> Pricing<'a> {
    /// As a back end gives them.
    pub fn offers(
        self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Vec<Offer<'a, Tactic>> {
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

    /// Whether the best cells that a look could find would take less than so many seconds.
    pub fn could_cells_beat(self, load: Load, seconds: f64) -> bool {
        seconds == f64::INFINITY
            || self
                .offers_by(Some(self.ideal_cells(&load)), (load, true), |_| true)
                .any(|own| own.seconds < seconds)
    }

    pub fn experiences(self, by_cells: bool) -> Experiences {
        *lock(self.on.shard.experiences(by_cells, self.on.search.has_filters()))
    }

    pub fn ideal_cells(self, load: &Load) -> CellPlan {
        CellPlan::ideal(load, CellPlan::cells_on(self.limits, self.on.points().count()))
    }

    /// What the look has shown.
    pub fn cell_plan(self, load: &Load) -> Option<CellPlan> {
        let look = self.on.shard.look().filter(|_| self.savings.cells)?;
        Some(match self.on.points().design.finisher {
            _ if self.savings.forced.is_some() => self.ideal_cells(load),
            Finisher::Device => look.plan(load.k),
            Finisher::Host => look.plan(load.k).in_one_frame(),
        })
    }

    pub fn prefix_plans(self) -> Vec<PrefixPlan> {
        self.savings.prefixes(self.on.shard.axes(), &self.on.search)
    }

    /// The offers of the strategies on the whole, or of the screens by these cells.
    fn offers_by(
        self,
        cells: Option<CellPlan>,
        (load, ordinary): (Load, bool),
        is_open: impl Fn(Choice) -> bool,
    ) -> impl Iterator<Item = Offer<'a, Tactic>> {
        let (limits, shard, by_cells) = (self.limits, self.on.shard, cells.is_some());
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
        let estimating = Estimating { limits, budget: self.budget, load, experiences, cells };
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
        self,
        prefix: PrefixPlan,
        load: &Load,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Option<Offer<'a, Tactic>> {
        let (limits, scanned) = (self.limits, prefix.scanned(load));
        let tactic = |strategy| Tactic { strategy, saving: Saving::Prefix(prefix.width) };
        let is_open = |choice: Choice| {
            choice.arithmetic() > Some(Arithmetic::SharedBits)
                && is_open(tactic(choice.method.strategy()))
        };
        let best =
            fastest(&offers(&Estimating::ordinary(limits, self.budget, scanned), is_open, |_| {
                None
            }))?;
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
}
