//! The host as the back end of a descent.

use super::descent::{Backend, descend};
use super::savings::{Looks, Savings};
use crate::host::{HostShard, STRATEGIES, Task};
use crate::index::{HostReplica, Rows, has_room_on_host};
use crate::model::{
    Arithmetic, Error, ErrorKind, Pending, Points, Report, Result, ResultRows, Search, SharedRows,
    Strategy, if_able,
};
use crate::plan::ledger::{Need, Offer};
use crate::plan::{CellPlan, HostPlan, Saving, Tactic};
use crate::system::parallel;

/// The points that are searched at a time, when the host has no room to keep anything on them all.
const SHARD_BYTES: usize = 32 << 20;

pub(crate) fn search_on_host(
    replica: &HostReplica,
    queries: Points<'_>,
    search: Search<'_>,
    mut results: ResultRows<'_>,
    report: &mut Report,
) -> Result<()> {
    let points = replica.source.points();
    let is_small = points.rows() * points.row_bytes() <= SHARD_BYTES;
    let whole = search.tentatively(|search| {
        let task = Task { points, offset: 0, queries, search };
        answer_shard(&replica.shard, task, &mut results, is_small, report)
    });
    match whole {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            log::info!("searching a shard at a time, since {error}");
            let all = Rows::from(replica.source.clone());
            search_in_shards(
                |range| all.slice(range),
                points.row_bytes(),
                queries,
                search,
                results,
                report,
            )
        }
        done => done,
    }
}

/// Keeps nothing: each shard's points come from `fetch`, and what is built on them is dropped again.
pub(super) fn search_in_shards<'a>(
    fetch: impl Fn(std::ops::Range<usize>) -> Result<Rows<'a>>,
    row_bytes: usize,
    queries: Points<'_>,
    search: Search<'_>,
    mut results: ResultRows<'_>,
    report: &mut Report,
) -> Result<()> {
    for range in parallel::ranges(search.point_clouds.total_rows(), SHARD_BYTES / row_bytes) {
        let (mut points, offset) = (fetch(range.clone())?, range.start);
        let points = points.move_to_host()?.points();
        let shard =
            HostShard::new(search.space, search.point_clouds, range.clone(), has_room_on_host);
        results.add_part(range, |mut part| {
            let task = Task { points, offset, queries, search: Search { k: part.k, ..search } };
            answer_shard(&shard, task, &mut part, true, report)
        })?;
    }
    Ok(())
}

/// Is `OutOfMemory` if a strategy that is worth building has no room, unless it `makes_do`.
fn answer_shard(
    shard: &HostShard,
    task: Task<'_>,
    results: &mut ResultRows<'_>,
    makes_do: bool,
    report: &mut Report,
) -> Result<()> {
    let (count, results) = (results.len(), results.share());
    let savings = Savings::of(&task.search, &task.plan(1).load, shard.forced.is_some());
    let mut host = OnHost { shard, task, results, makes_do, report, savings };
    descend(&mut host, count, task.search.prepares).map(drop)
}

struct OnHost<'a> {
    shard: &'a HostShard,
    task: Task<'a>,
    results: SharedRows<'a>,
    makes_do: bool,
    report: &'a mut Report,
    savings: Savings,
}

fn ideal_cells(plan: &HostPlan) -> CellPlan {
    CellPlan::ideal(&plan.load, CellPlan::cells_for(plan.load.cloud_points))
}

impl OnHost<'_> {
    fn lacking_looks(&self) -> Option<Looks> {
        self.savings.lacking(self.shard.structure.has_look(), self.shard.structure.axes())
    }

    /// The strategies that read the caller's rows in place check them as they go.
    fn check_for(&mut self, strategy: Strategy) -> Result<()> {
        if !HostPlan::reads_in_place(strategy) {
            self.task.search = self.task.search.checked()?;
        }
        Ok(())
    }
}

