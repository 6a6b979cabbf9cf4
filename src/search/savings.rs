//! Which savings a search may look for, on the host and on a device alike.

use crate::host::Axes;
use crate::model::{Route, Search};
use crate::plan::{CellPlan, HostPlan, Load, PrefixPlan, Saving};

pub(super) struct Savings {
    pub cells: bool,
    pub prefix: bool,
    /// One that a test has asked for, however little it rules out.
    pub forced: Option<Saving>,
}

/// Those that are still to be taken.
#[derive(Clone, Copy)]
pub(super) struct Looks {
    pub cells: bool,
    pub axes: bool,
}

impl Looks {
    /// What they take the host, for so many cells.
    pub fn seconds(self, host: &HostPlan, cells: usize) -> f64 {
        let for_cells = if self.cells { host.look_seconds(cells) } else { 0.0 };
        for_cells + if self.axes { host.axes_seconds() } else { 0.0 }
    }
}

impl Savings {
    pub const NONE: Self = Self { cells: false, prefix: false, forced: None };

    /// Whoever forces a strategy is testing it as it is, unless they force a route too.
    pub fn of(search: &Search<'_>, load: &Load, has_forced_strategy: bool) -> Self {
        let is_wanted = |may_pay: bool| search.route.is_some() || may_pay && !has_forced_strategy;
        let cells = is_wanted(CellPlan::may_pay(load)) && CellPlan::serves(search, load);
        let prefix = is_wanted(PrefixPlan::may_pay(load)) && PrefixPlan::serves(search, load);
        let forced = match search.route {
            Some(Route::Cells) if cells => Some(Saving::Cells),
            Some(Route::Prefix) if prefix => Some(Saving::Prefix(PrefixPlan::FORCED.width)),
            _ => None,
        };
        Self { cells, prefix, forced }
    }

    pub fn lacking(&self, has_look: bool, axes: Option<&Axes>) -> Option<Looks> {
        let looks = Looks { cells: self.cells && !has_look, axes: self.prefix && axes.is_none() };
        (looks.cells || looks.axes).then_some(looks)
    }

    /// The prefixes to offer, once the axes are known.
    pub fn prefixes(&self, axes: Option<&Axes>, search: &Search<'_>) -> Vec<PrefixPlan> {
        match axes.filter(|_| self.prefix) {
            Some(_) if self.forced.is_some() => vec![PrefixPlan::FORCED],
            axes => axes.into_iter().flat_map(|axes| axes.plans(search)).collect(),
        }
    }
}
