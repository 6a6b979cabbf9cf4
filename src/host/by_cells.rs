//! A shard's look at its points, and the cells that it divides them into. Both are aids.

use std::sync::{Arc, OnceLock};

use super::look::Look;
use super::screen::{Cells, Framer, Scanner};
use crate::model::{Error, Frame, Points, Result};
use crate::plan::ledger::{Account, Need};
use crate::plan::{CellPlan, HostPlan};

/// What is known of how a shard's points lie.
#[derive(Default)]
pub(crate) struct Structure {
    look: OnceLock<(Framer, Look)>,
    look_account: Account,
    pub(super) cells: OnceLock<Arc<Cells>>,
    cells_account: Account,
}

impl Structure {
    /// What the look takes, unless it has been taken.
    pub fn lacking_look(&self, plan: &HostPlan) -> Option<Need<'_>> {
        let seconds = || plan.look_seconds(CellPlan::cells_for(plan.load.cloud_points));
        self.look.get().is_none().then(|| self.look_account.need(seconds()))?
    }

    /// `scanner` is that of `vector`.
    pub(super) fn look(&self, scanner: Scanner, points: Points<'_>) {
        let framer = Framer { scanner, frame: Frame::fit(points, scanner.packing.bound.space) };
        let look = framer.look(points, CellPlan::cells_for(points.rows()));
        let _ = self.look.set((framer, look));
    }

    /// What the screens would meet of the cells, as far as the look has shown. The host packs them in one frame.
    pub fn plan(&self, plan: &HostPlan) -> Option<CellPlan> {
        let (_, look) = self.look.get().filter(|_| CellPlan::applies(&plan.load))?;
        Some(look.plan(plan.load.k).in_one_frame())
    }

    pub(super) fn lacking_cells(&self, plan: &HostPlan, cells: &CellPlan) -> Option<Need<'_>> {
        let seconds = || plan.cells_seconds(plan.load.cloud_points, cells.cells);
        self.cells.get().is_none().then(|| self.cells_account.need(seconds()))?
    }

    pub(super) fn build(&self, points: Points<'_>, has_room: fn(usize) -> bool) -> Result<()> {
        let Some((framer, look)) = self.look.get().filter(|_| self.cells.get().is_none()) else {
            return Ok(());
        };
        if !has_room(Cells::bytes(points.rows(), look.count())) {
            self.cells_account.reset();
            return Err(Error::out_of_memory("the host has no room for cells"));
        }
        let _ = self.cells.set(Cells::new(framer, look, points).into());
        Ok(())
    }
}
