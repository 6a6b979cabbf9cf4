//! How many queries go into one round of launches, and the scratch that they need.

use super::sampling::Sampling;
use super::{Budget, f32_products_per_second, measured_together};
use crate::device::Limits;

/// Hits that a query has room for at least, so that a tight cluster need not step down.
const LEAST_HIT_ROOM: usize = 2048;

/// What starting a work-group costs, in the time that it takes for one tile.
const START_IN_TILES: usize = 2;

/// What the planner needs to know of a `distance_scores` kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScanShape {
    /// Queries in a work-group.
    pub block: usize,
    pub point_tile: usize,
    /// Samples that a work-group keeps for each query.
    pub lanes: usize,
    /// Work-groups that the device runs at once.
    pub concurrent_groups: usize,
    pub products_per_second: f64,
    /// What recording and selecting a hit costs, in the time of one product.
    pub products_per_hit: f64,
    /// Hits for each point that truly lies within the radius.
    pub hit_inflation: f64,
}

impl ScanShape {
    pub fn blocks(&self, queries: usize) -> usize {
        queries.div_ceil(self.block)
    }

    /// Into how many slices to cut the tiles so that the last wave of work-groups is nearly full.
    pub(super) fn slices(&self, queries: usize, tiles: usize, least: usize) -> usize {
        let blocks = self.blocks(queries);
        let time = |&slices: &usize| {
            (blocks * slices).div_ceil(self.concurrent_groups)
                * (tiles.div_ceil(slices) + START_IN_TILES)
        };
        let first_wave = (blocks * least).div_ceil(self.concurrent_groups).max(1);
        (first_wave..first_wave + 16)
            .map(|waves| (waves * self.concurrent_groups / blocks).clamp(1, tiles))
            .min_by_key(time)
            .unwrap_or(1)
    }
}

/// The size of a search of one shard.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub points: usize,
    pub queries: usize,
    /// Dimensions, with any padding.
    pub columns: usize,
    pub k: usize,
}

/// One round of sample, threshold, scan, select and finish.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    /// The most queries in a round.
    pub queries: usize,
    pub sampling: Option<Sampling>,
    pub tiles: usize,
    pub slices: usize,
    /// Hits that one query may have in one slice.
    pub segment_room: usize,
    /// Candidates that all the queries may have together.
    pub list_room: usize,
    /// Candidates that are re-scored before the rest are judged.
    pub first_wave: usize,
    /// Re-scored candidates that one query may hold.
    pub entry_room: usize,
    samples_per_query: usize,
}

impl Batch {
    /// Equal batches, as few as the budget allows. The caller adds scratch of its own: a fixed
    /// part, and a part for each query.
    pub fn plan(
        shape: &ScanShape,
        work: &Work,
        (fixed_bytes, query_bytes): (usize, usize),
        budget: &Budget,
    ) -> Self {
        let products = work.points as f64 * work.columns.max(32) as f64;
        let in_time =
            (budget.launch_time.as_secs_f64() * shape.products_per_second / products) as usize;
        let mut most = in_time.max(shape.block.min(128));
        loop {
            let mut queries = work.queries.div_ceil(work.queries.div_ceil(most));
            if queries > shape.block {
                queries = queries.next_multiple_of(shape.block).min(work.queries);
            }
            let sized = Work { queries, ..*work };
            let batch = Self::with_sampling(shape, &sized, Sampling::plan(shape, &sized));
            let bytes =
                batch.buffer_sizes().iter().sum::<usize>() + fixed_bytes + queries * query_bytes;
            if bytes <= budget.work_bytes || most == 1 {
                return batch;
            }
            let fitting = (queries as f64 * budget.work_bytes as f64 / bytes as f64) as usize;
            most = fitting.min(most - 1).max(1);
            if most > shape.block {
                most -= most % shape.block;
            }
        }
    }

    /// One batch with room for every pair, in which one work-group takes all the tiles. If
    /// `sampled`, the radius is that of the worst of one tile's samples.
    pub fn for_audit(shape: &ScanShape, work: &Work, sampled: bool) -> Self {
        let sampling =
            Sampling { tiles: 1, slices: 1, rank: shape.lanes, within_radius: work.points as f64 };
        Self::with_sampling(
            &ScanShape { concurrent_groups: 1, ..*shape },
            work,
            sampled.then_some(sampling),
        )
    }

