//! How many queries go into one chunk, and the scratch that they need.

use super::memory::Budget;
use super::sampling::Sampling;
use super::shape::{ScanShape, Shape};

/// Hits that a query has room for at least, so that a tight cluster needs no second attempt.
const LEAST_HIT_ROOM: usize = 2048;

const MANY_QUERIES: usize = 16_384;

/// Small clouds and a small k come with many queries, which would not fit one chunk with all that room.
fn least_hit_room(shape: &Shape) -> usize {
    let most = if shape.queries < MANY_QUERIES {
        LEAST_HIT_ROOM
    } else {
        LEAST_HIT_ROOM.min(256 * shape.k)
    };
    (shape.points / 8).clamp(128, most)
}

/// What a screen knows of its queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attempt {
    /// Nothing, so a sample gives their radii.
    First,
    /// Their radii, and that they may need much room.
    Second,
    /// The caller's radius, within which a query may have so many hits. A consumer takes them.
    Within(usize),
}

/// How each chunk of queries goes through sample, threshold, scan, select and finish.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChunkPlan {
    /// The most queries in a chunk.
    pub queries: usize,
    pub sampling: Option<Sampling>,
    pub tiles: usize,
    pub slices: usize,
    /// Hits that one query may have in one slice.
    pub pocket_room: usize,
    /// Hits that are taken from each slice of a query that overflowed.
    pub salvage: usize,
    /// Candidates that all the queries may have together.
    pub list_room: usize,
    /// Candidates that a query of a band may be sent by earlier bands.
    pub inbox_room: usize,
    /// Candidates that are scored in f64 before the rest are judged.
    pub first_wave: usize,
    /// Candidates scored in f64 that one query may hold.
    pub entry_room: usize,
    /// Whether one work-item serves each query after the scan, in the stead of a work-group.
    pub has_item_per_query: bool,
    /// The candidates that a query is expected to have to score or refine.
    pub finished: usize,
    samples_per_query: usize,
}

impl ChunkPlan {
    /// Equal chunks, as few as the budget allows. The caller adds scratch of its own, for a
    /// chunk of so many queries.
    pub fn plan(
        scan: &ScanShape,
        shape: &Shape,
        (attempt, by_cells): (Attempt, bool),
        own_bytes: impl Fn(usize) -> usize,
        budget: &Budget,
    ) -> Self {
        let sized = if by_cells { Self::by_cells } else { Self::whole };
        let products = shape.points as f64 * shape.columns.max(32) as f64;
        let in_time =
            (budget.launch_time.as_secs_f64() * scan.products_per_second / products) as usize;
        let mut most = in_time.max(scan.block.min(128));
        loop {
            let mut queries = shape.queries.div_ceil(shape.queries.div_ceil(most));
            if queries > scan.block {
                queries = queries.next_multiple_of(scan.block).min(shape.queries);
            }
            let chunk = sized(scan, &Shape { queries, ..*shape }, attempt);
            let bytes = chunk.buffer_sizes().iter().sum::<usize>() + own_bytes(queries);
            if bytes <= budget.work_bytes || most == 1 {
                return chunk;
            }
            let fitting = (queries as f64 * budget.work_bytes as f64 / bytes as f64) as usize;
            most = fitting.min(most - 1).max(1);
            if most > scan.block {
                most -= most % scan.block;
            }
        }
    }

    fn whole(scan: &ScanShape, shape: &Shape, attempt: Attempt) -> Self {
        match attempt {
            Attempt::First => Self::with_sampling(scan, shape, Sampling::plan(scan, shape)),
            Attempt::Second => Self::roomy(scan, shape),
            Attempt::Within(hits) => {
                let roomy = Self::with_room(scan, shape, [hits; 2]);
                Self { list_room: 0, entry_room: 0, finished: hits, ..roomy }
            }
        }
    }

