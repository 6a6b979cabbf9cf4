//! A second, more compact copy of a shard, for searches with few queries.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::probe::{admit, if_usable};
use super::screen::Screener;
use super::{Finisher, Job};
use crate::Result;
use crate::accelerator::Run;
use crate::data::unless_full;
use crate::plan::Work;
use crate::strategy::{self, Scan};

/// How the compact copy has fared on one shard.
#[derive(Default)]
pub(super) struct Shortcut {
    /// The searches that it would have suited. Packing does not pay for the first alone.
    chances: AtomicU32,
    /// The searches that it failed to settle, less a share of those that it did.
    debt: AtomicU32,
}

const FAILURE_COST: u32 = 4;
const MOST_DEBT: u32 = 3 * FAILURE_COST;

impl Shortcut {
    /// Returns the queries that are unsettled, or `None` if it was not tried.
    pub fn take(
        &self,
        run: &mut Run<'_, '_>,
        job: &Job<'_>,
        finisher: &mut Finisher<'_>,
    ) -> Result<Option<Vec<u32>>> {
        let (shard, space, queries) = (job.shard, job.request.space, job.queries.count);
        let (points, columns) = (shard.rows, space.columns);
        let work = Work { points, fewest_points: points, queries, columns, k: job.k };
        let is_open = !shard.design.is_forced
            && shard.clouds.count() == 1
            && self.debt.load(Relaxed) < MOST_DEBT;
        if let Some((screen, bound)) = strategy::shortcut(run.limits(), space, &work)
            && is_open
            && self.chances.fetch_add(1, Relaxed) > 0
            && if_usable(admit(run.accelerator, screen, &Scan::plain(bound)))?.is_some()
            && let Some(packed) = unless_full(shard.other_copy(run, (screen, bound)))?
        {
            let all: Vec<u32> = (0..queries as u32).collect();
            let pending =
                Screener { job, packed: &packed, copies: None }.screen(run, &all, finisher)?;
            let revised = |debt: u32| {
                Some(if pending.is_empty() { debt.saturating_sub(1) } else { debt + FAILURE_COST })
            };
            let _ = self.debt.fetch_update(Relaxed, Relaxed, revised);
            run.report.strategy = screen.strategy();
            return Ok(Some(pending));
        }
        Ok(None)
    }
}
