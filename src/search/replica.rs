//! An index as one device holds it: in shards that stay there, or that stream through it.

use std::sync::{Arc, Mutex};

use super::probe::admit;
use super::settle::{if_usable, settle};
use super::shard::{DeviceFrame, Shard, device_element};
use super::{DeviceRows, Finisher, Job};
use crate::accelerator::{Accelerator, Reservation, ResultBuffers, Run};
use crate::frame::Frame;
use crate::parallel::{self, lock};
use crate::plan::{Budget, Placement};
use crate::points::zeroed;
use crate::progress::Progress;
use crate::ranking::Rows;
use crate::strategy::{self, Screen};
use crate::{Error, ErrorKind, Metric, PointSource, Points, Report, Result, Strategy};

/// How often a build that runs out of memory starts again with half as much.
const BUILD_RETRIES: usize = 8;

pub(crate) enum Replica {
    Host(Arc<dyn PointSource>),
    Device(DeviceReplica),
}

pub(crate) struct DeviceReplica {
    pub accelerator: Arc<Accelerator>,
    pub strategy: Strategy,
    frame: Arc<DeviceFrame>,
    shards: Shards,
    /// The caller's values, where the host has to do the f64 work.
    originals: Option<Arc<dyn PointSource>>,
    _reservation: Reservation,
}

enum Shards {
    Resident(Vec<Shard>),
    Streamed { source: Arc<dyn PointSource>, shard_rows: usize, slots: Mutex<Vec<Shard>> },
}

/// The screen to use first, or none for the exact route.
fn choose_screen(
    accelerator: &Accelerator,
    wanted: Strategy,
    dimensions: usize,
) -> Result<Option<&'static dyn Screen>> {
    for screen in strategy::choices(wanted, accelerator.limits(), dimensions) {
        let verdict = admit(accelerator, screen, dimensions, usize::MAX);
        if wanted != Strategy::Auto {
            return verdict.map(|()| Some(screen));
        }
        if if_usable(verdict)? {
            return Ok(Some(screen));
        }
    }
    match wanted {
        Strategy::Auto | Strategy::Exact => Ok(None),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            format!(
                "the {wanted} strategy does not run on {} with {dimensions} dimensions",
                accelerator.device
            ),
        )),
    }
}

