//! Which savings a search may look for, on the host and on a device alike.

use crate::host::Axes;
use crate::model::{Route, Search};
use crate::plan::{CellPlan, Load, PrefixPlan, Saving};

pub(super) struct Savings {
    pub cells: bool,
    pub prefix: bool,
    /// One that a test has asked for, however little it rules out.
    pub forced: Option<Saving>,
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

    /// The prefixes to offer, once the axes are known.
    pub fn prefixes(&self, axes: Option<&Axes>, search: &Search<'_>) -> Vec<PrefixPlan> {
        match axes.filter(|_| self.prefix) {
            Some(_) if self.forced.is_some() => vec![PrefixPlan::FORCED],
            axes => axes.into_iter().flat_map(|axes| axes.plans(search)).collect(),
        }
    }
}
