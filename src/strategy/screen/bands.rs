//! A graph's first attempt, in which each pair is scored once. `docs/bounds.md` has the proof.
//!
//! The points are packed anew, by their radii. The bands take their turns from the last, and each
//! scans all the positions up to its own end:
//!
//! ```text
//! | spare | rows that send nothing | smallest radii | ... | band | ... | largest radii |
//! |<----------------------- what the band scans --------------->|
//! ```

use super::blocks::Blocking;
use super::inboxes::Inboxes;
use super::launches::Launches;
use crate::compute::Run;
use crate::model::{NO_ROW, Result, Sorted, if_able};
use crate::plan::BandPlan;
use crate::strategy::finish::contract::Finish;
use crate::strategy::scratch::{SCRATCH_BUFFERS, Scratch};
use crate::system::parallel;

/// No lower bound is within it, so a row with this radius is sent nothing.
const NO_RADIUS: f32 = -1.0;

/// The rows are first dealt to about so many, between the radii of a sample.
const BUCKETS: usize = 255;

pub(crate) struct Bands<'a> {
    launches: Launches<'a>,
    plan: &'a BandPlan,
    blocking: Blocking,
    sizes: [usize; SCRATCH_BUFFERS],
}

/// The queries that the bands have not settled.
#[derive(Default)]
pub(crate) struct Left {
    /// Those that had their attempt, each with the radius for another.
    pub missed: Vec<(u32, f32)>,
    /// The others, which ascend.
    pub untried: Vec<u32>,
}

impl<'a> Bands<'a> {
    pub fn new(launches: Launches<'a>, plan: &'a BandPlan) -> Self {
        let blocking = Blocking::of_one_cloud(launches.kernel, plan.chunk.queries);
        Self { launches, plan, blocking, sizes: launches.scratch_sizes(&plan.chunk, blocking) }
    }

    /// Gives `None` if the device has no room for the bands.
    pub fn attempt(
        &self,
        run: &mut Run<'_>,
        pending: &[u32],
        finish: &mut dyn Finish,
    ) -> Result<Option<Left>> {
        let (points, room) = (self.launches.on.points(), self.plan.chunk.inbox_room);
        if self.sizes.iter().sum::<usize>() > run.budget.work_bytes {
            return Ok(None);
        }
        let Some(inboxes) = if_able(Inboxes::allocate(run, points.count(), room))? else {
            return Ok(None);
        };
        let radii = self.guess_radii(run, pending)?;
        let mut order = Order::new(&radii, self.plan, self.launches.kernel.shape.point_tile);
        let Some(packed) = &if_able(self.launches.packed.reordered(run, points, &order.rows))?
        else {
            return Ok(None);
        };
        let bands = Bands { launches: Launches { packed, ..self.launches }, ..*self };
        let left = bands.take_turns(run, &inboxes, &radii, &mut order, finish);
        if left.is_err() {
            // No command may outlive the inboxes or the packed copy.
            let _ = run.queue.wait();
        }
        left.map(Some)
    }

    /// A radius for each of the points, from the usual sample.
    fn guess_radii(&self, run: &mut Run<'_>, pending: &[u32]) -> Result<Vec<f32>> {
        let (on, plan) = (self.launches.on, &self.plan.radii);
        let blocking = Blocking::of_one_cloud(self.launches.kernel, plan.queries);
        let sizes = self.launches.scratch_sizes(plan, blocking);
        let mut radii = vec![NO_RADIUS; on.points().count()];
        for rows in pending.chunks(plan.queries) {
            let (lease, blocks) = (run.lease(sizes)?, blocking.unlisted(rows));
            let scratch = Scratch::new(&lease.buffers);
            let guessed = self.launches.guess_radii(run, &blocks, plan, scratch)?;
            for (&row, radius) in rows.iter().zip(guessed) {
                radii[row as usize] = radius;
            }
            run.wait_and_recycle(lease)?;
            on.search.progress.advance(0, 0)?;
        }
        Ok(radii)
    }

