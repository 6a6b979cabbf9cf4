//! Holds a screen to its two promises, pair by pair: no lower bound exceeds the true distance, and
//! no point within a query's radius is missing.

use std::sync::Arc;

use super::blocks::{Blocking, Blocks};
use super::launches::Launches;
use super::scanner::{Scan, Scanner};
use crate::compute::Run;
use crate::host::{self, Candidates, Measurer};
use crate::index::{Design, Shard, Structure};
use crate::model::{
    Capacity, Clouds, Error, ErrorKind, Finisher, Frame, LabelRule, Labels, Packing, Points,
    Result, Role, Search, Watcher,
};
use crate::plan::{ChunkPlan, Shape};
use crate::strategy::scratch::Scratch;
use crate::strategy::shard_search::{Pending, ShardSearch};

/// Products that the host spends on checking.
const CHECKED_PRODUCTS: usize = 1 << 22;

pub(super) fn failure(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// A pair that a screen kept, with its lower bound and its true length in packed units.
pub(crate) struct Pair {
    pub query: usize,
    pub point: usize,
    pub lower: f64,
    pub length: f64,
}

pub(crate) struct Audit<'a> {
    pub scanner: &'a dyn Scanner,
    pub scan: Scan,
    pub points: Points<'a>,
    pub queries: Points<'a>,
    pub frame: Frame,
}

/// The radius within which an audit screens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AuditRadius {
    Sampled,
    Infinite,
}

impl Audit<'_> {
    /// Screens, and returns the pairs that were checked.
    pub fn check(&self, run: &mut Run<'_>, radius: AuditRadius) -> Result<Vec<Pair>> {
        let sampled = radius == AuditRadius::Sampled;
        // A small memory limit is no reason to rule a strategy out.
        run.is_metered = false;
        let (space, rows, count) = (self.scan.bound.space, self.points.rows(), self.queries.rows());
        let clouds = [Clouds::single(rows), Clouds::single(count)];
        let labels: Vec<u32> = (0..rows.max(count) as u32).map(|row| row % 3).collect();
        let with_labels = |rule| {
            (self.scan.labels == Some(rule)).then_some(Labels { points: &labels, queries: &labels })
        };
        let progress = Watcher::new(count, rows, None);
        let search = Search {
            same_label: with_labels(LabelRule::Same),
            other_labels: with_labels(LabelRule::Other),
            ..Search::plain(space, 1, &clouds, &progress)
        };
        let lists = self.screen(run, search, radius)?;

        let gain = self.scanner.layout(run.limits(), space.dimensions()).format.gain();
        // Each query checks every so-manieth point, from a start of its own.
        let step = (rows * count * space.columns / CHECKED_PRODUCTS) | 1;
        let mut measurer = Measurer::new(space.metric, self.points, self.queries);
        let (mut pairs, mut placed) = (Vec::new(), vec![0.0; space.dimensions()]);
        for (query, Candidates { list, radius, is_complete }) in lists.into_iter().enumerate() {
            if !is_complete && !sampled {
                return Err(failure(format!("query {query} lost its candidates")));
            }
            let mut lowers = vec![None; rows];
            for (lower, point) in list {
                match lowers.get_mut(point as usize) {
                    Some(slot @ None) if search.admits(query, point as usize) => {
                        *slot = Some(f64::from(lower));
                    }
                    _ => {
                        return Err(failure(format!(
                            "query {query} has a stray candidate {point}"
                        )));
                    }
                }
            }

            let factor = space.place(self.queries, query, Role::Queries, &mut placed);
            let scale = self.frame.packed_scale(space, factor, gain);
            let points = (query % step..rows).step_by(step);
            let points = points.filter(|&point| search.admits(query, point));
            let chosen = Vec::from_iter(points.map(|point| host::Pair { query, point, note: () }));
            let mut lengths = Vec::new();
            measurer.each(&chosen, |pair, distance| {
                lengths.push((pair.point, space.placed_length(distance) * scale));
            });
            for (point, length) in lengths {
                match lowers[point] {
                    Some(lower) if lower <= length => {
                        pairs.push(Pair { query, point, lower, length })
                    }
                    None if !is_complete || length > f64::from(radius) => {}
                    lower => {
                        return Err(failure(format!(
                            "query {query}, with radius {radius}, has the lower bound {lower:?} for \
                             point {point} at {length}"
                        )));
                    }
                }
            }
        }
        Ok(pairs)
    }

    fn screen(
        &self,
        run: &mut Run<'_>,
        search: Search<'_>,
        radius: AuditRadius,
    ) -> Result<Vec<Candidates>> {
        let Self { scanner, scan, points, queries, .. } = *self;
        let (limits, rows, count) = (run.limits(), points.rows(), queries.rows());
        let layout = scanner.layout(limits, scan.dimensions());
        let packing = Packing { layout, bound: scan.bound };
        let design = Arc::new(Design {
            space: search.space,
            strategy: scanner.strategy(),
            structure: Structure::Packed(packing),
            is_forced: true,
            element: points.element_type(),
            finisher: Finisher::of(limits),
            frame: Some(self.frame.clone()),
            int8_experience: Default::default(),
        });
        let mut shard = Shard::allocate(run, &design, Capacity { rows, clouds: 1 }, None)?;
        shard.load(run.accelerator, Some(points), search.point_clouds, 0..rows)?;
        shard.build(run)?;
        let packed = &*shard.packed(run, packing)?;

        let buffer = &run.resident(count * design.row_bytes(queries.element_type()))?;
        let queries = design.upload(run.accelerator, queries, Role::Queries, buffer)?;
        let on = &ShardSearch::new(search, &shard, queries);

        let (kernel, columns) = (&scanner.kernel(limits, &scan), layout.columns);
        let shape = Shape { points: rows, fewest_points: rows, queries: count, columns, k: 1 };
        let plan = &ChunkPlan::for_audit(&kernel.shape, &shape, radius == AuditRadius::Sampled);
        let blocking =
            Blocking { size: kernel.shape.block, most_blocks: kernel.shape.blocks(count) };
        let launches = Launches { on, packed, kernel, duplicates: None };
        let lease = run.lease(launches.scratch_sizes(plan, blocking))?;
        let all = Pending::All(count).into_rows();
        let blocks = Blocks { rows: &all, size: blocking.size, list: Vec::new() };
        let (scratch, radii) = (Scratch::new(&lease.buffers), vec![f32::INFINITY; count]);
        launches.screen(run, &blocks, plan, scratch, Some(&radii))?.read_candidates(run)
    }
}
