//! Takes queries through a screen, and a second time if their first radius proved nothing.

use std::cell::OnceCell;

use super::bands::{Bands, Left};
use super::homes::classes;
use super::launches::Launches;
use super::staging::{Staged, Staging};
use crate::compute::{Resident, Run};
use crate::model::{Format, Result, if_able};
use crate::plan::{Attempt, BandPlan, Experience};
use crate::strategy::classes::Class;
use crate::strategy::finish::contract::Finish;
use crate::strategy::scratch::Scratch;
use crate::system::lock;

/// The queries that are given a second attempt before it is judged for the rest.
const TRIAL_QUERIES: usize = 64;

/// By cells, an attempt for so many takes hardly longer than that trial would.
const FEW_BY_CELLS: usize = 2048;

/// By cells, the hits that had room give a smaller radius each time, so further attempts can succeed.
const MOST_ATTEMPTS_BY_CELLS: usize = 4;

/// Queries without an answer, each with the radius for another attempt.
type Unsettled = Vec<(u32, f32)>;

/// The queries ascend.
fn radius_of(unsettled: &Unsettled, row: u32) -> f32 {
    unsettled[unsettled.partition_point(|&(own, _)| own < row)].1
}

pub(super) struct Attempts<'a> {
    staging: Staging<'a>,
    /// By cells, those that the first attempt has found.
    homes: OnceCell<Resident>,
}

impl<'a> Attempts<'a> {
    pub fn new(staging: Staging<'a>) -> Self {
        Self { staging, homes: OnceCell::new() }
    }

    /// Returns the queries that it could not settle.
    pub fn make(
        &self,
        run: &mut Run<'_>,
        pending: &[u32],
        finish: &mut dyn Finish,
    ) -> Result<Vec<u32>> {
        let mut missed = match self.attempt_in_bands(run, pending, finish)? {
            None => self.attempt(run, pending, None, finish)?,
            Some(Left { missed, untried }) => {
                [self.attempt(run, &untried, None, finish)?, missed].concat()
            }
        };
        missed.sort_unstable_by_key(|&(row, _)| row);

        let rows: Vec<u32> = missed.iter().map(|&(row, _)| row).collect();
        let is_few = self.staging.on.cells.is_some() && rows.len() <= FEW_BY_CELLS;
        let step = if is_few { 1 } else { (rows.len() / TRIAL_QUERIES).max(1) };
        let trial: Vec<u32> = rows.iter().copied().step_by(step).collect();
        let others: Vec<u32> = rows.chunks(step).flat_map(|run| &run[1..]).copied().collect();
        let mut unsettled = self.attempt_again(run, &trial, &missed, finish)?;
        if 2 * unsettled.len() <= trial.len() {
            unsettled.extend(self.attempt_again(run, &others, &missed, finish)?);
        } else {
            unsettled.extend(others.into_iter().map(|row| (row, f32::INFINITY)));
        }
        if !rows.is_empty() {
            log::debug!(
                "{} queries needed a second attempt; {} remain",
                rows.len(),
                unsettled.len()
            );
        }
        let mut left = Vec::from_iter(unsettled.into_iter().map(|(row, _)| row));
        left.sort_unstable();
        Ok(left)
    }

    fn attempt_again(
        &self,
        run: &mut Run<'_>,
        rows: &[u32],
        radii: &Unsettled,
        finish: &mut dyn Finish,
    ) -> Result<Unsettled> {
        let mut open = Vec::from_iter(rows.iter().map(|&row| (row, radius_of(radii, row))));
        let mut left = Unsettled::new();
        for _ in 1..if self.staging.on.cells.is_some() { MOST_ATTEMPTS_BY_CELLS } else { 2 } {
            let rows = Vec::from_iter(open.iter().map(|&(row, _)| row));
            let mut latest = self.attempt(run, &rows, Some(&open), finish)?;
            left.extend(
                latest.extract_if(.., |&mut (row, radius)| radius >= radius_of(&open, row)),
            );
            latest.sort_unstable_by_key(|&(row, _)| row);
            open = latest;
        }
        Ok([left, open].concat())
    }