    fn with_sampling(shape: &ScanShape, work: &Work, sampling: Option<Sampling>) -> Self {
        let tiles = work.points.div_ceil(shape.point_tile);
        let slices = shape.slices(work.queries, tiles, 1);
        let slice_points = tiles.div_ceil(slices) * shape.point_tile;
        let hits = |within: f64| ((within * shape.hit_inflation) as usize).min(work.points);
        let usual_hits =
            sampling.map_or(work.points, |sampling| hits(1.5 * sampling.within_radius));
        let most_hits =
            sampling.map_or(work.points, |sampling| hits(sampling.most_within_radius()));

        let mean = most_hits.div_ceil(slices);
        let segment_room = match sampling {
            Some(_) => (mean + 6 * mean.isqrt() + 8).max(LEAST_HIT_ROOM / slices).min(slice_points),
            None => slice_points,
        };
        // Queries pool their room in the list, and a lone query gets all that it can fill.
        let hit_room = (slices * segment_room).min(work.points);
        let list_room = (work.queries * usual_hits.max(LEAST_HIT_ROOM * 3 / 4) + 16 * hit_room)
            .min(work.queries * hit_room);
        let first_wave = work.k + work.k / 16 + 6;
        Self {
            queries: work.queries,
            sampling,
            tiles,
            slices,
            segment_room,
            list_room,
            first_wave,
            entry_room: (first_wave + work.k / 4 + 192).min(work.points),
            samples_per_query: sampling.map_or(0, |sampling| sampling.slices * shape.lanes),
        }
    }

    pub fn samples_per_query(&self) -> usize {
        self.samples_per_query
    }

    /// The sizes of: samples, then hits, then shortlists; counts; offsets; the list; its length;
    /// radii; cutoffs; stretches; entries; outcomes.
    pub fn buffer_sizes(&self) -> [usize; 10] {
        let queries = self.queries;
        let found = (self.slices * self.segment_room * 8).max(self.samples_per_query * 4);
        let segments = self.slices.max(self.sampling.map_or(0, |sampling| sampling.slices));
        [
            queries * found,
            queries * segments * 4,
            queries * self.slices * 4,
            self.list_room * 8,
            4,
            queries * 4,
            queries * 4,
            queries * 16,
            queries * self.entry_room * 32,
            queries * 4,
        ]
    }
}

/// The batches and rounds of the exact route.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExactBatch {
    pub queries: usize,
    /// Entries that a query may hold: its k best and one round's offers.
    pub entry_room: usize,
    k: usize,
    points: usize,
}

impl ExactBatch {
    pub fn plan(limits: &Limits, work: &Work, budget: &Budget) -> Self {
        // f64 is up to 64 times as slow as f32, and these kernels are not tiled.
        let products = budget.launch_time.as_secs_f64() * f32_products_per_second(limits) / 64.0;
        let pairs = (products / work.columns.max(16) as f64) as usize;
        let entries = budget.work_bytes / 32;
        // The second dimension of a grid has at most 65,535 work-groups on some devices.
        let longest =
            (60_000 * measured_together(limits) * limits.max_group_size.min(32)).min(1 << 18);
        let round = (pairs.min(entries) / work.queries).clamp(1024, longest);
        let entry_room = (work.k + round.max(work.k.min(longest))).min(work.points);
        let queries = (pairs.min(entries) / entry_room).clamp(1, work.queries);
        Self { queries, entry_room, k: work.k, points: work.points }
    }

    /// The sizes of the entries and of the counts.
    pub fn buffer_sizes(&self) -> [usize; 2] {
        [self.queries * self.entry_room * 32, self.queries * 4]
    }

    /// Ranges of positions. They grow, so that each has about as many offers as the one before.
    pub fn rounds(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let Self { entry_room, k, points, .. } = *self;
        let first = 0..k.max(512).min(entry_room);
        std::iter::successors(Some(first), move |last| {
            let length = (31 * last.end).min(entry_room - k);
            (last.end < points).then(|| last.end..points.min(last.end + length))
        })
    }
}
