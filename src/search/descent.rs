//! Takes queries through one shard's strategies until each has its answer, on the host or on a device.
//!
//! It plans by the number of queries that are left, and looks at their rows only for a trial. So a back
//! end that does not wait for its device can ask for no trial and leave all its queries pending, until
//! `exact` has had its turn.

use crate::model::{Arithmetic, Error, Pending, Report, Result, Strategy};
use crate::plan::TRIAL_QUERIES;
use crate::plan::ledger::{Need, Offer, cheapest, choose};

/// With a forced strategy, more queries than this go to every screen before they are all measured.
const FEW_QUERIES: usize = 8;

/// The host or a device, with one shard and one chunk of queries.
pub(super) trait Backend {
    /// The strategy that the caller has forced. No other may take its first turn.
    fn forced(&self) -> Option<Strategy>;

    /// The strategy that the shard was built for, if it was built for this very search.
    fn planned(&self) -> Option<Strategy>;

    /// An offer from each strategy that is open and can take these queries. They count how the points
    /// have turned out so far, unless those are taken to be `ordinary`.
    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Strategy) -> bool,
    ) -> Vec<Offer<'_, Strategy>>;

    /// How a strategy scores pairs, if it is a screen.
    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic>;

    /// Whether a strategy's time depends on the data, and it has not met these points or this radius yet.
    fn needs_trial(&self, strategy: Strategy) -> bool;

    /// Whether a strategy has found the points harder than the estimates expect.
    fn is_awkward(&self) -> bool;

    /// Builds what a strategy needs. It is false if that has no room, or the strategy does not work.
    fn make_ready(&mut self, strategy: Strategy) -> Result<bool>;

    /// Writes the answers that a strategy can prove, and returns the other queries.
    fn answer(&mut self, strategy: Strategy, queries: Pending) -> Result<Pending>;

    /// Warns that a strategy has failed, and gives the error for a caller who forced it.
    fn complain(&self, strategy: Strategy, cause: &Error) -> Error;

    /// What finding the duplicates takes, unless they are known.
    fn lacking_duplicates(&self) -> Option<Need<'_>>;

    /// Finds them, and says whether this search can leave any out.
    fn find_duplicates(&mut self) -> Result<bool>;

    fn report(&mut self) -> &mut Report;
}

struct Descent<'a, B> {
    backend: &'a mut B,
    prepares: bool,
    pending: Pending,
    /// The strategies that have had their trial, and those that have had their turn or cannot have it.
    tried: Vec<Strategy>,
    spent: Vec<Strategy>,
    /// The first strategy that had its turn, and whether another has followed it.
    first: Option<Strategy>,
    has_stepped_down: bool,
    /// The tightest arithmetic of the screens that have had their turn.
    tightest: Option<Arithmetic>,
    has_sought_duplicates: bool,
}

/// Answers so many queries, and gives the strategy that they met first.
pub(super) fn descend(
    backend: &mut impl Backend,
    count: usize,
    prepares: bool,
) -> Result<Strategy> {
    let mut descent = Descent {
        backend,
        prepares,
        pending: Pending::All(count),
        tried: Vec::new(),
        spent: Vec::new(),
        first: None,
        has_stepped_down: false,
        tightest: None,
        has_sought_duplicates: false,
    };
    loop {
        // With no queries, the report still names a strategy.
        if let Some(first) = descent.first.filter(|_| descent.pending.count() == 0) {
            descent.backend.report().strategy = first;
            return Ok(first);
        }
        let (strategy, loss) = descent.choose();
        if !descent.starts_anew_after(loss)? {
            descent.step(strategy)?;
        }
    }
}

