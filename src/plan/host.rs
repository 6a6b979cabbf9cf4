//! How long each strategy of the host takes. The figures are nanoseconds of one thread.
//! They were fitted on a Zen 4 core, with and without AVX-512, and are guesses for Arm.

use super::cells::CellPlan;
use super::experience::Experience;
use super::load::Load;
use super::prefix::PrefixPlan;
use crate::model::{Arithmetic, Instructions, Norm, Space, Strategy};

/// The seconds of work that repay waking one more thread.
const SECONDS_PER_THREAD: f64 = 25e-6;

/// The first helper halves the time, and in a loop of small calls it is still awake.
const SECONDS_FOR_A_HELPER: f64 = 20e-6;

/// More points would leave a key too few bits for its estimate.
const MOST_KEYED_POINTS: usize = 1 << 12;
const MOST_KEYED_K: usize = 64;

/// What a search costs before it has looked at a point.
const CALL: f64 = 600.0;

/// What the choice of a route and a strategy costs.
const PLANNING: f64 = 3000.0;

/// A byte that comes from memory and not from a cache.
const BYTE: f64 = 0.06;

#[derive(Clone, Copy, Debug)]
pub(crate) struct HostPlan {
    pub load: Load,
    pub instructions: Instructions,
    pub has_filters: bool,
    /// The most that may share the work.
    pub threads: usize,
    /// Set if the screens go by cells.
    pub cells: Option<CellPlan>,
}

/// What one column of one pair costs.
struct Columns {
    f64: f64,
    f32: f64,
    int8: f64,
    /// For eight of them.
    bits: f64,
}

/// That of radius 1.
fn ball_volume(axes: i32) -> f64 {
    match axes {
        0 | 1 => f64::from(axes + 1),
        _ => ball_volume(axes - 2) * std::f64::consts::TAU / f64::from(axes),
    }
}

impl HostPlan {
    pub const FEW_POINTS: usize = 64;

    /// The largest k for which one query goes down a tree with no allocation.
    pub const MOST_K_ALONE: usize = 1024;

    /// The faster of the strategies that read in place, with its threads, if it takes at most so long.
    pub fn in_place_within(&self, seconds: f64) -> Option<(Strategy, usize)> {
        let with_work = |strategy| (strategy, self.work(strategy, Experience::default()));
        let mut best = with_work(Strategy::Exact);
        if best.1 > 1e-9 * PLANNING && Self::can_fuse(self.load.space) {
            best = std::cmp::min_by(best, with_work(Strategy::Fused), |a, b| a.1.total_cmp(&b.1));
        }
        (self.shared(best.1) <= seconds).then(|| (best.0, self.threads_worth(best.1)))
    }

    /// What one query loses by having a plan made, if the points are too few for any walk to take long.
    pub fn lost_by_planning(&self) -> Option<f64> {
        (self.load.points() * self.load.space.columns as f64 <= 16384.0).then_some(1e-9 * PLANNING)
    }

    /// Whether so many ordered queries lie close enough to go down a tree in parties, for one point each.
    pub fn goes_abreast(points: usize, queries: usize, columns: usize) -> bool {
        columns <= 4 && 8 * queries >= points
    }

    /// Whether `fused` multiplies these queries along the rows one by one, and not side by side.
    pub fn has_few_queries(queries: usize, columns: usize) -> bool {
        queries * (columns + 128) <= 6 * columns + 256
    }

    /// Whether a screen does better to look up its hits in a filter that allows this share, than to put all of it in
    /// its own order. A query may have the rows that are left out all around it, so that is only for a few.
    pub fn vets_filter(&self, share: f64) -> bool {
        let [n, m, _, k] = self.sizes();
        m <= 8.0 && m * (1000.0 + 100.0 * k) < n * share
    }

    /// Whether a strategy builds nothing, and checks the caller's rows as it reads them.
    pub fn reads_in_place(strategy: Strategy) -> bool {
        matches!(strategy, Strategy::Fused | Strategy::Exact)
    }