    /// Returns `None` if this is no graph that gains from bands, or if they have no room.
    fn attempt_in_bands(
        &self,
        run: &mut Run<'_>,
        pending: &[u32],
        finish: &mut dyn Finish,
    ) -> Result<Option<Left>> {
        let Staging { on, packed, duplicates, scanner } = self.staging;
        let (load, layout) = (on.load(pending.len()), packed.packing.layout);
        if !load.is_mutual || duplicates.is_some() || on.cells.is_some() {
            return Ok(None);
        }
        let Some(kernel) = &self.staging.kernel(run, pending.len(), false)? else {
            return Ok(None);
        };
        let experience = self.staging.experience();
        let (device, scan) = ((run.limits(), &run.budget), (&kernel.shape, layout));
        let Some(plan) = &BandPlan::new(device, &load, scan, experience) else {
            return Ok(None);
        };
        log::trace!("{}: {plan:?}", scanner.strategy());
        Bands::new(Launches { on, packed, kernel, visiting: None, duplicates }, plan)
            .attempt(run, pending, finish)
    }

    fn attempt(
        &self,
        run: &mut Run<'_>,
        pending: &[u32],
        radii: Option<&Unsettled>,
        finish: &mut dyn Finish,
    ) -> Result<Unsettled> {
        let given_up = |rows: &[u32]| Vec::from_iter(rows.iter().map(|&row| (row, f32::INFINITY)));
        let Staging { on, packed, .. } = self.staging;
        let Some(classes) = if_able(classes(run, (on, packed), pending, self.homes.get()))? else {
            return Ok(given_up(pending));
        };
        let mut unsettled = Unsettled::new();
        for class in classes {
            let _ = class.homes.clone().map(|homes| self.homes.set(homes));
            match self.attempt_class(run, &class, radii, finish)? {
                Some(left) => unsettled.extend(left),
                None => unsettled.extend(given_up(&class.rows)),
            }
        }
        Ok(unsettled)
    }

    /// Returns `None` if there is no kernel, or no room for even one query's candidates.
    fn attempt_class(
        &self,
        run: &mut Run<'_>,
        class: &Class<'_>,
        radii: Option<&Unsettled>,
        finish: &mut dyn Finish,
    ) -> Result<Option<Vec<(u32, f32)>>> {
        let (on, layout, is_first) =
            (self.staging.on, self.staging.packed.packing.layout, radii.is_none());
        let attempt = if is_first { Attempt::First } else { Attempt::Second };
        let Some(staged) = &self.staging.stage(run, class, attempt, |_| 0)? else {
            return Ok(None);
        };
        let (Staged { kernel, shape, plan, sizes, .. }, launches) = (staged, staged.launches());

        let mut unsettled = Vec::new();
        for blocks in staged.chunks(class) {
            let radii = match radii {
                Some(radii) => Some(blocks.rows.iter().map(|&row| radius_of(radii, row)).collect()),
                None => finish
                    .originals()
                    .map(|originals| originals.packed_radii(blocks.rows, layout.format.gain())),
            };
            let lease = run.lease(*sizes)?;
            let scratch = Scratch::new(&lease.buffers);
            let screened = launches.screen(run, &blocks, plan, scratch, radii.as_deref())?;
            let outcome = finish.candidates(run, on, screened)?;
            run.wait_and_recycle(lease)?;
            run.report.rescored += outcome.scored;
            // On the whole, f32 has room to spare, and what it misses says little of the next search.
            let (arithmetic, by_cells) =
                (self.staging.packed.packing.bound.arithmetic, on.cells.is_some());
            if is_first && (by_cells || layout.format != Format::F32) {
                let (queries, missed) = (blocks.rows.len() as u64, outcome.unsettled.len() as u64);
                lock(on.experiences()).of(arithmetic).add(Experience {
                    queries,
                    missed,
                    candidates: outcome.candidates,
                    expected: queries * plan.expected_hits(&kernel.shape, shape) as u64,
                });
            }
            let settled = blocks.rows.len() - outcome.unsettled.len();
            on.search.progress.advance(settled, on.points().count())?;
            unsettled.extend(outcome.unsettled);
        }
        Ok(Some(unsettled))
    }
}
