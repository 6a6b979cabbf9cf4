//! Takes queries through one screen, in batches that fit the budget.

use std::collections::BTreeMap;

use super::classes::Class;
use super::copies::Copies;
use super::finish::finish;
use super::nominate::{Blocking, Round, Scratch, Screening};
use super::packed::Packed;
use super::probe::{admit, if_usable};
use super::{Finisher, Job, Slots};
use crate::Result;
use crate::accelerator::Run;
use crate::plan::{Attempt, Batch, ScanShape};
use crate::strategy::{Scan, ScanKernel};

/// The queries that are given a second attempt before it is judged for the rest.
const TRIAL_QUERIES: usize = 64;

/// Queries without an answer, each with the radius for another attempt.
type Unsettled = BTreeMap<u32, f32>;

pub(super) struct Screener<'a> {
    pub job: &'a Job<'a>,
    pub packed: &'a Packed,
    pub copies: Option<&'a Copies>,
}

impl Screener<'_> {
    /// Returns the queries that it could not settle.
    pub fn screen(
        &self,
        run: &mut Run<'_, '_>,
        pending: &[u32],
        finisher: &mut Finisher<'_>,
    ) -> Result<Vec<u32>> {
        let (mut missed, mut unsettled) = (Unsettled::new(), Unsettled::new());
        self.attempt(run, (pending, None), finisher, &mut missed)?;

        let rows: Vec<u32> = missed.keys().copied().collect();
        let step = (rows.len() / TRIAL_QUERIES).max(1);
        let trial: Vec<u32> = rows.iter().copied().step_by(step).collect();
        let others: Vec<u32> = rows.chunks(step).flat_map(|chunk| &chunk[1..]).copied().collect();
        self.attempt(run, (&trial, Some(&missed)), finisher, &mut unsettled)?;
        if 2 * unsettled.len() <= trial.len() {
            self.attempt(run, (&others, Some(&missed)), finisher, &mut unsettled)?;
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
        Ok(unsettled.into_keys().collect())
    }

    fn attempt(
        &self,
        run: &mut Run<'_, '_>,
        (pending, radii): (&[u32], Option<&Unsettled>),
        finisher: &mut Finisher<'_>,
        unsettled: &mut Unsettled,
    ) -> Result<()> {
        for class in Class::all(self.job, pending) {
            if !self.screen_class(run, (&class, radii), finisher, unsettled)? {
                unsettled.extend(class.rows.iter().map(|&row| (row, f32::INFINITY)));
            }
        }
        Ok(())
    }

    /// The kernel for so many queries in a cloud, or else the one for many, if that works.
    fn kernel(&self, run: &Run<'_, '_>, queries: usize) -> Result<Option<ScanKernel>> {
        let Packed { screen, bound, .. } = *self.packed;
        let wants_same_label = self.job.request.labels.map(|labels| labels.wants_same);
        for queries in [queries, usize::MAX] {
            let scan = Scan { bound, queries, wants_same_label };
            if let Some(kernel) = if_usable(admit(run.accelerator, screen, &scan))? {
                return Ok(Some(kernel));
            }
        }
        Ok(None)
    }

    /// Returns false if there is no kernel, or no room for even one query's candidates.
    fn screen_class(
        &self,
        run: &mut Run<'_, '_>,
        (class, radii): (&Class<'_>, Option<&Unsettled>),
        finisher: &mut Finisher<'_>,
        unsettled: &mut Unsettled,
    ) -> Result<bool> {
        let Self { job, packed, copies } = *self;
        let work = class.work(job, packed.layout.columns, job.scanned_k());
        let Some(kernel) = &self.kernel(run, work.queries / class.runs.len())? else {
            return Ok(false);
        };
        let screening = Screening { job, packed, kernel, copies };
        let blocking = |queries| blocking(kernel, class, queries);
        // The blocks of small clouds are partly empty.
        let block = match class.runs.len() {
            1 => kernel.shape.block,
            _ => work.queries.div_ceil(blocking(work.queries).most_blocks),
        };
        let batch = &Batch::plan(
            &ScanShape { block, ..kernel.shape },
            (&work, if radii.is_some() { Attempt::Second } else { Attempt::First }),
            |queries| screening.own_sizes(queries, blocking(queries)).iter().sum(),
            &run.budget,
        );
        log::trace!("{}: {batch:?}", packed.screen.strategy());
        let blocking = blocking(batch.queries);
        let sizes = screening.scratch_sizes(batch, blocking);
        if sizes.iter().sum::<usize>() > run.budget.work_bytes {
            return Ok(false);
        }

        for (rows, blocks) in self.rounds(class, batch.queries, blocking) {
            let lease = run.lease(sizes)?;
            let scratch = Scratch::new(&lease.buffers);
            let round = Round {
                batch,
                slots: Slots::new(run, rows, scratch.query_rows)?,
                block_size: blocking.size,
                blocks: &blocks,
                radii: match radii {
                    Some(radii) => Some(rows.iter().map(|row| radii[row]).collect()),
                    None => self.callers_radii(rows, finisher),
                },
                scratch,
            };
            screening.nominate(run, &round)?;
            let outcome = finish(run, &screening, &round, finisher)?;
            run.finish_with(lease)?;
            run.report.rescored += outcome.rescored;
            run.progress.advance(rows.len() - outcome.unsettled.len(), job.shard.rows)?;
            unsettled.extend(outcome.unsettled);
        }
        Ok(true)
    }

    /// The caller's radius in each query's packed units, where the device cannot work that out.
    fn callers_radii(&self, rows: &[u32], finisher: &Finisher<'_>) -> Option<Vec<f32>> {
        let Finisher::Host(originals, _) = finisher else { return None };
        let (space, gain) = (self.job.request.space, self.packed.layout.format.gain());
        let mut placed = vec![0.0; space.dimensions()];
        let radius = |&row: &u32| {
            let factor = space.place(originals.queries, row as usize, true, &mut placed);
            let scale = originals.frame.packed_scale(space, factor, gain);
            space.packed_length(self.job.request.radius, scale)
        };
        Some(rows.iter().map(radius).collect())
    }

    /// Cuts a class into batches: the rows of each, and its list of blocks.
    fn rounds<'c>(
        &self,
        class: &'c Class<'_>,
        most_queries: usize,
        blocking: Blocking,
    ) -> Vec<(&'c [u32], Vec<[u32; 4]>)> {
        let (clouds, tile) = (&self.job.shard.clouds, self.packed.layout.tile);
        if clouds.count() == 1 {
            return class.rows.chunks(most_queries).map(|rows| (rows, Vec::new())).collect();
        }
        let positions = clouds.positions(tile);
        let (mut rounds, mut blocks, mut start, mut slots) = (Vec::new(), Vec::new(), 0, 0);
        for &(cloud, mut left) in &class.runs {
            let (first_tile, tiles) =
                (positions[cloud] as usize / tile, clouds.size(cloud).div_ceil(tile));
            while left > 0 {
                let taken = left.min(blocking.size).min(most_queries - slots);
                blocks.push([slots, taken, first_tile, tiles].map(|value| value as u32));
                (slots, left) = (slots + taken, left - taken);
                let is_full = slots == most_queries || blocks.len() == blocking.most_blocks;
                if is_full || start + slots == class.rows.len() {
                    rounds.push((&class.rows[start..start + slots], std::mem::take(&mut blocks)));
                    (start, slots) = (start + slots, 0);
                }
            }
        }
        rounds
    }
}

/// Blocks no larger than the kernel's, and as even as it allows, for a batch of so many queries.
fn blocking(kernel: &ScanKernel, class: &Class<'_>, queries: usize) -> Blocking {
    let counts = || class.runs.iter().map(|&(_, count)| count);
    let longest = counts().max().unwrap_or(1).min(queries);
    let size = longest.div_ceil(kernel.shape.blocks(longest)).next_multiple_of(kernel.query_tile);
    let all_blocks: usize = counts().map(|count| count.div_ceil(size)).sum();
    let most_blocks = (all_blocks * queries).div_ceil(class.rows.len());
    Blocking { size, most_blocks }
}
