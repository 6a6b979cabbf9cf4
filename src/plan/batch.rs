//! How many queries go into one round of launches, and the scratch that they need.

use super::Budget;
use super::sampling::Sampling;

/// Hits that a query has room for at least, so that a tight cluster needs no second attempt.
const LEAST_HIT_ROOM: usize = 2048;

/// Small clouds come with many queries, which would not fit one batch with all that room.
fn least_hit_room(work: &Work) -> usize {
    (work.points / 8).clamp(128, LEAST_HIT_ROOM)
}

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
    /// The points of the largest cloud, and of the smallest.
    pub points: usize,
    pub fewest_points: usize,
    pub queries: usize,
    /// Dimensions, with any padding.
    pub columns: usize,
    pub k: usize,
}

/// What a screen knows of its queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attempt {
    /// Nothing, so a sample gives their radii.
    First,
    /// Their radii, and that they may need much room.
    Second,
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
    /// Hits that are taken from each slice of a query that overflowed.
    pub salvage: usize,
    /// Candidates that all the queries may have together.
    pub list_room: usize,
    /// Candidates that are re-scored before the rest are judged.
    pub first_wave: usize,
    /// Re-scored candidates that one query may hold.
    pub entry_room: usize,
    samples_per_query: usize,
}

impl Batch {
    /// Equal batches, as few as the budget allows. The caller adds scratch of its own, for a
    /// batch of so many queries.
    pub fn plan(
        shape: &ScanShape,
        (work, attempt): (&Work, Attempt),
        own_bytes: impl Fn(usize) -> usize,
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
            let batch = match attempt {
                Attempt::First => Self::with_sampling(shape, &sized, Sampling::plan(shape, &sized)),
                Attempt::Second => Self::roomy(shape, &sized),
            };
            let bytes = batch.buffer_sizes().iter().sum::<usize>() + own_bytes(queries);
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
        let Some(plan) = sampling else { return Self::with_room(shape, work, [work.points; 2]) };
        let inflation = shape.hit_inflation * work.points as f64 / work.fewest_points as f64;
        let within = [1.5 * plan.within_radius, plan.most_within_radius()];
        let hits = within.map(|within| (within * inflation) as usize);
        let samples_per_query = plan.slices * shape.lanes;
        Self { sampling, samples_per_query, ..Self::with_room(shape, work, hits) }
    }

    /// With more hits than this, a tighter screen is the cheaper way.
    fn roomy(shape: &ScanShape, work: &Work) -> Self {
        let hits = (work.points / 32).max(8 * work.k).max(2 * LEAST_HIT_ROOM);
        let batch = Self::with_room(shape, work, [hits / 2, hits]);
        Self { salvage: 0, entry_room: (batch.entry_room + hits / 8).min(work.points), ..batch }
    }

    /// Makes room for a usual query's hits, and for the most that any is likely to have.
    fn with_room(shape: &ScanShape, work: &Work, [usual_hits, most_hits]: [usize; 2]) -> Self {
        let tiles = work.points.div_ceil(shape.point_tile);
        let slices = shape.slices(work.queries, work.fewest_points.div_ceil(shape.point_tile), 1);
        let slice_points = tiles.div_ceil(slices) * shape.point_tile;
        let mean = most_hits.div_ceil(slices);
        let segment_room = if most_hits < work.points {
            (mean + 6 * mean.isqrt() + 8).max(least_hit_room(work) / slices).min(slice_points)
        } else {
            slice_points
        };
        // Queries pool their room in the list, and a lone query gets all that it can fill.
        let hit_room = (slices * segment_room).min(work.points);
        let usual_room = usual_hits.max(least_hit_room(work) * 3 / 4);
        let first_wave = work.k + work.k / 16 + 6;
        Self {
            queries: work.queries,
            sampling: None,
            tiles,
            slices,
            segment_room,
            salvage: (usual_room / slices).clamp(1, segment_room),
            list_room: (work.queries * usual_room + 16 * hit_room).min(work.queries * hit_room),
            first_wave,
            entry_room: (first_wave + work.k / 4 + least_hit_room(work) / 10).min(work.points),
            samples_per_query: 0,
        }
    }

    pub fn samples_per_query(&self) -> usize {
        self.samples_per_query
    }

    /// The sizes of: samples, then hits, then shortlists; counts; offsets; the list; totals;
    /// radii; cutoffs; stretches; entries; unsettled queries.
    pub fn buffer_sizes(&self) -> [usize; 10] {
        let queries = self.queries;
        let found = (self.slices * self.segment_room * 8).max(self.samples_per_query * 4);
        let segments = self.slices.max(self.sampling.map_or(0, |sampling| sampling.slices));
        [
            queries * found,
            queries * segments * 4,
            queries * self.slices * 4,
            self.list_room * 8,
            12,
            queries * 4,
            queries * 4,
            queries * 16,
            queries * self.entry_room * 32,
            queries * 8,
        ]
    }
}
