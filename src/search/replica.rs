//! An index as one device holds it: in shards that stay there, or that stream through it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::settle::settle;
use super::shard::{Design, Shard, device_element};
use super::{DeviceRows, Finisher, Job, Originals};
use crate::accelerator::{Accelerator, ResultBuffers, Run};
use crate::clouds::Clouds;
use crate::data::{Data, HostRows, ResidentRows};
use crate::parallel::{self, lock};
use crate::plan::Budget;
use crate::points::zeroed;
use crate::progress::Progress;
use crate::ranking::Rows;
use crate::request::Request;
use crate::{PointSource, Points, Report, Result};

pub(super) struct DeviceReplica {
    pub accelerator: Arc<Accelerator>,
    pub design: Arc<Design>,
    pub clouds: Arc<Clouds>,
    pub shards: Shards,
    /// The caller's values, where the host has to do the f64 work.
    pub originals: Option<Arc<dyn PointSource>>,
}

pub(super) enum Shards {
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
    pub fn points(&self, range: Range<usize>) -> Result<Data<'static>> {
        let shards = match (&self.originals, &self.shards) {
            (Some(source), _) | (None, Shards::Streamed { source, .. }) => {
                return Ok(Data::Host(HostRows::Shared(source.clone(), range)));
            }
            (None, Shards::Resident(shards)) => shards,
        };
        let (element, columns) = (self.design.element, self.design.space.columns);
        if let [shard] = &shards[..] {
            let (accelerator, buffer) = (self.accelerator.clone(), shard.points.clone());
            let all = ResidentRows { accelerator, buffer, element, rows: shard.rows, columns };
            return Data::Device(all).slice(range);
        }
        let row_bytes = columns * element.bytes();
        let rows = element.rows_from((range.len(), columns), |bytes| {
            self.accelerator.with_queue(|queue| {
                shards.iter().try_for_each(|shard| {
                    let [start, end] = [shard.offset, shard.offset + shard.rows]
                        .map(|row| row.clamp(range.start, range.end));
                    let to = &mut bytes[(start - range.start) * row_bytes..]
                        [..(end - start) * row_bytes];
                    let passed = start.saturating_sub(shard.offset).min(shard.rows);
                    queue.read(&shard.points, passed * row_bytes, to)
                })
            })
        });
        Ok(rows?.into())
    }

    /// The scratch that one query takes on its way in and out.
    pub fn transit_bytes(&self, queries: Points<'_>, k: usize) -> usize {
        self.design.row_bytes(self.accelerator.limits(), queries.element_type())
            + 12 * k.min(self.shard_rows())
    }

    fn shard_rows(&self) -> usize {
        match &self.shards {
            Shards::Resident(shards) => shards[0].rows,
            Shards::Streamed { shard_rows, .. } => *shard_rows,
        }
    }

    /// Needs a [`sole_shard`](Self::sole_shard) with at least k points.
    pub fn search_on_device(
        &self,
        queries: DeviceRows<'_>,
        (k, request): (usize, Request<'_>),
        (budget, progress): (Budget, &Progress<'_>),
        results: &ResultBuffers,
    ) -> Result<Report> {
        let mut finisher =
            Finisher::Device { indices: &results.indices, distances: &results.distances };
        let searched = self.accelerator.run(budget, progress, |run| {
            self.for_each_shard(run, |run, shard| {
                settle(run, &Job::new(shard, queries, k, request), &mut finisher)
            })
        });
        Ok(searched?.1)
    }

    /// Searches for as many queries as the budget lets be in transit at once.
    pub fn search_to_host(
        &self,
        (queries, request): (Points<'_>, Request<'_>),
        (budget, progress): (Budget, &Progress<'_>),
        mut rows: Rows<'_>,
    ) -> Result<Report> {
        let (accelerator, limits) = (&*self.accelerator, self.accelerator.limits());
        let (count, element) = (queries.rows(), device_element(limits, queries.element_type()));
        let entries =
            if self.originals.is_some() { 0 } else { count * rows.k.min(self.shard_rows()) };
        let sizes = [count * self.design.row_bytes(limits, element), entries * 4, entries * 8];
        let lease = accelerator.transit.lease(&accelerator.context, sizes)?;
        let [buffer, indices, distances] = &lease.buffers;
        self.design.upload(accelerator, (queries, true), buffer)?;

        let search = |run: &mut Run<'_, '_>, shard: &Shard, rows: Rows<'_>| {
            let job = Job::new(shard, DeviceRows { buffer, element, count }, rows.k, request);
            let (Some(originals), Some(frame)) = (&self.originals, &self.design.frame) else {
                settle(run, &job, &mut Finisher::Device { indices, distances })?;
                return accelerator.download((indices, distances), rows);
            };
            let points = originals.points().slice_rows(shard.range());
            settle(run, &job, &mut Finisher::Host(Originals { points, queries, frame }, rows))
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
        let load = |slot: &mut Shard, start: usize| {
            let rows = start..points.rows().min(start + shard_rows);
            slot.load(&self.accelerator, (Some(points), &self.clouds), rows)
        };

        load(current, 0)?;
        for following in parallel::ranges(points.rows(), shard_rows).map(|range| range.end) {
            let (arrived, visited) = parallel::join(
                || if following < points.rows() { load(next, following) } else { Ok(()) },
                || {
                    current.build(run)?;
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
