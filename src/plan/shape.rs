//! The sizes from which a scan is planned.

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
    /// Shape-groups that the device runs at once.
    pub concurrent_groups: usize,
    pub products_per_second: f64,
    /// What looking at a pair's score costs at least, in the time of one product.
    pub products_per_pair: f64,
    /// What recording and selecting a hit costs, in the time of one product.
    pub products_per_hit: f64,
    /// Hits for each point that truly lies within the radius.
    pub hit_inflation: f64,
}

impl ScanShape {
    pub fn blocks(&self, queries: usize) -> usize {
        queries.div_ceil(self.block)
    }

    /// Whether one work-item should serve each query after the scan, if it has so much to read.
    pub(super) fn suits_item_per_query(&self, shape: &Shape, entries: usize) -> bool {
        // The kernels keep the best 6, and a sample's rank may be k + 2.
        shape.k <= 4
            && entries <= 256
            && shape.columns <= 1024
            && shape.queries >= 32 * self.concurrent_groups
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
pub(crate) struct Shape {
    /// The points of the largest cloud, and of the smallest.
    pub points: usize,
    pub fewest_points: usize,
    pub queries: usize,
    /// Dimensions, with any padding.
    pub columns: usize,
    pub k: usize,
}
