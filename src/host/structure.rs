//! A shard's look at its points, and the cells and the prefixes that come of it. All are aids.

use std::sync::{Arc, Mutex, OnceLock};

use super::look::{Axes, Look};
use super::screen::{Cells, Framer, Packed, Scanner};
use crate::model::{Error, Frame, Packing, Points, Result, Route};
use crate::plan::ledger::{Account, Need};
use crate::plan::{CellPlan, HostPlan};
use crate::system::lock;

/// What is known of how a shard's points lie.
#[derive(Default)]
pub(crate) struct Structure {
    look: OnceLock<(Framer, Look)>,
    pub look_account: Account,
    pub(super) cells: OnceLock<Arc<Cells>>,
    cells_account: Account,
    /// With the frame of their prefixes.
    axes: OnceLock<(Frame, Axes)>,
    prefixes: Mutex<Vec<(Packing, Arc<Packed>)>>,
    pub(super) prefix_account: Account,
}

impl Structure {
    pub fn has_look(&self) -> bool {
        self.look.get().is_some()
    }

    pub fn axes(&self) -> Option<&Axes> {
        self.axes.get().map(|(_, axes)| axes)
    }

    /// Takes the look for cells, that for axes, or both. `scanner` is that of `vector`.
    pub(super) fn look(
        &self,
        scanner: Scanner,
        points: Points<'_>,
        [of_cells, of_axes]: [bool; 2],
    ) {
        let framer = Framer { scanner, frame: Frame::fit(points, scanner.packing.bound.space) };
        if of_axes {
            let sample = framer.sample(points, Axes::sampled_rows(points.rows()));
            let axes = Axes::new(&sample, framer.columns(), framer.frame.scale);
            // The first axes reach farther than any column does, and int8 has to hold them.
            let own =
                Frame { scale: f64::from(axes.reach).recip(), centre: vec![0.0; framer.columns()] };
            let _ = self.axes.set((framer.frame.followed_by(&own), axes));
        }
        if of_cells {
            let look = framer.look(points, CellPlan::cells_for(points.rows()));
            let _ = self.look.set((framer, look));
        }
    }

    /// The copy that a scanner of a prefix reads, if it has been made.
    pub(super) fn known_prefix(&self, scanner: &Scanner) -> Option<Arc<Packed>> {
        let prefixes = lock(&self.prefixes);
        prefixes.iter().find(|(packing, _)| *packing == scanner.packing).map(|(_, own)| own.clone())
    }

    pub(super) fn prefix(
        &self,
        scanner: &Scanner,
        points: Points<'_>,
        has_room: fn(usize) -> bool,
    ) -> Result<Arc<Packed>> {
        if let Some(known) = self.known_prefix(scanner) {
            return Ok(known);
        }
        let (frame, axes) = self.axes.get().ok_or_else(|| Route::Prefix.inapplicable())?;
        if !has_room(Packed::bytes(scanner, points.rows(), 1)) {
            self.prefix_account.reset();
            return Err(Error::out_of_memory("the host has no room for a prefix"));
        }
        let packed = Arc::new(Packed::of_prefix(scanner, points, frame.clone(), axes)?);
        lock(&self.prefixes).push((scanner.packing, packed.clone()));
        Ok(packed)
    }

    /// What the screens would meet of the cells, as far as the look has shown.
    pub fn plan(&self, plan: &HostPlan) -> Option<CellPlan> {
        let (_, look) = self.look.get().filter(|_| CellPlan::applies(&plan.load))?;
        Some(look.plan(plan.load.k))
    }

    pub(super) fn lacking_cells(&self, plan: &HostPlan, cells: &CellPlan) -> Option<Need<'_>> {
        let seconds = || plan.cells_seconds(plan.load.cloud_points, cells.cells);
        self.cells.get().is_none().then(|| self.cells_account.need(seconds()))?
    }

    /// Says whether it has made cells with several regions.
    pub(super) fn build(&self, points: Points<'_>, has_room: fn(usize) -> bool) -> Result<bool> {
        let Some((framer, look)) = self.look.get().filter(|_| self.cells.get().is_none()) else {
            return Ok(false);
        };
        if !has_room(Cells::bytes(points.rows(), look.count())) {
            self.cells_account.reset();
            return Err(Error::out_of_memory("the host has no room for cells"));
        }
        let _ = self.cells.set(Cells::new(framer, look, points).into());
        Ok(look.regions.len() > 1)
    }
}
