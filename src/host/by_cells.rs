//! When a shard looks at its points, and when it divides them into cells. Both are aids.

use super::screen::{Cells, Look};
use super::shard::{HostShard, Structure};
use super::task::Task;
use crate::model::{Result, Route, Strategy, if_able};
use crate::plan::ledger::{Need, Offer, cheapest, choose, fastest};
use crate::plan::{CellPlan, HostPlan};

impl HostShard {
    /// What the screens meet of the cells, if there are any.
    pub(super) fn cell_plan(&self, k: usize) -> Option<CellPlan> {
        self.structure.cells.get().and(self.structure.look.get()).map(|look| look.plan(k))
    }

    /// Takes the look, and builds the cells, if they are due. The rows then have had their check.
    pub fn consider_cells(&self, task: &mut Task<'_>) -> Result<()> {
        let Structure { look, look_account, cells, cells_account } = &self.structure;
        let (plan, points) = (task.plan(task.queries.rows()), task.points);
        let is_forced = task.search.route == Some(Route::Cells);
        let may_pay = || {
            task.search.route.is_none()
                && CellPlan::may_pay(&plan.load)
                && look.get().is_none_or(|look| !look.plan(plan.load.k).is_hopeless())
        };
        let applies = cells.get().is_none()
            && CellPlan::applies(&plan.load)
            && task.search.point_clouds.count() == 1
            && points.rows() > 0
            && task.search.listed.is_none()
            && (is_forced || may_pay());
        let Some(scanner) = applies.then(|| self.scanner(Strategy::Vector)).flatten() else {
            return Ok(());
        };
        let is_open = |way| self.forced.is_none_or(|forced| forced == way);
        let offers = self.offers(&plan, false, is_open);
        let by_cells = |cells: CellPlan| {
            let is_screen = |way| is_open(way) && self.arithmetic(way).is_some();
            fastest(&self.offers(&HostPlan { cells: Some(cells), ..plan }, false, is_screen))
        };
        let pick = if task.search.prepares { fastest } else { cheapest };
        let Some(plain) = pick(&offers) else { return Ok(()) };

        if look.get().is_none() {
            let ideal = CellPlan::ideal(&plan.load);
            let is_due = |need: Need<'_>| {
                task.search.prepares || need.is_due_after(CellPlan::SHARE_FOR_LOOK * plain.price())
            };
            let could_pay = by_cells(ideal).is_some_and(|offer| offer.seconds < plain.seconds);
            if !(is_forced
                || could_pay
                    && look_account.need(plan.look_seconds(ideal.cells)).is_some_and(is_due))
            {
                return Ok(());
            }
            task.search = task.search.checked()?;
            if let Some(own) = if_able(Look::new(scanner, points))? {
                let _ = look.set(own);
            }
        }
        let Some(look) = look.get() else { return Ok(()) };
        let expected = look.plan(plan.load.k);
        let Some(screen) = by_cells(expected) else { return Ok(()) };
        let packing = plan.building_seconds(screen.way);
        let need = cells_account.need(plan.cells_seconds(points.rows(), expected.cells) + packing);
        // The descent charges the plain offer's own aids.
        let without = Offer {
            way: false,
            seconds: plain.seconds,
            needs: [Need::once(plain.price() - plain.seconds), None],
        };
        let with = Offer { way: true, seconds: screen.seconds, needs: [need, None] };
        if !is_forced
            && !choose(&[without, with], task.search.prepares).is_some_and(|taken| taken.way)
        {
            return Ok(());
        }

        task.search = task.search.checked()?;
        let has_room = (self.has_room)(Cells::bytes(points.rows(), expected.cells));
        match has_room.then(|| if_able(look.cells(points))).transpose()?.flatten() {
            None => cells_account.reset(),
            Some(own) => {
                log::info!(
                    "{} cells leave about {:.3} of the pairs",
                    expected.cells,
                    expected.share
                );
                let _ = cells.set(own.into());
                // Its copy has been paid for with them.
                self.lacking(screen.way).inspect(|account| account.charge(packing));
            }
        }
        self.forced.map_or(Ok(()), |forced| self.build(forced, points))
    }
}