    /// Whether `exact` measures a cloud's queries side by side, and not its points.
    pub fn turns_around(points: usize, queries: usize, columns: usize) -> bool {
        points <= Self::FEW_POINTS && queries >= points.max(16) && points * columns <= 1 << 18
    }

    /// Whether it measures pairs of several clouds side by side, since no cloud has enough of its own.
    pub fn mixes_clouds(clouds: usize, most_points: usize, queries: usize) -> bool {
        clouds > 1 && most_points <= 6 && queries <= 6 * clouds
    }

    /// The threads that a strategy's work is worth.
    pub fn threads_for(&self, strategy: Strategy, experience: Experience) -> usize {
        self.threads_worth(self.work(strategy, experience))
    }

    /// How long `exact` takes, if each query meets so many listed rows.
    pub fn listing_seconds(&self, width: usize) -> f64 {
        self.shared(self.listing(width))
    }

    pub fn listing_threads(&self, width: usize) -> usize {
        self.threads_worth(self.listing(width))
    }

    fn listing(&self, width: usize) -> f64 {
        let ([_, m, d, k], width) = (self.sizes(), width as f64);
        let offered = (k * (1.0 + (width / k).max(1.0).ln())).min(width);
        1e-9 * (CALL + m * (40.0 + 0.2 * d + width * self.gathered_pair() + self.ranking(offered)))
    }

    fn threads_worth(&self, work: f64) -> usize {
        let least = 1 + usize::from(work >= SECONDS_FOR_A_HELPER);
        ((work / SECONDS_PER_THREAD) as usize).max(least).min(self.threads)
    }

    /// How long so many seconds of one thread's work take, with as many threads as are worth waking.
    fn shared(&self, work: f64) -> f64 {
        let threads = (work / SECONDS_PER_THREAD).sqrt().clamp(1.0, self.threads as f64);
        work / threads + (threads - 1.0) * SECONDS_PER_THREAD
    }

    pub fn can_fuse(space: Space) -> bool {
        let arithmetic = Arithmetic::RoundedDots.for_norm(space.norm());
        !space.is_on_bits() && arithmetic.is_some_and(|own| space.columns <= own.max_dimensions())
    }

    /// Whether `fused` keeps each query's best in keys, and not in a list.
    pub fn keeps_keys(points: usize, k: usize) -> bool {
        points <= MOST_KEYED_POINTS && k <= MOST_KEYED_K && points * k <= 1 << 15
    }

    /// The queries that share each of its passes along the points. They and their lists take a few megabytes at most.
    pub fn fused_set(points: usize, columns: usize, k: usize) -> usize {
        let best = if k > 256 || Self::keeps_keys(points, k) && columns > 256 { 128 } else { 256 };
        best.min((1 << 21) / columns).min((1 << 18) / k).max(1)
    }

    /// The points that `fused` measures for each query. Where keys are coarse or ranks lie close, one
    /// more than k settles most of the near ties.
    pub fn fused_ranks(points: usize, columns: usize, k: usize) -> usize {
        (k + usize::from(k * points.max(columns) >= 1024)).min(points)
    }

    /// Only the tree and `exact` go round a box, and `fused` keeps only the nearest.
    pub fn can_take(&self, strategy: Strategy) -> bool {
        match strategy {
            Strategy::Exact | Strategy::Pruned => true,
            Strategy::Fused if self.load.is_within => false,
            _ => !self.load.wraps,
        }
    }

    /// Whether a strategy's time depends on the data so much that an index keeps count of it.
    pub fn learns(strategy: Strategy) -> bool {
        matches!(strategy, Strategy::Int8 | Strategy::Pruned | Strategy::Fused)
    }

    fn columns(&self) -> Columns {
        let [f64, f32, int8, bits] = match self.instructions {
            Instructions::Avx512 => [0.06, 0.028, 0.007, 0.012],
            Instructions::AvxVnni => [0.08, 0.03, 0.008, 0.035],
            Instructions::Avx2 => [0.08, 0.03, 0.012, 0.035],
            Instructions::NeonDot => [0.12, 0.035, 0.009, 0.025],
            Instructions::Neon => [0.12, 0.035, 0.035, 0.025],
            Instructions::Plain => [2.5, 0.1, 0.15, 0.2],
        };
        Columns { f64, f32, int8, bits }
    }

