//! An index as one OpenCL device holds it: in shards that stay there, or that stream through it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::design::Design;
use super::resident::ResidentRows;
use super::rows::{HostRows, Rows};
use super::shard::Shard;
use crate::compute::{Accelerator, Run};
use crate::model::{Clouds, Listed, PointSource, Points, Result, Search, refuse_wait_in_callback};
use crate::system::{lock, parallel};

pub(crate) struct DeviceReplica {
    pub accelerator: Arc<Accelerator>,
    pub design: Arc<Design>,
    pub clouds: Arc<Clouds>,
    pub shards: Shards,
    /// The caller's values, if the host finishes.
    pub originals: Option<Arc<dyn PointSource>>,
}

pub(crate) enum Shards {
    Resident(Vec<Shard>),
    Streamed { source: Arc<dyn PointSource>, shard_rows: usize, slots: Mutex<Vec<Shard>> },
}

impl DeviceReplica {
    pub fn is_streamed(&self) -> bool {
        matches!(self.shards, Shards::Streamed { .. })
    }

    /// Its one shard, if a search can start and end on the device, with nothing for the host to do.
    pub fn sole_shard(&self) -> Option<&Shard> {
        match &self.shards {
            Shards::Resident(shards) if shards.len() == 1 && self.originals.is_none() => {
                shards.first()
            }
            _ => None,
        }
    }

    /// A range of the points, from wherever they are.
    pub fn points(&self, range: Range<usize>) -> Result<Rows<'static>> {
        let Some(Shard { points, .. }) = self.sole_shard() else {
            return self.points_on_host(range);
        };
        let (buffer, shape) = (points.buffer.clone(), (points.count(), self.design.space.columns));
        let all = ResidentRows::new(&self.accelerator, buffer, self.design.element, shape);
        Rows::Device(all).slice(range)
    }

    pub fn points_on_host(&self, range: Range<usize>) -> Result<Rows<'static>> {
        let shards = match (&self.originals, &self.shards) {
            (Some(source), _) | (None, Shards::Streamed { source, .. }) => {
                return Ok(Rows::Host(HostRows::Shared(source.clone(), range)));
            }
            (None, Shards::Resident(shards)) => shards,
        };
        let (element, columns) = (self.design.element, self.design.space.columns);
        let row_bytes = columns * element.bytes();
        let rows = element.rows_from((range.len(), columns), |bytes| {
            self.accelerator.with_queue(|queue| {
                shards.iter().try_for_each(|Shard { points, .. }| {
                    let [start, end] = [points.range.start, points.range.end]
                        .map(|row| row.clamp(range.start, range.end));
                    let to = &mut bytes[(start - range.start) * row_bytes..]
                        [..(end - start) * row_bytes];
                    let passed = start.saturating_sub(points.range.start).min(points.count());
                    queue.read(&points.buffer, passed * row_bytes, to)
                })
            })
        });
        Ok(rows?.into())
    }

    /// The scratch that one query takes on its way in and out.
    pub fn transit_bytes(&self, queries: Points<'_>, search: &Search<'_>) -> usize {
        let listed =
            search.listed.filter(|own| matches!(own, Listed::Own(_))).map_or(0, Listed::width);
        self.design.row_bytes(queries.element_type())
            + 12 * search.k.min(self.shard_rows())
            + 4 * listed
    }

    pub fn shard_rows(&self) -> usize {
        match &self.shards {
            Shards::Resident(shards) => shards[0].points.count(),
            Shards::Streamed { shard_rows, .. } => *shard_rows,
        }
    }

    /// Visits the shards in order.
    pub fn for_each_shard(
        &self,
        run: &mut Run<'_>,
        mut visit: impl FnMut(&mut Run<'_>, &Shard) -> Result<()>,
    ) -> Result<()> {
        let (points, shard_rows, mut slots) = match &self.shards {
            Shards::Resident(shards) => {
                return shards.iter().try_for_each(|shard| visit(run, shard));
            }
            Shards::Streamed { source, shard_rows, slots } => {
                let free = slots.try_lock().ok();
                let wait = || refuse_wait_in_callback().map(|()| lock(slots));
                (source.points(), *shard_rows, free.map_or_else(wait, Ok)?)
            }
        };
        let [current, next] = &mut slots[..] else { unreachable!("streaming has two slots") };
        let load = |slot: &mut Shard, start: usize| {
            let rows = start..points.rows().min(start + shard_rows);
            slot.load(&self.accelerator, Some(points), &self.clouds, rows)
        };

        load(current, 0)?;
        for following in parallel::ranges(points.rows(), shard_rows).map(|range| range.end) {
            let (arrived, visited) = parallel::join(
                || if following < points.rows() { load(next, following) } else { Ok(()) },
                || {
                    current.build(run)?;
                    visit(run, current)?;
                    run.wait()
                },
            );
            if let Err(error) = visited.and(arrived) {
                // No command may outlive this call's hold on the slots.
                let _ = run.queue.wait();
                return Err(error);
            }
            std::mem::swap(current, next);
        }
        Ok(())
    }
}