impl DeviceReplica {
    /// `share` gives the points in a form that can be kept, should that be needed.
    pub fn build(
        accelerator: &Arc<Accelerator>,
        points: Points<'_>,
        wanted: Strategy,
        share: &mut dyn FnMut() -> Result<Arc<dyn PointSource>>,
    ) -> Result<Self> {
        let mut allowance = usize::MAX;
        for _ in 0..BUILD_RETRIES {
            match Self::build_within(accelerator, points, wanted, share, &mut allowance) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    log::info!("building again in less memory: {error}");
                    accelerator.release_idle();
                }
                built => return built,
            }
        }
        Self::build_within(accelerator, points, wanted, share, &mut allowance)
    }

    /// Takes at most `allowance` bytes, and lowers that to what another try should take.
    fn build_within(
        accelerator: &Arc<Accelerator>,
        points: Points<'_>,
        wanted: Strategy,
        share: &mut dyn FnMut() -> Result<Arc<dyn PointSource>>,
        allowance: &mut usize,
    ) -> Result<Self> {
        let (limits, rows, dimensions) = (accelerator.limits(), points.rows(), points.columns());
        let screen = choose_screen(accelerator, wanted, dimensions)?;
        let layout = screen.map(|screen| screen.layout(limits, dimensions));
        let row_bytes = dimensions * device_element(accelerator, points).bytes;
        let free = accelerator.free_bytes().min(*allowance);
        let placement = Placement::plan(limits, (rows, dimensions), row_bytes, layout, free)?;
        let (shard_rows, count) = match placement {
            Placement::Resident(shard_rows) => (shard_rows, rows.div_ceil(shard_rows)),
            Placement::Streamed(shard_rows) => (shard_rows, 2),
        };
        let bytes = count * Placement::shard_bytes(shard_rows, row_bytes, layout);
        *allowance = (bytes / 2).max(2 * Placement::shard_bytes(1, row_bytes, layout));
        let reservation = accelerator.reserve(bytes)?;
        let strategy = screen.map_or(Strategy::Exact, Screen::strategy);
        log::info!("{rows} points on {}: {strategy} strategy, {placement:?}", accelerator.device);

        let (frame, shards) = accelerator.run_quietly(|run| {
            let frame = DeviceFrame::new(run, Frame::fit(points))?;
            let mut shards = Vec::new();
            for range in parallel::ranges(rows, shard_rows).cycle().take(count) {
                let mut shard = Shard::allocate(run, points, shard_rows, frame.clone(), screen)?;
                // Drivers allocate at first use, so slots for streaming are filled once as well.
                shard.upload(accelerator, points.slice_rows(range.clone()), range.start)?;
                shard.pack(run)?;
                run.queue.flush()?;
                shards.push(shard);
            }
            Ok((frame, shards))
        })?;
        let shards = match placement {
            Placement::Resident(_) => Shards::Resident(shards),
            Placement::Streamed(_) => {
                Shards::Streamed { source: share()?, shard_rows, slots: shards.into() }
            }
        };
        let originals = if limits.fp64 { None } else { Some(share()?) };
        Ok(Self {
            accelerator: accelerator.clone(),
            strategy,
            frame,
            shards,
            originals,
            _reservation: reservation,
        })
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self.shards, Shards::Streamed { .. })
    }

    /// Whether a search can start and end on the device, with nothing for the host to merge.
    pub fn answers_on_device(&self) -> bool {
        self.originals.is_none()
            && matches!(&self.shards, Shards::Resident(shards) if shards.len() == 1)
    }

    /// The scratch that one query takes on its way in and out.
    pub fn transit_bytes(&self, queries: Points<'_>, k: usize) -> usize {
        queries.columns() * device_element(&self.accelerator, queries).bytes
            + 12 * k.min(self.shard_rows())
    }

    fn shard_rows(&self) -> usize {
        match &self.shards {
            Shards::Resident(shards) => shards[0].rows,
            Shards::Streamed { shard_rows, .. } => *shard_rows,
        }
    }

    /// Needs [`answers_on_device`](Self::answers_on_device).
    pub fn search_on_device(
        &self,
        queries: DeviceRows<'_>,
        (k, metric): (usize, Metric),
        (budget, progress): (Budget, &Progress<'_>),
        results: &ResultBuffers,
    ) -> Result<Report> {
        let mut finisher =
            Finisher::Device { indices: &results.indices, distances: &results.distances };
        let searched = self.accelerator.run(budget, progress, |run| {
            self.for_each_shard(run, |run, shard| {
                settle(run, &Job { shard, queries, k, metric }, &mut finisher)
            })
        });
        Ok(searched?.1)
    }

    /// Searches for as many queries as the budget lets be in transit at once.
    pub fn search_to_host(
        &self,
        queries: Points<'_>,
        metric: Metric,
        (budget, progress): (Budget, &Progress<'_>),
        mut rows: Rows<'_>,
    ) -> Result<Report> {
        let accelerator = &*self.accelerator;
        let (count, element) = (queries.rows(), device_element(accelerator, queries));
        let entries =
            if self.originals.is_some() { 0 } else { count * rows.k.min(self.shard_rows()) };
        let sizes = [count * queries.columns() * element.bytes, entries * 4, entries * 8];
        let lease = accelerator.transit.lease(&accelerator.context, sizes)?;
        let [buffer, indices, distances] = &lease.buffers;
        self.frame.upload(accelerator, queries, buffer)?;

        let search = |run: &mut Run<'_, '_>, shard: &Shard, rows: Rows<'_>| {
            let job =
                Job { shard, queries: DeviceRows { buffer, element, count }, k: rows.k, metric };
            let Some(originals) = &self.originals else {
                settle(run, &job, &mut Finisher::Device { indices, distances })?;
                return accelerator.download((indices, distances), rows);
            };
            let points = originals.points().slice_rows(shard.offset..shard.offset + shard.rows);
            settle(run, &job, &mut Finisher::Host { points, queries, rows })
        };
        let ((), report) = accelerator.run(budget, progress, |run| {
            run.outer_scratch = lease.bytes();
            self.for_each_shard(run, |run, shard| {
                let k = rows.k.min(shard.rows);
                if shard.offset == 0 && k == rows.k {
                    return search(run, shard, rows.reborrow());
                }
                let (mut indices, mut distances) = (zeroed(count, k)?, zeroed(count, k)?);
                let mut own = Rows::of(&mut indices, &mut distances);
                search(run, shard, own.reborrow())?;
                rows.merge(&own, shard.offset);
                Ok(())
            })
        })?;
        lease.recycle();
        Ok(report)
    }

    /// Visits the shards in order.
    fn for_each_shard<'p>(
        &self,
        run: &mut Run<'_, 'p>,
        mut visit: impl FnMut(&mut Run<'_, 'p>, &Shard) -> Result<()>,
    ) -> Result<()> {
        let (points, shard_rows, mut slots) = match &self.shards {
            Shards::Resident(shards) => {
                return shards.iter().try_for_each(|shard| visit(run, shard));
            }
            Shards::Streamed { source, shard_rows, slots } => {
                (source.points(), *shard_rows, lock(slots))
            }
        };
        let [current, next] = &mut slots[..] else { unreachable!("streaming has two slots") };
        let upload = |slot: &mut Shard, start: usize| {
            let piece = points.slice_rows(start..points.rows().min(start + shard_rows));
            slot.upload(&self.accelerator, piece, start)
        };

        upload(current, 0)?;
        for following in parallel::ranges(points.rows(), shard_rows).map(|range| range.end) {
            let (arrived, visited) = parallel::join(
                || if following < points.rows() { upload(next, following) } else { Ok(()) },
                || {
                    current.pack(run)?;
                    visit(run, current)?;
                    run.finish()
                },
            );
            if let Err(error) = visited.and(arrived) {
                // No command may outlive this call's hold on the slots.
                let _ = run.queue.finish();
                return Err(error);
            }
            std::mem::swap(current, next);
        }
        Ok(())
    }
}