    fn sizes(&self) -> [f64; 4] {
        let Load { cloud_points, queries, space, k, .. } = self.load;
        [cloud_points, queries, space.columns, k.min(cloud_points)].map(|size| size as f64)
    }

    /// With what it builds at hand.
    pub fn seconds(&self, strategy: Strategy, experience: Experience) -> f64 {
        self.shared(self.work(strategy, experience))
    }

    fn work(&self, strategy: Strategy, experience: Experience) -> f64 {
        let ([n, m, d, k], columns) = (self.sizes(), self.columns());
        let scored = self.scored(strategy) * experience.crowding();
        let differences = if self.load.space.norm() == Norm::Euclidean { 1.1 } else { 1.5 };
        let per_query = match strategy {
            _ if !self.can_take(strategy) => f64::INFINITY,
            Strategy::Exact => self.exact(),
            Strategy::Pruned if self.load.is_within => {
                120.0 + scored.min(n) * (0.5 + 0.12 * d) + 8.0 * k
            }
            Strategy::Pruned => 200.0 + scored.min(n) * (2.2 + 0.2 * d) + self.ranking(2.0 * k),
            Strategy::Fused => {
                self.fused(scored) + experience.missed_share() * self.screen(columns.f32, 4.0, k)
            }
            Strategy::Int8 => self.screen(columns.int8, 1.0, scored),
            Strategy::Direct if self.load.space.is_on_bits() => {
                self.screen(columns.bits, 1.0, scored)
            }
            Strategy::Vector
                if matches!(self.load.space.norm(), Norm::Euclidean | Norm::Product) =>
            {
                self.screen(columns.f32, 4.0, scored)
            }
            Strategy::Vector | Strategy::Direct => {
                self.screen(differences * columns.f32, 4.0, scored)
            }
            _ => f64::INFINITY,
        };
        let is_one_call = strategy == Strategy::Exact && self.has_tiny_clouds();
        let calls = if is_one_call { 1 } else { self.load.clouds.min(self.load.queries) };
        1e-9 * (m * per_query + CALL * calls as f64)
    }

    /// The time that making its tree or its packed copy takes.
    pub fn building_seconds(&self, strategy: Strategy) -> f64 {
        let ([n, _, d, _], points) = (self.sizes(), self.load.points());
        let fitting = points.min(511.0) * d * 8.0;
        let work = match strategy {
            Strategy::Exact | Strategy::Fused => 0.0,
            Strategy::Pruned => points * (5.0 + d) * (n / 8.0).max(2.0).log2(),
            _ if self.load.space.is_on_bits() => points * (60.0 + 0.5 * d),
            Strategy::Int8 => fitting + points * (80.0 + 0.9 * d),
            _ => fitting + points * (80.0 + 2.5 * d),
        };
        self.shared(1e-9 * work)
    }

    /// The time of the look that says what so many cells would rule out.
    pub fn look_seconds(&self, cells: usize) -> f64 {
        let sampled = CellPlan::sample_size(self.load.cloud_points, cells) as f64;
        let (levels, square) = ((cells as f64).log2(), 4.0 + 0.2 * self.load.space.columns as f64);
        // The first halvings have few threads.
        let alone = sampled * (4.0 * square + 60.0);
        let squares = 5.0 * levels + 2.0 * CellPlan::PROBES as f64;
        1e-9 * alone + self.shared(1e-9 * sampled * (squares * square + 20.0 * levels))
    }

    /// The time that finding the principal axes takes. One thread makes them orthogonal.
    pub fn axes_seconds(&self) -> f64 {
        let (d, width) = (self.load.space.columns as f64, PrefixPlan::WIDTHS[2] as f64);
        let products = 5.0 * PrefixPlan::SAMPLED as f64 * width * d * 1.5 * self.columns().f32;
        1e-9 * (d * (2.0 * width * width + 4000.0) + 2e6) + self.shared(1e-9 * products)
    }

