//! Holds a screen to its two promises, pair by pair: no lower bound exceeds the true distance, and
//! no point within a query's radius is missing.

use std::sync::Arc;

use super::nominate::{Blocking, Candidates, Round, Scratch, Screening};
use super::shard::{Design, Shard, Structure, device_element};
use super::{DeviceRows, Job, Slots};
use crate::accelerator::Run;
use crate::clouds::Clouds;
use crate::frame::Frame;
use crate::measure::Block;
use crate::plan::{Batch, Work};
use crate::request::{Labels, Request};
use crate::strategy::{Method, Scan, Screen};
use crate::{Error, ErrorKind, Points, Result};

#[cfg(test)]
mod tests;

/// Products that the host spends on checking.
const CHECKED_PRODUCTS: usize = 1 << 22;

pub(super) fn failure(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// A pair that a screen nominated, with its lower bound and its true length in packed units.
pub(super) struct Pair {
    pub query: usize,
    pub point: usize,
    pub lower: f64,
    pub length: f64,
}

pub(super) struct Audit<'a> {
    pub screen: &'static dyn Screen,
    pub scan: Scan,
    pub points: Points<'a>,
    pub queries: Points<'a>,
    pub frame: Frame,
}

impl Audit<'_> {
    /// Screens with a sampled radius or an infinite one, and returns the pairs that were checked.
    pub fn check(&self, run: &mut Run<'_, '_>, sampled: bool) -> Result<Vec<Pair>> {
        // A small memory limit is no reason to rule a strategy out.
        run.is_metered = false;
        let (space, rows, count) = (self.scan.bound.space, self.points.rows(), self.queries.rows());
        let (point_clouds, query_clouds) = (Clouds::single(rows), Clouds::single(count));
        let labels: Vec<u32> = (0..rows.max(count) as u32).map(|row| row % 3).collect();
        let with_labels = |wants_same| Labels { points: &labels, queries: &labels, wants_same };
        let request = Request {
            labels: self.scan.wants_same_label.map(with_labels),
            ..Request::plain(space, &point_clouds, &query_clouds)
        };
        let lists = self.nominate(run, request, sampled)?;

        let gain = self.screen.layout(run.limits(), space.dimensions()).format.gain();
        // Each query checks every so-manieth point, from a start of its own.
        let step = (rows * count * space.columns / CHECKED_PRODUCTS) | 1;
        let (mut block, mut pairs) = (Block::new(space.columns), Vec::new());
        let (mut own, mut placed) = (vec![0.0; space.columns], vec![0.0; space.dimensions()]);
        for (query, Candidates { list, radius, is_complete }) in lists.into_iter().enumerate() {
            if !is_complete && !sampled {
                return Err(failure(format!("query {query} lost its candidates")));
            }
            let mut lowers = vec![None; rows];
            for (lower, point) in list {
                match lowers.get_mut(point as usize) {
                    Some(slot @ None) if request.admits(query, point as usize) => {
                        *slot = Some(f64::from(lower));
                    }
                    _ => {
                        return Err(failure(format!(
                            "query {query} has a stray candidate {point}"
                        )));
                    }
                }
            }

            self.queries.widen_row(query, &mut own);
            let factor = space.place(self.queries, query, true, &mut placed);
            let scale = self.frame.packed_scale(space, factor, gain);
            let points = (query % step..rows).step_by(step);
            let mut points = points.filter(|&point| request.admits(query, point));
            while block.load(self.points, &mut points) {
                for entry in block.measure(&own, space.metric) {
                    let (point, length) =
                        (entry.index, space.placed_length(entry.distance()) * scale);
                    match lowers[point] {
                        Some(lower) if lower <= length => {
                            pairs.push(Pair { query, point, lower, length });
                        }
                        None if !is_complete || length > f64::from(radius) => {}
                        lower => {
                            return Err(failure(format!(
                                "query {query}, with radius {radius}, has the lower bound {lower:?} \
                                 for point {point} at {length}"
                            )));
                        }
                    }
                }
            }
        }
        Ok(pairs)
    }

    fn nominate(
        &self,
        run: &mut Run<'_, '_>,
        request: Request<'_>,
        sampled: bool,
    ) -> Result<Vec<Candidates>> {
        let Self { screen, scan, points, queries, .. } = *self;
        let (limits, rows, count) = (run.limits(), points.rows(), queries.rows());
        let design = Arc::new(Design {
            space: scan.bound.space,
            method: Method::Screen(screen, scan.bound),
            is_forced: true,
            element: points.element_type(),
            frame: Some(self.frame.clone()),
        });
        let mut shard = Shard::allocate(run, &design, (rows, 1), None)?;
        shard.load(run.accelerator, (Some(points), request.point_clouds), 0..rows)?;
        shard.build(run)?;
        let Structure::Packed(packed) = &shard.structure else { unreachable!("it has a screen") };

        let buffer = &run.resident(count * design.row_bytes(limits, queries.element_type()))?;
        design.upload(run.accelerator, (queries, true), buffer)?;
        let element = device_element(limits, queries.element_type());
        let job = &Job::new(&shard, DeviceRows { buffer, element, count }, 1, request);

        let (kernel, columns) = (&screen.kernel(limits, &scan), packed.layout.columns);
        let work = Work { points: rows, fewest_points: rows, queries: count, columns, k: 1 };
        let batch = &Batch::for_audit(&kernel.shape, &work, sampled);
        let blocking =
            Blocking { size: kernel.shape.block, most_blocks: kernel.shape.blocks(count) };
        let screening = Screening { job, packed, kernel, copies: None };
        let lease = run.lease(screening.scratch_sizes(batch, blocking))?;
        let (scratch, all) = (Scratch::new(&lease.buffers), (0..count as u32).collect::<Vec<_>>());
        let round = Round {
            batch,
            slots: Slots::new(run, &all, scratch.query_rows)?,
            block_size: blocking.size,
            blocks: &[],
            radii: Some(vec![f32::INFINITY; count]),
            scratch,
        };
        screening.nominate(run, &round)?;
        round.read_candidates(run)
    }
}