impl Backend for OnHost<'_> {
    fn forced(&self) -> Option<Strategy> {
        if self.task.search.listed.is_some() {
            return Some(Strategy::Exact);
        }
        let forced = self.shard.forced?;
        Some(if self.task.plan(1).can_take(forced) { forced } else { Strategy::Exact })
    }

    fn planned(&self) -> Option<Strategy> {
        None
    }

    fn offers(
        &self,
        queries: &Pending,
        ordinary: bool,
        is_open: &dyn Fn(Tactic) -> bool,
    ) -> Vec<Offer<'_, Tactic>> {
        let plan = self.task.plan(queries.count());
        let cells = (self.savings.forced == Some(Saving::Cells)).then(|| ideal_cells(&plan));
        let mut offers = self.shard.offers(&HostPlan { cells, ..plan }, ordinary, is_open);
        let prefixes = self.savings.prefixes(self.shard.structure.axes(), &self.task.search);
        offers.extend(
            prefixes
                .into_iter()
                .flat_map(|own| self.shard.offers_of(own, &plan))
                .filter(|own| is_open(own.way)),
        );
        offers
    }

    fn forced_saving(&self) -> Option<Saving> {
        self.savings.forced
    }

    fn lacking_look(&self, _has_lost: bool) -> Option<Need<'_>> {
        let (looks, plan) = (self.lacking_looks()?, self.task.plan(1));
        self.shard.structure.look_account.need(looks.seconds(&plan, ideal_cells(&plan).cells))
    }

    fn look(&mut self, queries: &Pending, to_beat: f64) -> Result<bool> {
        let Some(looks) = self.lacking_looks() else { return Ok(false) };
        let plan = self.task.plan(queries.count());
        let ideal = HostPlan { cells: Some(ideal_cells(&plan)), ..plan };
        let offers = self.shard.offers(&ideal, true, |way| way.saving == Saving::Cells);
        let wanted = [looks.cells && offers.iter().any(|own| own.seconds < to_beat), looks.axes];
        if wanted.contains(&true) {
            self.task.search = self.task.search.checked()?;
            self.shard.look(self.task.points, wanted);
        }
        Ok(wanted.contains(&true))
    }

    fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.shard.arithmetic(strategy)
    }

    fn needs_trial(&self, Tactic { strategy, .. }: Tactic) -> bool {
        match self.task.search.harvest {
            Some(harvest) => self.arithmetic(strategy).is_some() && !harvest.is_telling(),
            None => HostPlan::learns(strategy) && self.shard.experience(strategy).is_untried(),
        }
    }

    fn has_filters(&self) -> bool {
        self.task.search.has_filters()
    }

    fn may_repeat(&self) -> bool {
        self.task.search.harvest.is_none()
    }

    fn hands_on(&self, _: Strategy) -> bool {
        false
    }

    fn is_awkward(&self) -> bool {
        STRATEGIES.into_iter().any(|strategy| self.shard.experience(strategy).is_awkward())
    }

    fn make_ready(&mut self, Tactic { strategy, saving }: Tactic) -> Result<bool> {
        self.check_for(strategy)?;
        let (shard, points) = (self.shard, self.task.points);
        match saving {
            Saving::Prefix(width) => {
                return Ok(if_able(shard.prefix(strategy, width, points))?.is_some());
            }
            Saving::Cells if if_able(shard.build_cells(points))?.is_none() => return Ok(false),
            Saving::Cells | Saving::None => {}
        }
        match shard.build(strategy, points) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.makes_do => Ok(false),
            built => built.map(|()| true),
        }
    }

    fn answer(&mut self, tactic: Tactic, queries: Pending) -> Result<Pending> {
        self.check_for(tactic.strategy)?;
        let (shard, task, results) = (self.shard, self.task, self.results);
        task.search.tentatively(|search| {
            shard.answer(tactic, (Task { search, ..task }, results), queries, self.report)
        })
    }

    fn complain(&self, strategy: Strategy, cause: &Error) -> Error {
        self.shard.retire(strategy, cause)
    }

    fn lacking_duplicates(&self) -> Option<Need<'_>> {
        let need = self.shard.duplicates_account.need(self.task.plan(1).duplicates_seconds());
        need.filter(|_| self.shard.duplicates.get().is_none() && self.task.search.harvest.is_none())
    }

    fn find_duplicates(&mut self) -> Result<bool> {
        Ok(self.shard.find_duplicates(&self.task))
    }

    fn report(&mut self) -> &mut Report {
        self.report
    }
}