    /// The time of a screen on a prefix, and that of packing the points for it.
    pub fn by_prefix(&self, strategy: Strategy, prefix: PrefixPlan) -> [f64; 2] {
        let (load, width) = (&self.load, prefix.width as f64);
        let scanned = Self { load: prefix.scanned(load), cells: None, ..*self };
        let turning = 1e-9 * load.space.columns as f64 * (1.5 + 3.0 * width * self.columns().f32);
        let per_query = turning + 1e-9 * prefix.hits(load) as f64 * self.gathered_pair();
        let work = scanned.work(strategy, Experience::default()) + load.queries as f64 * per_query;
        [
            self.shared(work),
            scanned.building_seconds(strategy) + self.shared(load.points() * turning),
        ]
    }

    /// The time that putting so many points in so many cells takes.
    pub fn cells_seconds(&self, points: usize, cells: usize) -> f64 {
        let cells = cells.next_multiple_of(CellPlan::MULTIPLE);
        let of_planes = cells as f64 * (self.homing(cells) + 4.0 * cells as f64);
        1e-9 * of_planes + self.shared(1e-9 * points as f64 * self.homing(cells))
    }

    /// Framing one row, and going through its scores for so many centres.
    fn homing(&self, cells: usize) -> f64 {
        let d = self.load.space.columns as f64;
        60.0 + 0.8 * d + cells as f64 * (d + 8.0) * self.columns().f32
    }

    /// The time that finding the duplicates takes. One thread sorts the fingerprints.
    pub fn duplicates_seconds(&self) -> f64 {
        let points = 1e-9 * self.load.points();
        self.shared(points * (20.0 + 0.3 * self.load.row_bytes())) + 25.0 * points
    }

    /// How a strategy has fared, which scored so many pairs in f64 and left so many queries.
    pub fn experience(&self, strategy: Strategy, scored: u64, missed: usize) -> Experience {
        let (queries, missed) = (self.load.queries as u64, missed as u64);
        // A query that a scan gives up is as bad as one for which it leaves a good part of the points.
        let candidates = scored + missed * self.load.cloud_points as u64 / 8;
        Experience {
            queries,
            missed,
            candidates,
            expected: (queries as f64 * self.scored(strategy)) as u64,
        }
    }

    /// The pairs that a query scores in f64, on normal data.
    fn scored(&self, strategy: Strategy) -> f64 {
        let [n, _, d, k] = self.sizes();
        match strategy {
            // The leaves are cubes, and the query's ball touches those within its reach.
            Strategy::Pruned => {
                let (reach, mut leaves, mut ways) =
                    ((k / 16.0 / ball_volume(d as i32)).powf(d.recip()), 0.0, 1.0);
                for axes in 0..=d as i32 {
                    leaves += ways * ball_volume(axes) * reach.powi(axes);
                    ways *= (d - f64::from(axes)) / f64::from(axes + 1);
                }
                1.0 / (1.0 / (20.0 * leaves) + 1.0 / n)
            }
            // The two residuals move the k-th distance by so many deviations of all the distances.
            Strategy::Int8 => {
                let step = if self.instructions == Instructions::Avx2 { 0.04 } else { 0.02 };
                let (depth, shift) = ((2.0 * (n / k).ln()).sqrt() * 0.87, step * d.sqrt());
                let shift = shift.min(depth);
                (k * (shift * (depth - shift / 2.0 + 0.3)).exp()).min(n)
            }
            _ => k,
        }
    }

    /// Keeping the k best of so many that each beat the best so far, and ordering them.
    fn ranking(&self, offered: f64) -> f64 {
        let k = self.sizes()[3];
        offered * (10.0 + 4.0 * k.log2()) + k * (4.0 + 2.0 * k.log2())
    }

    /// Measuring one chosen pair.
    fn gathered_pair(&self) -> f64 {
        let (d, column) = (self.load.space.columns as f64, self.columns().f64);
        let is_cached = self.load.points() * self.load.row_bytes() < 4e6;
        8.0 + d * (0.12 + 2.0 * column)
            + if is_cached { 0.0 } else { 20.0 + BYTE * self.load.row_bytes() }
    }

    fn has_tiny_clouds(&self) -> bool {
        let Load { clouds, most_points, queries, is_within, .. } = self.load;
        !is_within && Self::mixes_clouds(clouds, most_points, queries)
    }