impl<B: Backend> Descent<'_, B> {
    /// The next strategy, and the seconds of its turn that ordinary data would not have needed.
    fn choose(&self) -> (Strategy, f64) {
        let Self { backend, pending, spent, .. } = self;
        let is_new = spent.is_empty() && matches!(pending, Pending::All(_));
        let given = backend.forced().or(backend.planned().filter(|_| is_new));
        if let Some(strategy) = given.filter(|strategy| !spent.contains(strategy)) {
            return (strategy, 0.0);
        }
        let is_open = |strategy| match backend.arithmetic(strategy) {
            _ if spent.contains(&strategy) => false,
            None => backend.forced().is_none() || pending.count() <= FEW_QUERIES,
            own => own > self.tightest,
        };
        let offers = backend.offers(pending, false, &is_open);
        let taken = choose(&offers, self.prepares && self.first.is_none());
        let (strategy, seconds) =
            taken.map_or((Strategy::Exact, 0.0), |taken| (taken.way, taken.price()));
        let ordinary = || cheapest(&backend.offers(pending, true, &|_| true));
        let loss = match self.tightest {
            Some(_) => seconds.max(f64::MIN_POSITIVE),
            None if backend.is_awkward() => seconds - ordinary().map_or(0.0, |own| own.price()),
            None => 0.0,
        };
        (strategy, loss)
    }

    /// Counts a loss, which may be for want of the duplicates. If they are due, and turn out to matter,
    /// the screens get another turn without them.
    fn starts_anew_after(&mut self, loss: f64) -> Result<bool> {
        if loss <= 0.0 {
            return Ok(false);
        }
        let is_due = |need: Need<'_>| need.is_due_after(loss) || self.backend.forced().is_some();
        let seeks =
            !self.has_sought_duplicates && self.backend.lacking_duplicates().is_some_and(is_due);
        self.has_sought_duplicates |= seeks;
        if !seeks || !self.backend.find_duplicates()? {
            self.backend.report().lost_seconds += loss;
            return Ok(false);
        }
        self.spent.retain(|&strategy| self.backend.arithmetic(strategy).is_none());
        (self.tried, self.tightest) = (Vec::new(), None);
        Ok(true)
    }

    fn step(&mut self, strategy: Strategy) -> Result<()> {
        let (backend, count) = (&mut *self.backend, self.pending.count());
        let (is_forced, is_last_resort) =
            (backend.forced() == Some(strategy), strategy == Strategy::Exact);
        if !is_forced && !is_last_resort && !backend.make_ready(strategy)? {
            self.spent.push(strategy);
            return Ok(());
        }
        let is_on_trial = count >= 10 * TRIAL_QUERIES
            && !is_forced
            && !self.tried.contains(&strategy)
            && backend.needs_trial(strategy);
        let trial = is_on_trial.then(|| self.pending.sample(TRIAL_QUERIES));
        let taken = trial.clone().map_or_else(|| self.pending.clone(), Pending::Listed);
        let left = match backend.answer(strategy, taken) {
            // None of its answers can be trusted, so all the queries stay pending.
            Err(error) if error.blame().is_some() && !is_last_resort => {
                let error = backend.complain(strategy, &error);
                self.spent.push(strategy);
                return if is_forced { Err(error) } else { Ok(()) };
            }
            left => left?,
        };
        if let Some(trial) = trial {
            self.tried.push(strategy);
            self.pending = self.pending.clone().after(&trial, left);
            return Ok(());
        }

        if *self.first.get_or_insert(strategy) != strategy {
            log::debug!("{count} queries stepped down to {strategy}");
            if !std::mem::replace(&mut self.has_stepped_down, true) {
                backend.report().stepped_down += count as u64;
            }
        }
        self.spent.push(strategy);
        (self.pending, self.tightest) = (left, self.tightest.max(backend.arithmetic(strategy)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A back end that queues its strategies, and never hears how they ended.
    struct Deaf(Vec<Strategy>, Report);

    const STEPS: [(Strategy, Option<Arithmetic>); 3] = [
        (Strategy::TiledInt8, Some(Arithmetic::IntegerDots)),
        (Strategy::Direct, Some(Arithmetic::Differences)),
        (Strategy::Exact, None),
    ];

    impl Backend for Deaf {
        fn offers(
            &self,
            _: &Pending,
            _: bool,
            is_open: &dyn Fn(Strategy) -> bool,
        ) -> Vec<Offer<'_, Strategy>> {
            let offer = |(&(way, _), seconds): (&_, u8)| Offer {
                way,
                seconds: seconds.into(),
                needs: [None; 2],
            };
            STEPS.iter().zip(1..).map(offer).filter(|offer| is_open(offer.way)).collect()
        }

        fn answer(&mut self, strategy: Strategy, queries: Pending) -> Result<Pending> {
            self.0.push(strategy);
            Ok(if strategy == Strategy::Exact { Pending::All(0) } else { queries })
        }

        fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
            STEPS.iter().find(|step| step.0 == strategy)?.1
        }

        fn forced(&self) -> Option<Strategy> {
            None
        }
        fn planned(&self) -> Option<Strategy> {
            None
        }
        fn needs_trial(&self, _: Strategy) -> bool {
            false
        }
        fn is_awkward(&self) -> bool {
            false
        }
        fn make_ready(&mut self, _: Strategy) -> Result<bool> {
            Ok(true)
        }
        fn complain(&self, _: Strategy, cause: &Error) -> Error {
            cause.clone()
        }
        fn lacking_duplicates(&self) -> Option<Need<'_>> {
            None
        }
        fn find_duplicates(&mut self) -> Result<bool> {
            Ok(false)
        }
        fn report(&mut self) -> &mut Report {
            &mut self.1
        }
    }

    #[test]
    fn a_back_end_that_never_waits_gets_each_tighter_step_once() {
        let mut backend = Deaf(Vec::new(), Report::for_times());
        descend(&mut backend, 100_000, false).unwrap();
        assert_eq!(backend.0, STEPS.map(|step| step.0));
    }
}