    /// The shape's points are those that a usual query meets. It has one pocket, which all its visits share.
    fn by_cells(scan: &ScanShape, shape: &Shape, attempt: Attempt) -> Self {
        let sampling = (attempt == Attempt::First).then(|| Sampling::of_homes(scan, shape));
        let expected = sampling.map_or(0, |own| (own.within_radius * scan.hit_inflation) as usize);
        let (usual, most) = match attempt {
            Attempt::First => {
                let most = (8 * expected).max(LEAST_HIT_ROOM / 4);
                (most / 2, most)
            }
            Attempt::Second => {
                let most = LEAST_HIT_ROOM + 16 * shape.k;
                (most * 3 / 4, most)
            }
            Attempt::Within(hits) => (0, hits),
        };
        let samples_per_query = sampling.map_or(0, |own| own.slices * scan.lanes);
        let whole = Self::with_room(scan, shape, [usual, most]);
        let own = Self {
            sampling,
            samples_per_query,
            slices: 1,
            pocket_room: most,
            salvage: usual,
            list_room: (shape.queries * usual + 16 * most).min(shape.queries * most),
            entry_room: whole.first_wave
                + shape.k / 4
                + usual / if attempt == Attempt::First { 8 } else { 4 },
            ..whole
        };
        match attempt {
            Attempt::First if scan.suits_item_per_query(shape, expected + samples_per_query) => {
                own.with_item_per_query(shape)
            }
            Attempt::Within(hits) => Self { list_room: 0, entry_room: 0, finished: hits, ..own },
            Attempt::First | Attempt::Second => own,
        }
    }

    /// One chunk with room for every pair, in which one work-group takes all the tiles. If
    /// `sampled`, the radius is that of the worst of one tile's samples.
    pub fn for_audit(scan: &ScanShape, shape: &Shape, sampled: bool) -> Self {
        let sampling =
            Sampling { tiles: 1, slices: 1, rank: scan.lanes, within_radius: shape.points as f64 };
        Self::with_sampling(
            &ScanShape { concurrent_groups: 1, ..*scan },
            shape,
            sampled.then_some(sampling),
        )
    }

    /// For a band of a graph. Its points are not scattered, so any slice may get all of a query's hits.
    pub fn for_band(scan: &ScanShape, shape: &Shape, slices: usize) -> Option<Self> {
        let sampling = Sampling::plan(scan, shape)?;
        let hits =
            sampling.usual_and_most_hits(scan.hit_inflation).map(|hits| hits.min(shape.points));
        // Twice the candidates whose bounds are expected to be within the k-th distance.
        let inbox_room = (2.0 * shape.k as f64 * scan.hit_inflation.max(1.5)) as usize + 16;
        let usual_room = hits[0].max(least_hit_room(shape) * 3 / 8);
        // The hits' buffer later holds a link for each place in the list.
        let pocket_room = hits[1].max(least_hit_room(shape) / 2).max(usual_room + inbox_room);
        Some(Self {
            sampling: Some(sampling),
            samples_per_query: sampling.slices * scan.lanes,
            slices,
            pocket_room,
            salvage: (usual_room / slices).max(1),
            list_room: shape.queries * (usual_room + inbox_room),
            inbox_room,
            ..Self::with_room(scan, shape, hits)
        })
    }

    /// For queries that only want their radii, with no room for what follows the sample.
    pub fn for_radii(scan: &ScanShape, shape: &Shape) -> Option<Self> {
        let sampled = Self::with_sampling(scan, shape, Some(Sampling::plan(scan, shape)?));
        Some(Self { pocket_room: 0, list_room: 0, entry_room: 0, ..sampled })
    }

    /// A band's plan for queries whose radii are known, and the first so many tiles.
    pub fn unsampled(self, tiles: usize) -> Self {
        Self { sampling: None, samples_per_query: 0, tiles, slices: self.slices.min(tiles), ..self }
    }

