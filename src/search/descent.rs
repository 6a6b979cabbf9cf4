//! Takes queries through one shard's strategies until each has its answer, on the host or on a device.
//!
//! It plans by the number of queries that are left, and looks at their rows only for a trial. So a back
//! end that does not wait for its device can ask for no trial and leave all its queries pending, until
//! `exact` has had its turn.

use crate::model::{Arithmetic, Error, Pending, Report, Result, Strategy};
use crate::plan::ledger::{Account, Need, Offer, cheapest, choose, fastest};
use crate::plan::{CellPlan, Saving, TRIAL_QUERIES, Tactic};

/// With a forced strategy, more queries than this go to every screen before they are all measured.
const FEW_QUERIES: usize = 8;

/// Among so many queries, those of a trial are answered again sooner than all the others are listed.
const MANY_QUERIES: usize = 256 * TRIAL_QUERIES;

/// The host or a device, with one shard and one chunk of queries.
pub(super) trait Backend {
    /// The strategy that the caller has forced. No other may take its first turn.
    fn forced(&self) -> Option<Strategy>;

    /// The strategy that the shard was built for, if it was built for this very search.
    fn planned(&self) -> Option<Strategy>;

    /// The saving that a test has asked for, if it applies. A screen then takes the first turn with it.
    fn forced_saving(&self) -> Option<Saving>;

    /// An offer from each tactic that is open and can take these queries. They count how the points
    /// have turned out so far, unless those are taken to be `ordinary`.
    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Vec<Offer<'_, Tactic>>;

    /// How a strategy scores pairs, if it is a screen.
    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic>;

    /// Whether a strategy's time depends on the data, and it has not met these points or this radius yet.
    fn needs_trial(&self, tactic: Tactic) -> bool;

    fn has_filters(&self) -> bool;

    /// Whether a second answer to a query replaces the first. In a radius search it would add to it.
    fn may_repeat(&self) -> bool;

    /// Whether a strategy screens, and then gives what it cannot settle to `exact` by itself.
    fn hands_on(&self, strategy: Strategy) -> bool;

    /// Whether a strategy has found the points harder than the estimates expect.
    fn is_awkward(&self) -> bool;

    /// Builds what a strategy needs. It is false if that has no room, or the strategy does not work.
    fn make_ready(&mut self, tactic: Tactic) -> Result<bool>;

    /// Writes the answers that a strategy can prove, and returns the other queries.
    fn answer(&mut self, tactic: Tactic, queries: Pending) -> Result<Pending>;

    /// Warns that a strategy has failed, and gives the error for a caller who forced it.
    fn complain(&self, strategy: Strategy, cause: &Error) -> Error;

    /// What a look at the points takes, unless that has been done or is of no use here. A small search that is used
    /// once has use for it only if it `has_lost` time to its data.
    fn lacking_look(&self, has_lost: bool) -> Option<Need<'_>>;

    /// Takes the look, and says whether it has. It seeks no cells if even the best would take these queries `to_beat` seconds.
    fn look(&mut self, queries: &Pending, to_beat: f64) -> Result<bool>;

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
    /// The tactics that have had their trial, and those that have had their turn or cannot have it.
    tried: Vec<Tactic>,
    spent: Vec<Tactic>,
    /// The first that had its turn, and whether another strategy has followed it.
    first: Option<Tactic>,
    has_stepped_down: bool,
    /// The tightest arithmetic of the screens that have had their turn, for each kind of saving.
    tightest: [Option<Arithmetic>; Saving::KINDS],
    has_sought_duplicates: bool,
    /// What the first turn has counted as lost for want of the look, however often it was chosen.
    lost_to_look: f64,
    has_sought_look: bool,
    has_looked: bool,
}

/// The next tactic. Its price is known unless it was given.
#[derive(Clone, Copy)]
struct Next {
    tactic: Tactic,
    price: Option<f64>,
    /// The seconds of its turn that ordinary data would not have needed.
    loss: f64,
    /// Whether another would be faster with the aids that it lacks.
    wants_aids: bool,
}

/// Answers so many queries, and gives the tactic that they met first.
pub(super) fn descend(backend: &mut impl Backend, count: usize, prepares: bool) -> Result<Tactic> {
    let mut descent = Descent {
        backend,
        prepares,
        pending: Pending::All(count),
        tried: Vec::new(),
        spent: Vec::new(),
        first: None,
        has_stepped_down: false,
        tightest: [None; Saving::KINDS],
        has_sought_duplicates: false,
        lost_to_look: 0.0,
        has_sought_look: false,
        has_looked: false,
    };
    loop {
        // With no queries, the report still names a strategy.
        if let Some(first) = descent.first.filter(|_| descent.pending.count() == 0) {
            descent.backend.report().strategy = first.strategy;
            return Ok(first);
        }
        let next = descent.choose();
        if !descent.looks_before(next)? && !descent.starts_anew_after(next.loss)? {
            descent.step(next)?;
        }
    }
}

