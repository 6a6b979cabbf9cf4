//! What the host's strategies would take for a task, and how one of them answers it.

use super::shard::{HostShard, STRATEGIES};
use super::task::{Assignment, Task};
use super::{all_pairs, fused, tree};
use crate::model::{
    Instructions, Pending, Report, Result, ResultRows, Results, Search, SharedRows, Strategy,
};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{CellPlan, Experience, HostPlan, Load, PrefixPlan, Saving, Tactic};
use crate::system::threads;

pub(crate) fn plan_for(load: Load, has_filters: bool) -> HostPlan {
    HostPlan {
        load,
        has_filters,
        instructions: Instructions::best(),
        threads: threads(),
        cells: None,
    }
}

impl Task<'_> {
    /// The plan for so many of its queries.
    pub fn plan(&self, queries: usize) -> HostPlan {
        let load = Load::of(&self.search, self.points.element_type(), queries);
        let cloud_points = load.cloud_points.min(self.points.rows());
        plan_for(Load { cloud_points, ..load }, self.search.has_filters())
    }
}

/// Compares these ascending rows of the queries with every point, and counts the pairs.
pub(crate) fn search_all_pairs(
    task: Task<'_>,
    rows: &[u32],
    results: &mut ResultRows<'_>,
) -> Result<u64> {
    let threads = task.plan(rows.len()).threads_for(Strategy::Exact, Experience::default());
    Ok(all_pairs::search(&Assignment { task, rows, results: results.share(), threads })?.scored)
}

/// The same for a radius search.
pub(crate) fn take_all_pairs(task: Task<'_>, rows: &[u32]) -> Result<u64> {
    search_all_pairs(task, rows, &mut Results::new(0, 0)?.rows())
}

/// Answers all the queries with nothing built, unless that would take more than so many seconds or
/// leaves some unsettled. Gives the results, the strategy, and the pairs that it scored.
pub(crate) fn search_in_place(
    task: Task<'_>,
    most_seconds: impl FnOnce(&Load) -> f64,
) -> Option<(Results, Strategy, u64)> {
    let (count, plan) = (task.queries.rows(), task.plan(task.queries.rows()));
    let (strategy, threads) = plan.in_place_within(most_seconds(&plan.load))?;
    let mut results = Results::new(count, task.search.k).ok()?;
    let mut rows = results.rows();
    let assignment =
        Assignment { task, rows: &Pending::All(count).into_rows(), results: rows.share(), threads };
    let search = if strategy == Strategy::Fused { fused::search } else { all_pairs::search };
    let outcome = search(&assignment).ok().filter(|outcome| outcome.unsettled.is_empty())?;
    Some((results, strategy, outcome.scored))
}

impl HostShard {
    /// Answers a task's only query, which has these values, if there is a tree. Gives the pairs that
    /// were scored. A small cloud gets its tree once planning each search has taken as long as that.
    pub fn walk_one(&self, task: &Task<'_>, query: &[f64], results: SharedRows<'_>) -> Option<u64> {
        if let Some(tree) = self.sole_tree() {
            return Some(tree::search_one(task, tree, query, results));
        }
        let (plan, way) = (task.plan(1), Strategy::Pruned);
        let need = self.lacking(way)?.need(plan.building_seconds(way))?;
        let is_open = self.forced.is_none() && self.is_served_by(way);
        if is_open && plan.lost_by_planning().is_some_and(|loss| need.is_due_after(loss)) {
            self.build(way, task.points).ok()?;
        }
        None
    }