    fn with_sampling(scan: &ScanShape, shape: &Shape, sampling: Option<Sampling>) -> Self {
        let Some(plan) = sampling else { return Self::with_room(scan, shape, [shape.points; 2]) };
        let inflation = scan.hit_inflation * shape.points as f64 / shape.fewest_points as f64;
        let hits = plan.usual_and_most_hits(inflation);
        let samples_per_query = plan.slices * scan.lanes;
        let roomy = Self { sampling, samples_per_query, ..Self::with_room(scan, shape, hits) };
        if !scan.suits_item_per_query(shape, hits[0] + samples_per_query + roomy.slices) {
            return roomy;
        }
        roomy.with_item_per_query(shape)
    }

    fn with_item_per_query(self, shape: &Shape) -> Self {
        Self { has_item_per_query: true, first_wave: shape.k, entry_room: shape.k, ..self }
    }

    /// With more hits than this, a tighter screen is the cheaper way.
    fn roomy(scan: &ScanShape, shape: &Shape) -> Self {
        let hits = (shape.points / 32).max(8 * shape.k).max(2 * LEAST_HIT_ROOM);
        let chunk = Self::with_room(scan, shape, [hits / 2, hits]);
        Self { salvage: 0, entry_room: (chunk.entry_room + hits / 8).min(shape.points), ..chunk }
    }

    /// Makes room for a usual query's hits, and for the most that any is likely to have.
    fn with_room(scan: &ScanShape, shape: &Shape, [usual_hits, most_hits]: [usize; 2]) -> Self {
        let tiles = shape.points.div_ceil(scan.point_tile);
        let slices = scan.slices(shape.queries, shape.fewest_points.div_ceil(scan.point_tile), 1);
        let slice_points = tiles.div_ceil(slices) * scan.point_tile;
        let mean = most_hits.div_ceil(slices);
        let pocket_room = if most_hits < shape.points {
            (mean + 6 * mean.isqrt() + 8).max(least_hit_room(shape) / slices).min(slice_points)
        } else {
            slice_points
        };
        // Queries pool their room in the list, and a lone query gets all that it can fill.
        let hit_room = (slices * pocket_room).min(shape.points);
        let usual_room = usual_hits.max(least_hit_room(shape) * 3 / 4);
        let first_wave = shape.k + shape.k / 16 + 6;
        Self {
            queries: shape.queries,
            sampling: None,
            tiles,
            slices,
            pocket_room,
            salvage: (usual_room / slices).clamp(1, pocket_room),
            list_room: (shape.queries * usual_room + 16 * hit_room).min(shape.queries * hit_room),
            inbox_room: 0,
            first_wave,
            entry_room: (first_wave + shape.k / 4 + least_hit_room(shape) / 10).min(shape.points),
            has_item_per_query: false,
            finished: first_wave + (shape.k as f64 * (scan.hit_inflation - 1.5).max(0.0)) as usize,
            samples_per_query: 0,
        }
    }

    /// The candidates that a query is expected to have.
    pub fn expected_hits(&self, scan: &ScanShape, shape: &Shape) -> f64 {
        let within = self.sampling.map_or(f64::INFINITY, |sampling| sampling.within_radius);
        (within * scan.hit_inflation).min(shape.points as f64)
    }

    pub fn samples_per_query(&self) -> usize {
        self.samples_per_query
    }

    /// The sizes of: samples, then hits, then shortlists; counts; offsets; the list; totals;
    /// radii; cutoffs; stretches; entries; unsettled queries.
    pub fn buffer_sizes(&self) -> [usize; 10] {
        let queries = self.queries;
        let found = (self.slices * self.pocket_room * 8).max(self.samples_per_query * 4);
        let pockets = self.slices.max(self.sampling.map_or(0, |sampling| sampling.slices));
        [
            queries * found,
            queries * pockets * 4,
            queries * self.slices * 4,
            self.list_room * 8,
            16,
            queries * 4,
            queries * 4,
            queries * 16,
            queries * self.entry_room * 32,
            queries * 8,
        ]
    }
}