    fn take_turns(
        &self,
        run: &mut Run<'_>,
        inboxes: &Inboxes,
        radii: &[f32],
        order: &mut Order,
        finish: &mut dyn Finish,
    ) -> Result<Left> {
        let Launches { on, packed, kernel, .. } = self.launches;
        let (mut left, tile, mut end) =
            (Left::default(), kernel.shape.point_tile, order.rows.len());
        inboxes.open(run, radii)?;
        while end > order.first_banded {
            let start = end.saturating_sub(self.plan.chunk.queries).max(order.first_banded);
            let (rows, plan) = (&order.rows[start..end], &self.plan.chunk.unsampled(end / tile));
            let own_radii = Vec::from_iter(rows.iter().map(|&row| radii[row as usize]));
            let (lease, blocks) = (run.lease(self.sizes)?, self.blocking.unlisted(rows));
            let scratch = Scratch::new(&lease.buffers);
            let screened = self.launches.screen(run, &blocks, plan, scratch, Some(&own_radii))?;
            inboxes.exchange(run, screened, packed, order.first_banded..start)?;
            let outcome = finish.candidates(run, on, screened)?;
            let silent = match outcome.unsettled.is_empty() || start == order.first_banded {
                true => Vec::new(),
                false => screened.rows_that_lost_hits(run)?,
            };
            run.wait_and_recycle(lease)?;
            run.report.rescored += outcome.scored;
            let settled = rows.len() - outcome.unsettled.len();
            on.search.progress.advance(settled, on.points().count())?;
            left.missed.extend(outcome.unsettled);
            end = start;

            let Some(still_spare) = order.spare.checked_sub(silent.len()) else {
                log::debug!("too many rows lost hits, so the rest of the graph takes whole scans");
                left.untried = order.rows[order.first_banded..end].to_vec();
                left.untried.sort_unstable();
                break;
            };
            if !silent.is_empty() {
                order.rows[still_spare..order.spare].copy_from_slice(&silent);
                packed.repack(run, on.points(), &order.rows[..order.spare])?;
                order.spare = still_spare;
            }
        }
        Ok(left)
    }
}

/// The row at each position of the packed points. They fill whole tiles.
struct Order {
    rows: Vec<u32>,
    /// So many of the first positions hold no row.
    spare: usize,
    first_banded: usize,
}

impl Order {
    fn new(radii: &[f32], plan: &BandPlan, tile: usize) -> Self {
        let (sorted, others) = deal_to_bands(radii, plan.chunk.queries);
        let spare = (radii.len() + plan.spare_rows).next_multiple_of(tile) - radii.len();
        let (rows, first_banded) = ([vec![NO_ROW; spare], sorted].concat(), spare + others);
        Self { rows, spare, first_banded }
    }
}

/// Orders the rows so that no band has a larger radius than any in the next, and each has its rows in ascending order. Only
/// the first band may be short. The rows with no radius come before it, and it also gives their number.
fn deal_to_bands(radii: &[f32], band_rows: usize) -> (Vec<u32>, usize) {
    let step = radii.len().div_ceil(BUCKETS);
    let mut edges =
        Vec::from_iter(radii.iter().copied().step_by(step).map(|own| own.max(0.0)).chain([0.0]));
    edges.sort_unstable_by(f32::total_cmp);
    let bucket_of = |row: usize| edges.partition_point(|&edge| edge <= radii[row]);
    let (mut rows, buckets) = Sorted::by(radii.len(), edges.len() + 1, bucket_of);

    // Only a bucket that two bands share needs an order within it.
    let (others, mut end) = (buckets.rows(0).end, rows.len());
    while let Some(start) = end.checked_sub(band_rows).filter(|&start| start > others) {
        let shared = buckets.rows(buckets.holding(start));
        let by_radius = |a: &u32, b: &u32| radii[*a as usize].total_cmp(&radii[*b as usize]);
        rows[shared.start..shared.end.min(end)]
            .select_nth_unstable_by(start - shared.start, by_radius);
        end = start;
    }
    parallel::map(rows[others..].rchunks_mut(band_rows).collect(), |band| band.sort());
    (rows, others)
}
