//! How large a sample to take, and which of its scores to use as the radius.
//!
//! The radius is a guess that `finish` checks, so these figures affect the speed alone.

use super::shape::{ScanShape, Shape};

/// Standard deviations of margin: about one query in a million gets too small a radius.
const MARGIN: f64 = 4.75;

/// What sifting a pair costs beside its products.
const PRODUCTS_PER_PAIR: f64 = 32.0;

/// A first pass over the first `tiles` tiles, which keeps the best score of each lane and slice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    pub tiles: usize,
    pub slices: usize,
    /// The radius comes from the score of this rank, from 1, among those kept.
    pub rank: usize,
    /// How many points of the smallest cloud lie within that radius, on average.
    pub within_radius: f64,
}

impl Sampling {
    /// The cheapest sample, or none if it is cheaper to let every point pass.
    pub fn plan(scan: &ScanShape, shape: &Shape) -> Option<Self> {
        let tiles = shape.fewest_points / scan.point_tile;
        // A sample this small leaves part of the device idle, so a smaller one is no faster.
        let idle_tiles = scan.concurrent_groups / scan.blocks(shape.queries);
        let cost = |sampling: &Self| {
            let pairs = sampling.tiles.max(idle_tiles) * scan.point_tile;
            pairs as f64 * (shape.columns as f64 + PRODUCTS_PER_PAIR)
                + sampling.within_radius * scan.hit_inflation * scan.products_per_hit
        };
        std::iter::successors(Some(tiles), |tiles| Some(tiles * 7 / 10))
            .take_while(|&tiles| tiles > 0)
            .take(22)
            .filter_map(|tiles| Self::of_size(scan, shape, tiles))
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .filter(|best| cost(best) < shape.fewest_points as f64 * scan.products_per_hit)
    }

    /// That of each query's own cell and the nearest others, which together fill at least its `tiles`. The k-th best of its
    /// samples is surely no nearer than the k-th of all.
    pub fn of_homes(scan: &ScanShape, shape: &Shape) -> Self {
        let tiles = Self::slices_of_homes(scan, shape.k);
        Self {
            tiles,
            slices: tiles,
            rank: shape.k,
            within_radius: Self::within_radius_of_homes(shape.k),
        }
    }

    pub fn within_radius_of_homes(k: usize) -> f64 {
        (2 * k + 4) as f64
    }

    /// They give two samples for each of the k, and some more.
    pub fn slices_of_homes(scan: &ScanShape, k: usize) -> usize {
        (2 * k + 16).div_ceil(scan.lanes)
    }

    fn of_size(scan: &ScanShape, shape: &Shape, tiles: usize) -> Option<Self> {
        let (points, k) = (shape.fewest_points as f64, shape.k.min(shape.fewest_points) as f64);
        let share = (tiles * scan.point_tile) as f64 / points;
        // Few enough of the k best are in the sample that the score of this rank is none of theirs.
        let by_share = binomial_quantile(k, share).min(k + 2.0);

        let least_slices = (4.0 * by_share / scan.lanes as f64).ceil() as usize;
        let slices = scan.slices(shape.queries, tiles, least_slices);
        let tiles = tiles - tiles % slices;
        let lanes = (slices * scan.lanes) as f64;
        let per_lane = (tiles * scan.point_tile) as f64 / lanes;
        // When k is large several of the best share a lane, and a lower rank does as well.
        let by_lanes = binomial_quantile(lanes, 1.0 - (1.0 - k / points).powf(per_lane));

        let rank = by_share.min(by_lanes);
        let within_radius = points * (1.0 - (1.0 - rank / (lanes + 1.0)).powf(per_lane.recip()));
        (rank < lanes).then_some(Self { tiles, slices, rank: rank as usize, within_radius })
    }

    /// The hits to make room for: those of a usual query, and a number that hardly any exceeds.
    /// A screen lets `inflation` times as many points pass as lie within the radius.
    pub fn usual_and_most_hits(&self, inflation: f64) -> [usize; 2] {
        let margins = [1.5, 1.0 + 7.0 / (self.rank as f64).sqrt()];
        margins.map(|margin| (margin * self.within_radius * inflation) as usize)
    }
}

/// A count that the successes of so many trials hardly ever reach (Cornish-Fisher, with skew).
fn binomial_quantile(trials: f64, chance: f64) -> f64 {
    let mean = trials * chance;
    let skew = (MARGIN * MARGIN - 1.0) / 6.0 * (1.0 - 2.0 * chance).max(0.0);
    (mean + MARGIN * (mean * (1.0 - chance)).sqrt() + skew).floor() + 1.0
}
