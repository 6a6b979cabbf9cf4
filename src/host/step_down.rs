//! Takes queries through the host's strategies until each has its answer. At every step, the strategy
//! is the one that estimates the least time for the queries that are left.

use super::all_pairs;
use super::shard::{HostShard, STRATEGIES};
use super::task::{Assignment, Task};
use super::tree::RadiusWalk;
use crate::model::{
    Arithmetic, ErrorKind, Instructions, Report, Result, ResultRows, Search, SharedRows, Strategy,
};
use crate::plan::{Experience, HostPlan, Load};
use crate::system::threads;

/// The queries on which a strategy is tried, before it is trusted with at least ten times as many.
const TRIAL_QUERIES: usize = 192;

struct Descent<'a> {
    shard: &'a HostShard,
    task: Task<'a>,
    results: SharedRows<'a>,
    pending: Vec<u32>,
    /// The strategies that have had their turn, or cannot have it.
    spent: Vec<Strategy>,
    /// Whether any strategy has worked yet, and the tightest arithmetic of those that have.
    has_begun: bool,
    tightest: Option<Arithmetic>,
}

fn plan_for(task: &Task<'_>, queries: usize) -> HostPlan {
    let (search, clouds, rows) = (&task.search, task.search.point_clouds, task.points.rows());
    // Among uneven clouds, the large ones take the time.
    let cloud_points = clouds.size_met_by(search.query_clouds).clamp(1, rows);
    let load = Load {
        space: search.space,
        element: task.points.element_type(),
        clouds: clouds.total_rows().div_ceil(cloud_points).min(clouds.count()),
        cloud_points,
        most_points: clouds.largest(),
        queries,
        k: search.k + usize::from(search.skips_self),
        is_graph: false,
        is_mutual: false,
    };
    HostPlan { load, instructions: Instructions::best(), has_filters: search.has_filters() }
}

/// Compares these ascending rows of the queries with every point, and counts the pairs.
pub(crate) fn search_all_pairs(
    task: Task<'_>,
    rows: &[u32],
    results: &mut ResultRows<'_>,
) -> Result<u64> {
    let seconds = plan_for(&task, rows.len()).seconds(Strategy::Exact, Experience::default());
    let threads = HostPlan::threads_for(seconds, threads());
    Ok(all_pairs::search(&Assignment { task, rows, results: results.share(), threads })?.scored)
}

impl HostShard {
    /// Is `OutOfMemory` if a strategy that is worth building has no room, unless it `makes_do`.
    pub fn search(
        &self,
        task: Task<'_>,
        results: &mut ResultRows<'_>,
        makes_do: bool,
        report: &mut Report,
    ) -> Result<()> {
        let (pending, results) = ((0..results.len() as u32).collect(), results.share());
        let mut descent = Descent {
            shard: self,
            task,
            results,
            pending,
            spent: Vec::new(),
            has_begun: false,
            tightest: None,
        };
        // With no queries, the report still names a strategy.
        while !descent.pending.is_empty() || !descent.has_begun {
            let strategy = descent.choose();
            match self.build(strategy, task.points) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && makes_do => {
                    descent.spent.push(strategy);
                }
                built => built.and_then(|()| descent.step(strategy, report))?,
            }
        }
        Ok(())
    }

    /// The tree, if that is the fastest way through this task, and there is room to build it.
    pub fn radius_walk<'a>(&'a self, task: Task<'a>, queries: usize) -> Option<RadiusWalk<'a>> {
        let (plan, tree) = (plan_for(&task, queries.max(1)), Strategy::Pruned);
        let chosen = self.forced.unwrap_or_else(|| self.fastest(&plan, |_| true));
        if chosen != tree || self.build(tree, task.points).is_err() {
            return None;
        }
        let seconds = plan_for(&task, task.queries.rows()).seconds(tree, Experience::default());
        Some(RadiusWalk::new(task, self.trees()?, HostPlan::threads_for(seconds, threads())))
    }

    /// The strategy that would be done first, among those that serve and may have a turn.
    fn fastest(&self, plan: &HostPlan, has_turn: impl Fn(Strategy) -> bool) -> Strategy {
        let is_open = |strategy: Strategy| {
            self.retirement(strategy).is_none() && self.is_served_by(strategy) && has_turn(strategy)
        };
        let times = STRATEGIES.map(|strategy| match strategy {
            _ if !is_open(strategy) => (strategy, f64::INFINITY),
            // Whoever forces a strategy is testing the screens, so all of them get their turn.
            Strategy::Exact if self.forced.is_some() => (strategy, f64::MAX),
            _ => (strategy, plan.seconds(strategy, self.experience(strategy))),
        });
        let fastest = |times: [(Strategy, f64); STRATEGIES.len()]| {
            times
                .into_iter()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(Strategy::Exact, |best| best.0)
        };
        let ideal = fastest(times);
        if self.wishes_for(ideal).is_none() {
            return ideal;
        }
        // What searches keep missing is likely to serve many more.
        let surcharge = |strategy| {
            let wishes = self.wishes_for(strategy);
            wishes
                .map_or(0.0, |wishes| plan.building_seconds(strategy) / 256_f64.powf(wishes.into()))
        };
        let best =
            fastest(times.map(|(strategy, seconds)| (strategy, seconds + surcharge(strategy))));
        self.wish_for(ideal);
        best
    }

    /// How long a search would take, with whatever it would build first.
    pub fn seconds(&self, load: Load) -> f64 {
        self.least_seconds(load, 1.0)
    }

    /// The same for an index that is kept, where later searches gain from what this one builds.
    pub fn lasting_seconds(&self, load: Load) -> f64 {
        self.least_seconds(load, 0.25)
    }

    /// The same once all is built.
    pub fn seconds_once_built(&self, load: Load) -> f64 {
        self.least_seconds(load, 0.0)
    }

    fn least_seconds(&self, load: Load, share_of_building: f64) -> f64 {
        let plan = HostPlan { load, instructions: Instructions::best(), has_filters: false };
        let seconds = |strategy| {
            let building =
                self.wishes_for(strategy).map_or(0.0, |_| plan.building_seconds(strategy));
            share_of_building * building + plan.seconds(strategy, self.experience(strategy))
        };
        let serving = STRATEGIES.into_iter().filter(|&strategy| self.is_served_by(strategy));
        serving.map(seconds).fold(f64::INFINITY, f64::min) / threads() as f64
    }
}