    /// An offer from each tactic that is open. They count how the points have turned out so far,
    /// unless those are taken to be `ordinary`.
    pub fn offers(
        &self,
        plan: &HostPlan,
        ordinary: bool,
        is_open: impl Fn(Tactic) -> bool,
    ) -> Vec<Offer<'_, Tactic>> {
        let cells = plan.cells.or_else(|| self.structure.plan(plan));
        let has_cells = self.structure.cells.get().is_some();
        let offer = |way @ Tactic { strategy, saving }| {
            let by_cells = saving == Saving::Cells;
            let blurs = |cells: CellPlan, arithmetic| {
                let frames = if by_cells { cells } else { cells.in_one_frame() };
                frames.blurs(arithmetic, plan.load.space.columns)
            };
            let may_be = match cells.and_then(|cells| Some((cells, self.arithmetic(strategy)?))) {
                None => !by_cells,
                Some((cells, own)) if !ordinary && blurs(cells, own) => false,
                Some(_) if has_cells => by_cells,
                Some((cells, _)) => !by_cells || !cells.is_hopeless(),
            };
            let works = || self.retirement(strategy).is_none() && self.is_served_by(strategy);
            if !(may_be && works() && is_open(way)) {
                return None;
            }
            let plan = HostPlan { cells: cells.filter(|_| by_cells), ..*plan };
            let experience =
                if ordinary { Experience::default() } else { self.experience(strategy) };
            let building = plan.building_seconds(strategy);
            let need =
                match plan.cells.and_then(|cells| self.structure.lacking_cells(&plan, &cells)) {
                    Some(need) => Some(Need { cost: need.cost + building, ..need }),
                    None => self.lacking(strategy).and_then(|own| own.need(building)),
                };
            Some(Offer { way, seconds: plan.seconds(strategy, experience), needs: [need, None] })
        };
        let tactics = STRATEGIES.map(|strategy| {
            [Saving::None, Saving::Cells].map(|saving| Tactic { strategy, saving })
        });
        tactics.into_iter().flatten().filter_map(offer).collect()
    }

    /// An offer from each screen on this prefix.
    pub fn offers_of(&self, prefix: PrefixPlan, plan: &HostPlan) -> Vec<Offer<'_, Tactic>> {
        let offer = |strategy| {
            let scanner = self
                .prefix_scanner(strategy, prefix.width)
                .filter(|_| self.retirement(strategy).is_none())?;
            let [seconds, building] = plan.by_prefix(strategy, prefix);
            let need = self
                .structure
                .prefix_account
                .need(building)
                .filter(|_| self.structure.known_prefix(&scanner).is_none());
            Some(Offer {
                way: Tactic { strategy, saving: Saving::Prefix(prefix.width) },
                seconds,
                needs: [need, None],
            })
        };
        STRATEGIES.into_iter().filter_map(offer).collect()
    }

    /// Writes the answers that a strategy can prove, and returns the other queries. What it needs must
    /// have been built.
    pub fn answer(
        &self,
        tactic @ Tactic { strategy, saving }: Tactic,
        (task, results): (Task<'_>, SharedRows<'_>),
        queries: Pending,
        report: &mut Report,
    ) -> Result<Pending> {
        self.retirement(strategy).cloned().map_or(Ok(()), Err)?;
        let (plan, rows) = (task.plan(queries.count()), &queries.into_rows());
        let plan = HostPlan {
            cells: self.structure.cells.get().and_then(|_| self.structure.plan(&plan)),
            ..plan
        };
        let threads = plan.threads_for(strategy, self.experience(strategy));
        let is_nearest = task.search.harvest.is_none();
        let screens = self.arithmetic(strategy).filter(|_| is_nearest);
        let mask = screens.and_then(|_| self.mask_without_duplicates(&task));
        let search = Search { mask: mask.as_deref().or(task.search.mask), ..task.search };
        let task = Task { search, ..task };
        let outcome = self.run(tactic, &Assignment { task, rows, results, threads })?;

        let mut left = Vec::from_iter(outcome.unsettled.iter().map(|&(row, _)| row));
        left.sort_unstable();
        if is_nearest && HostPlan::learns(strategy) && !rows.is_empty() {
            self.learn(strategy, plan.experience(strategy, outcome.scored, left.len()));
        }
        if saving != Saving::None {
            report.route = saving.route();
        }
        report.rescored += outcome.scored;
        report.exact_queries += if strategy == Strategy::Exact { rows.len() as u64 } else { 0 };
        Ok(Pending::Listed(left))
    }
}
