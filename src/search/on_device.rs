//! An OpenCL device as the back end of a descent.

use super::descent::{Backend, descend};
use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Arithmetic, Error, Pending, Report, Result, Strategy, if_able, if_usable};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{Experiences, Rates, duplicates_seconds, packing_seconds};
use crate::strategy::{Choice, Estimating, Finish, ShardSearch, find_duplicates, named, offers};
use crate::system::lock;

struct OnDevice<'a, 'r, 'f> {
    run: &'a mut Run<'r>,
    on: &'a ShardSearch<'a>,
    finish: &'a mut (dyn Finish + 'f),
}

pub(super) fn answer_shard(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    finish: &mut dyn Finish,
) -> Result<()> {
    let mut device = OnDevice { run, on, finish };
    let first = descend(&mut device, on.queries.count, on.search.prepares)?;
    if on.search.prepares {
        // Any later search may leave a few queries, whose kernels are others.
        for strategy in [first, Strategy::Exact] {
            if device.choice(strategy).method.can_follow() {
                device.answer(strategy, Pending::Listed(vec![0]))?;
            }
        }
    }
    Ok(())
}

impl OnDevice<'_, '_, '_> {
    fn choice(&self, strategy: Strategy) -> Choice {
        named(self.run.limits(), self.on.search.space, strategy).expect("it has been offered")
    }

    fn experiences(&self) -> Experiences {
        *lock(&self.on.points().design.experiences)
    }
}

impl Backend for OnDevice<'_, '_, '_> {
    fn forced(&self) -> Option<Strategy> {
        let design = &self.on.points().design;
        // Nothing bounds what a post hook returns.
        let for_hook = self.on.search.post_hook.map(|_| Strategy::Exact);
        for_hook.or(design.is_forced.then_some(design.strategy))
    }

    fn planned(&self) -> Option<Strategy> {
        let design = &self.on.points().design;
        design.has_one_search.then_some(design.strategy)
    }

    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Strategy) -> bool,
    ) -> Vec<Offer<'_, Strategy>> {
        let (limits, shard, load) =
            (self.run.limits(), self.on.shard, self.on.load(queries.count().max(1)));
        let experiences = if ordinary { Experiences::default() } else { self.experiences() };
        let can_take = |Choice { method, structure }: Choice| {
            (matches!(queries, Pending::All(_)) || method.can_follow())
                && (!matches!(structure, Structure::Tree) || shard.tree.is_some())
                && is_open(method.strategy())
        };
        let need = |Choice { method, structure }: Choice| {
            let Structure::Packed(packing) = structure else { return None };
            let account = shard.lacking(method.strategy(), packing)?;
            account.need(packing_seconds(&Rates::of(limits), &load))
        };
        offers(&Estimating { limits, budget: self.run.budget, load, experiences }, can_take, need)
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.choice(strategy).arithmetic()
    }

    fn needs_trial(&self, strategy: Strategy) -> bool {
        self.choice(strategy).needs_trial(&self.on.load(1)) && self.experiences().int8.is_untried()
    }

    fn is_awkward(&self) -> bool {
        let Experiences { int8, f16 } = self.experiences();
        int8.is_awkward() || f16.is_awkward()
    }

    fn make_ready(&mut self, strategy: Strategy) -> Result<bool> {
        let choice = self.choice(strategy);
        if if_usable(choice.admit(self.run.accelerator, self.on.search.space))?.is_none() {
            return Ok(false);
        }
        let Structure::Packed(packing) = choice.structure else { return Ok(true) };
        Ok(if_able(self.on.shard.packed(self.run, packing))?.is_some())
    }

    fn answer(&mut self, strategy: Strategy, queries: Pending) -> Result<Pending> {
        self.run.accelerator.record.check_in_service(strategy)?;
        self.choice(strategy).method.answer(self.run, self.on, queries, self.finish)
    }

    fn complain(&self, strategy: Strategy, cause: &Error) -> Error {
        self.run.accelerator.record.complain(strategy, cause)
    }

    fn lacking_duplicates(&self) -> Option<Need<'_>> {
        let cost = duplicates_seconds(&Rates::of(self.run.limits()), &self.on.load(1));
        self.on.shard.lacking_duplicates()?.need(cost)
    }

    fn find_duplicates(&mut self) -> Result<bool> {
        find_duplicates(self.run, self.on, self.finish)
    }

    fn report(&mut self) -> &mut Report {
        &mut self.run.report
    }
}