impl Descent<'_> {
    fn step(&mut self, strategy: Strategy, report: &mut Report) -> Result<()> {
        let (shard, is_demanded) = (self.shard, self.shard.forced.is_some() && !self.has_begun);
        if let Some(error) = shard.retirement(strategy) {
            return Err(error.clone());
        }
        let (experience, count) = (shard.experience(strategy), self.pending.len());
        let is_on_trial = HostPlan::learns(strategy)
            && !is_demanded
            && experience.queries < TRIAL_QUERIES as u64
            && count >= 10 * TRIAL_QUERIES;
        let trial = is_on_trial
            .then(|| Vec::from_iter(self.pending.iter().copied().step_by(count / TRIAL_QUERIES)));
        let rows = trial.as_ref().unwrap_or(&self.pending);
        let plan = plan_for(&self.task, rows.len());
        let threads = HostPlan::threads_for(plan.seconds(strategy, experience), threads());

        // A tree has its own way with duplicates, and `fused` takes no mask.
        let is_scan = matches!(strategy, Strategy::Int8 | Strategy::Vector | Strategy::Direct);
        let mask = is_scan.then(|| shard.duplicates.mask_for(&self.task)).flatten();
        let search = Search { mask: mask.as_deref().or(self.task.search.mask), ..self.task.search };
        let task = Task { search, ..self.task };
        let assignment = Assignment { task, rows, results: self.results, threads };
        let outcome = match shard.answer(strategy, &assignment) {
            // None of its answers can be trusted, so all the queries stay pending.
            Err(error) if error.blame().is_some() => {
                let error = shard.retire(strategy, &error);
                return if is_demanded { Err(error) } else { Ok(()) };
            }
            outcome => outcome?,
        };
        let mut left = Vec::from_iter(outcome.unsettled.iter().map(|&(row, _)| row));
        left.sort_unstable();
        let experience = plan.experience(strategy, outcome.scored, left.len());
        if HostPlan::learns(strategy) {
            shard.learn(strategy, experience);
        }
        report.rescored += outcome.scored;
        // Without its duplicates, the shard may suit the strategy after all.
        let starts_anew = is_scan
            && shard.duplicates.note(experience, task.points)
            && shard.duplicates.mask_for(&self.task).is_some();
        if starts_anew {
            shard.forget_experience();
        }
        if let Some(trial) = trial {
            self.pending
                .retain(|row| trial.binary_search(row).is_err() || left.binary_search(row).is_ok());
            return Ok(());
        }
        if starts_anew && !left.is_empty() {
            self.pending = left;
            return Ok(());
        }

        if !self.has_begun {
            report.strategy = strategy;
            report.stepped_down += left.len() as u64;
        }
        report.exact_queries += if strategy == Strategy::Exact { count as u64 } else { 0 };
        self.spent.push(strategy);
        // What `fused` leaves are mostly ties, which a scan of the same arithmetic settles.
        self.tightest =
            self.tightest.max(self.arithmetic(strategy).filter(|_| strategy != Strategy::Fused));
        (self.pending, self.has_begun) = (left, true);
        Ok(())
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.shard.scanner(strategy).map(|scanner| scanner.packing.bound.arithmetic)
    }

    fn choose(&self) -> Strategy {
        let (shard, plan) = (self.shard, plan_for(&self.task, self.pending.len().max(1)));
        if let Some(forced) = shard.forced.filter(|_| !self.has_begun) {
            return forced;
        }
        shard.fastest(&plan, |strategy| {
            !self.spent.contains(&strategy)
                && self.arithmetic(strategy).is_none_or(|own| Some(own) > self.tightest)
        })
    }
}
