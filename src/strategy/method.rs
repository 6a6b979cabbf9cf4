//! What a strategy has to do.

use super::consume::Consuming;
use super::finish::contract::Finish;
#[cfg(any(test, feature = "cli"))]
use super::screen::scanner::Scanner;
use super::shard_search::ShardSearch;
use crate::compute::{Accelerator, Run, Source};
use crate::index::Structure;
use crate::model::{Limits, Pending, Result, Space, Strategy};
use crate::plan::{Budget, CellPlan, Experiences, Load};

/// What a strategy estimates its time from.
#[derive(Clone, Copy)]
pub(crate) struct Estimating<'a> {
    pub limits: &'a Limits,
    pub budget: Budget,
    pub load: Load,
    pub experiences: Experiences,
    /// Set if the screens are to go by cells.
    pub cells: Option<CellPlan>,
}

impl<'a> Estimating<'a> {
    /// For data that behaves as the estimates expect.
    pub fn ordinary(limits: &'a Limits, budget: Budget, load: Load) -> Self {
        Self { limits, budget, load, experiences: Experiences::default(), cells: None }
    }
}

/// The code behind a [`Strategy`].
pub(crate) trait Method: Sync {
    fn strategy(&self) -> Strategy;

    /// What it builds on each shard, or `None` if it cannot serve this space on this device.
    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure>;

    /// How long it would take, with what it builds at hand. That is infinite where `auto` must not
    /// use it. It may give any time of `to_beat` or more, once it knows that it is no faster.
    fn seconds(&self, estimating: &Estimating<'_>, to_beat: f64) -> f64;

    /// Whether it serves this kind of search. Most know only the k nearest, and no periodic box.
    fn can_take(&self, load: &Load) -> bool {
        !load.is_within && !load.wraps
    }

    /// Whether it can take the queries that another strategy has left.
    fn can_follow(&self) -> bool;

    /// Whether it can settle every query with no read by the host.
    fn runs_unsteered(&self) -> bool {
        false
    }

    /// Whether it sees every bad value as it reads the rows, so that they need no pass of their own.
    fn checks_rows(&self) -> bool {
        false
    }

    /// The programs that its first search of such a load is likely to need, if they are several and are needed one
    /// after another.
    fn likely_sources(&self, _limits: &Limits, _load: &Load) -> Vec<Source> {
        Vec::new()
    }

    /// Is `Unsupported` if its kernels turn out not to work on the device.
    fn admit(&self, _accelerator: &Accelerator, _space: Space) -> Result<()> {
        Ok(())
    }

    /// Writes the answers that it can prove, and returns the other queries.
    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending>;

    /// Gives the consumer all the pairs of the queries that it can settle, and returns the others.
    fn consume(
        &self,
        _run: &mut Run<'_>,
        _consuming: &mut Consuming<'_>,
        pending: Pending,
    ) -> Result<Pending> {
        Ok(pending)
    }

    /// The scan behind it, if it is a screen.
    #[cfg(any(test, feature = "cli"))]
    fn scanner(&self) -> Option<&dyn Scanner> {
        None
    }
}