impl<B: Backend> Descent<'_, B> {
    fn choose(&self) -> Next {
        let Self { backend, pending, spent, .. } = self;
        let is_new = spent.is_empty()
            && self.tried.is_empty()
            && !self.has_sought_duplicates
            && !self.has_looked;
        let wanted = backend.forced_saving().filter(|_| spent.is_empty());
        let given = backend.forced().or(backend.planned().filter(|_| is_new && wanted.is_none()));
        if let Some(strategy) = given.filter(|&own| spent.iter().all(|each| each.strategy != own)) {
            let saving = backend.arithmetic(strategy).and(wanted).unwrap_or(Saving::None);
            return Next {
                tactic: Tactic { strategy, saving },
                price: None,
                loss: 0.0,
                wants_aids: false,
            };
        }
        let offers = self.open_offers();
        let ideal = fastest(&offers);
        let taken = if self.prepares && self.first.is_none() { ideal } else { cheapest(&offers) };
        let (tactic, seconds) =
            taken.map_or((Tactic::whole(Strategy::Exact), 0.0), |taken| (taken.way, taken.price()));
        let ordinary = || cheapest(&backend.offers(pending, true, &|_| true));
        let loss = match self.tightest {
            [None, None, None] if backend.is_awkward() => {
                seconds - ordinary().map_or(0.0, |own| own.price())
            }
            [None, None, None] => 0.0,
            _ => seconds.max(f64::MIN_POSITIVE),
        };
        let wants_aids = ideal.is_some_and(|own| own.way != tactic);
        Next { tactic, price: Some(seconds), loss, wants_aids }
    }

    fn open_offers(&self) -> Vec<Offer<'_, Tactic>> {
        let Self { backend, pending, spent, .. } = self;
        let wanted = backend.forced_saving().filter(|_| spent.is_empty());
        let is_open = |tactic: Tactic| match backend.arithmetic(tactic.strategy) {
            _ if spent.contains(&tactic) || wanted.is_some_and(|own| own != tactic.saving) => false,
            None => backend.forced().is_none() || pending.count() <= FEW_QUERIES,
            own => own > self.tightest[tactic.saving.kind()],
        };
        backend.offers(pending, false, &is_open)
    }

    /// Takes the look if it is due, and says whether there is then a new choice to make. Nothing shows that points have
    /// structure until they are looked at, so a share of every search's time counts as lost.
    fn looks_before(&mut self, Next { tactic, price, loss, .. }: Next) -> Result<bool> {
        let (backend, has_lost) = (&*self.backend, self.first.is_some() || loss > 0.0);
        let Some(need) = backend.lacking_look(has_lost).filter(|_| !self.has_sought_look) else {
            return Ok(false);
        };
        let own = || cheapest(&backend.offers(&self.pending, false, &|way| way == tactic));
        let price = match backend.forced_saving() {
            Some(_) => f64::INFINITY,
            None => price.or_else(|| Some(own()?.price())).unwrap_or(0.0),
        };
        let lost = match self.first {
            Some(_) => price,
            None => (loss.max(CellPlan::SHARE_FOR_LOOK * price) - self.lost_to_look).max(0.0),
        };
        self.lost_to_look += lost;
        if !self.prepares && !need.is_due_after(lost) {
            return Ok(false);
        }
        need.account.inspect(|&account| Account::reset(account));
        self.has_sought_look = true;
        // Even if cells cannot pay, it shows which screens would fail again.
        let to_beat = if has_lost { f64::INFINITY } else { price };
        self.has_looked = self.backend.look(&self.pending, to_beat)?;
        Ok(self.has_looked)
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
            return Ok(false);
        }
        self.spent.retain(|tactic| self.backend.arithmetic(tactic.strategy).is_none());
        (self.tried, self.tightest) = (Vec::new(), [None; Saving::KINDS]);
        Ok(true)
    }

    fn step(&mut self, Next { tactic, price, wants_aids, .. }: Next) -> Result<()> {
        let Tactic { strategy, saving } = tactic;
        let (count, is_forced, is_last_resort) = (
            self.pending.count(),
            self.backend.forced() == Some(strategy),
            strategy == Strategy::Exact,
        );
        let is_on_trial = count >= 10 * TRIAL_QUERIES
            && !is_forced
            && !self.tried.contains(&tactic)
            && self.backend.needs_trial(tactic);
        // A choice is made anew after a look or a trial, so only the one that is carried out has lost time.
        if wants_aids && !is_on_trial {
            choose(&self.open_offers(), false);
        }
        let backend = &mut *self.backend;
        if (saving != Saving::None || !is_forced && !is_last_resort)
            && !backend.make_ready(tactic)?
        {
            self.spent.push(tactic);
            return Ok(());
        }
        let trial = is_on_trial.then(|| self.pending.sample(TRIAL_QUERIES));
        let taken = trial.clone().map_or_else(|| self.pending.clone(), Pending::Listed);
        let measured_before = backend.report().exact_queries;
        let left = match backend.answer(tactic, taken) {
            // None of its answers can be trusted, so all the queries stay pending.
            Err(error) if error.blame().is_some() && !is_last_resort => {
                let error = backend.complain(strategy, &error);
                self.spent.push(tactic);
                return if is_forced { Err(error) } else { Ok(()) };
            }
            left => left?,
        };
        let handed_on = (backend.report().exact_queries - measured_before) as usize;
        if backend.hands_on(strategy)
            && handed_on > count / 8
            && let Some(need) = backend.lacking_look(true)
        {
            let offers = backend
                .offers(&Pending::All(handed_on), true, &|way| way.strategy == Strategy::Exact);
            need.charge(cheapest(&offers).map_or(0.0, |own| own.seconds));
        }
        if let Some(trial) = trial {
            let loss = price.unwrap_or(0.0) * left.count() as f64 / TRIAL_QUERIES as f64;
            self.tried.push(tactic);
            if count < MANY_QUERIES || !backend.may_repeat() {
                self.pending = self.pending.clone().after(&trial, left);
            }
            return self.starts_anew_after(loss).map(drop);
        }

        if self.first.get_or_insert(tactic).strategy != strategy {
            log::debug!("{count} queries stepped down to {strategy}");
            if !std::mem::replace(&mut self.has_stepped_down, true) {
                backend.report().stepped_down += count as u64;
            }
        }
        self.spent.push(tactic);
        let arithmetic = backend.arithmetic(strategy);
        self.tightest[saving.kind()] = self.tightest[saving.kind()].max(arithmetic);
        // What cells have left is no easier on the whole, unless a filter has emptied the queries' own cells.
        if saving == Saving::Cells && !backend.has_filters() {
            self.tightest[Saving::None.kind()] =
                Some(Arithmetic::RoundedDots).max(self.tightest[Saving::None.kind()]);
        }
        self.pending = left;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A back end that queues its strategies, and never hears how they ended.
    struct Deaf {
        turns: Vec<Strategy>,
        report: Report,
        /// If it has this, its first screen lacks an aid that costs ten seconds, and each strategy needs a trial.
        account: Option<Account>,
    }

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
            is_open: &dyn Fn(Tactic) -> bool,
        ) -> Vec<Offer<'_, Tactic>> {
            let offer = |(&(way, _), seconds): (&_, u8)| Offer {
                way: Tactic::whole(way),
                seconds: seconds.into(),
                needs: [
                    self.account.as_ref().filter(|_| seconds == 1).and_then(|own| own.need(10.0)),
                    None,
                ],
            };
            STEPS.iter().zip(1..).map(offer).filter(|offer| is_open(offer.way)).collect()
        }

        fn answer(&mut self, Tactic { strategy, .. }: Tactic, queries: Pending) -> Result<Pending> {
            self.turns.push(strategy);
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
        fn needs_trial(&self, _: Tactic) -> bool {
            self.account.is_some()
        }
        fn forced_saving(&self) -> Option<Saving> {
            None
        }
        fn lacking_look(&self, _: bool) -> Option<Need<'_>> {
            None
        }
        fn look(&mut self, _: &Pending, _: f64) -> Result<bool> {
            Ok(false)
        }
        fn has_filters(&self) -> bool {
            false
        }
        fn may_repeat(&self) -> bool {
            true
        }
        fn hands_on(&self, _: Strategy) -> bool {
            false
        }
        fn is_awkward(&self) -> bool {
            false
        }
        fn make_ready(&mut self, _: Tactic) -> Result<bool> {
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
            &mut self.report
        }
    }

    #[test]
    fn a_back_end_that_never_waits_gets_each_tighter_step_once() {
        let mut backend = Deaf { turns: Vec::new(), report: Report::for_times(), account: None };
        descend(&mut backend, 100_000, false).unwrap();
        assert_eq!(backend.turns, STEPS.map(|step| step.0));
    }

    #[test]
    fn a_choice_that_is_made_again_after_a_trial_loses_its_time_once() {
        let account = Some(Account::default());
        let mut backend = Deaf { turns: Vec::new(), report: Report::for_times(), account };
        descend(&mut backend, 100_000, false).unwrap();
        assert_eq!(backend.turns[..2], [Strategy::Direct; 2]);
        assert_eq!(backend.account.unwrap().lost().round(), 1.0);
    }
}
