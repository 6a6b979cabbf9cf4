//! An OpenCL device as the back end of a descent.

use super::descent::{Backend, descend};
use crate::compute::Run;
use crate::host::Task;
use crate::index::Structure;
use crate::model::{Arithmetic, Error, Pending, Report, Result, Strategy, if_able, if_usable};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{Experiences, Rates, duplicates_seconds, packing_seconds};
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

    fn can_take(&self, strategy: Strategy) -> bool {
        let search = &self.on.search;
        search.harvest.is_none() && !search.wraps()
            || self.choice(strategy).method.can_take(&self.on.load(1))
    }

    fn experiences(&self) -> Experiences {
        *lock(&self.on.points().design.experiences)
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
        let choice = self.choice(strategy);
        match self.on.search.harvest {
            Some(harvest) => choice.arithmetic().is_some() && !harvest.is_telling(),
            None => choice.needs_trial(&self.on.load(1)) && self.experiences().int8.is_untried(),
        }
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
        let (method, Self { run, on, ending }) = (self.choice(strategy).method, self);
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