    fn exact(&self) -> f64 {
        let ([n, _, d, k], column) = (self.sizes(), self.columns().f64);
        let column = if self.load.space.is_on_bits() { column.max(0.6) } else { column };
        let column = if self.load.wraps { 3.0 * column } else { column };
        let sharing = (self.load.cloud_queries() as f64).min((65536.0 / d).clamp(1.0, 64.0));
        let gathering = (4.0 + (0.3 * d).max(BYTE * self.load.row_bytes())) / sharing;
        let padded = (n / 16.0).ceil() * 16.0;
        if self.load.is_within {
            return 40.0 + 0.2 * d + padded * (1.0 + d * column + gathering) + 12.0 * k;
        }
        if self.has_tiny_clouds() {
            return 20.0 + 2.0 * n * self.gathered_pair();
        }
        if Self::turns_around(self.load.most_points, self.load.cloud_queries(), d as usize) {
            return 15.0 + 0.35 * d + n * (2.0 + d * column + 0.06 * n) + 6.0 * k;
        }
        20.0 + 0.2 * d
            + padded * (1.0 + d * column + gathering)
            + self.ranking((k * (1.0 + (n / k).ln())).min(n))
    }

    fn fused(&self, scored: f64) -> f64 {
        let ([n, _, d, k], column) = (self.sizes(), self.columns().f32);
        let queries = self.load.cloud_queries() as f64;
        let reading = 3.0 + (2.0 * column * d).max(BYTE / 2.0 * self.load.row_bytes());
        let is_few = Self::has_few_queries(queries as usize, d as usize);
        let pair = match is_few {
            true => reading / queries + (queries - 1.0) / queries * (3.0 + 2.0 * column * d),
            false => {
                let padding = (queries / 16.0).ceil() * 16.0 / queries;
                padding * (d + 5.0) * column + 1.5 * reading / queries.min(256.0)
            }
        };
        let has_keys = !is_few && !self.has_filters && Self::keeps_keys(n as usize, k as usize);
        let choosing = match has_keys {
            true => 25.0 + n * (k + 1.0) * 0.04 + scored * (4.0 + self.gathered_pair()),
            false => {
                let hits = (32.0 + 2.0 * k * (1.0 + (n / k).ln())).min(n);
                let padded = scored.max(16.0 / queries);
                150.0 + 8.0 * hits + padded * (20.0 + self.gathered_pair()) + self.ranking(k)
            }
        };
        let filtering = if self.has_filters { 0.5 } else { 0.0 };
        (1200.0 + 4.0 * d) / queries + 0.5 * d + n * (pair + filtering) + choosing
    }

    /// A screen whose columns cost so much and have so many bytes, and which leaves so many pairs.
    fn screen(&self, column: f64, bytes: f64, scored: f64) -> f64 {
        let [n, _, d, k] = self.sizes();
        let (queries, share) =
            (self.load.cloud_queries() as f64, self.cells.map_or(1.0, |own| own.share));
        let reading = (BYTE / 2.0) * bytes * d / (queries * share).clamp(1.0, 240.0);
        let per_point = 0.03 + d * column + reading;
        let scan = match self.cells {
            None => n.max(64.0) * per_point,
            // A query is scored for its place in the order, and again for its bounds.
            Some(CellPlan { cells, .. }) => {
                let of_cell = 15.0 + 1.1 * (n / cells as f64 + 24.0) * per_point;
                2.0 * self.homing(cells.next_multiple_of(CellPlan::MULTIPLE))
                    + share * cells as f64 * of_cell
            }
        };
        let rounds = (n / 64.0).max(1.0).log(4.0).ceil();
        let hits = (64.0 + 3.0 * scored + 12.0 * rounds * (scored / k).sqrt()).min(n);
        let padded = scored.max(16.0 / self.load.cloud_queries() as f64);
        let finishing = padded * (8.0 + self.gathered_pair()) + self.ranking(k);
        350.0 + 0.8 * d + scan + 200.0 * rounds + 10.0 * hits + finishing
    }
}
