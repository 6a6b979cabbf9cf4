//! The shape of the `pruned` strategy's tree, and the launches that walk it.

use super::memory::Budget;
use super::rates::f32_products_per_second;
use crate::model::{Limits, Space};

/// What a product costs in a walk, in the time that it takes in a tuned f32 kernel.
const WALK_COST: f64 = 64.0;

/// Beyond this, sorting the matches takes a walk longer than it takes a screen.
pub(super) const MOST_WALKED_K: usize = 2048;

/// How many times the planned time a launch may take if its queries prune badly.
const OVERRUN: f64 = 8.0;

/// A query may always look at this many points.
const LEAST_ALLOWED_PAIRS: f64 = 16_384.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct WalkLaunch {
    pub queries: usize,
    /// A query that takes more steps is left to a screen.
    pub most_steps: usize,
}

/// `cl/pruned/layout.cl` describes the tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TreePlan {
    pub dimensions: usize,
    pub depth: usize,
    leaves: usize,
    most_rows_merged_widely: usize,
}

impl TreePlan {
    pub const MOST_DIMENSIONS: usize = 12;

    /// Points in a leaf, as in `layout.cl`.
    pub const LEAF: usize = 16;

    /// The counters over which a walk spreads each of its tallies.
    pub const TALLIES: usize = 256;

    /// The scratch that sorting takes for each row.
    pub const SORT_BYTES: usize = 32;

    /// The rows that one work-group sorts before any merging between groups.
    pub const RUN_LENGTH: usize = 1024;

    /// The most runs that one pass of a sort merges.
    pub const MOST_WAYS: usize = 8;

    pub fn new(limits: &Limits, dimensions: usize, rows: usize) -> Self {
        let leaves = rows.div_ceil(Self::LEAF);
        let depth = leaves.next_power_of_two().ilog2() as usize;
        let most_rows_merged_widely = if limits.is_cpu() { 0 } else { 1024 * limits.compute_units };
        Self { dimensions, depth, leaves, most_rows_merged_widely }
    }

    pub fn supports(space: Space) -> bool {
        space.metric.definition().has_tree && space.columns <= Self::MOST_DIMENSIONS
    }

    /// About how many points a query looks at.
    pub fn usual_pairs(dimensions: usize, k: usize) -> f64 {
        (k + 16) as f64 * 2_f64.powi(dimensions as i32)
    }

    /// Whether queries that look at so many points each should go to a screen instead.
    pub fn is_wasteful(pairs_per_query: f64, points: usize, k: usize) -> bool {
        k > MOST_WALKED_K || pairs_per_query > (points as f64 / 16.0).max(LEAST_ALLOWED_PAIRS)
    }

    /// The next launch for so many waiting queries, which are expected to look at `pairs` points
    /// each. Whatever they really do, it ends within a few times the budget's time.
    pub fn launch(
        &self,
        limits: &Limits,
        budget: &Budget,
        waiting: usize,
        pairs: f64,
    ) -> WalkLaunch {
        let products = budget.launch_time.as_secs_f64() * f32_products_per_second(limits);
        let in_time = products / (WALK_COST * self.dimensions as f64);
        let queries = (in_time / pairs.max(LEAST_ALLOWED_PAIRS / OVERRUN)) as usize;
        let queries = queries.max(limits.compute_units * 64).min(waiting);
        // A lone work-item is slow however idle the rest of a GPU is.
        let alone = if limits.is_cpu() { 1e9 } else { 1e6 };
        let allowed = (OVERRUN * in_time / queries as f64).clamp(LEAST_ALLOWED_PAIRS, alone);
        // A walk takes two to four steps for each leaf.
        WalkLaunch { queries, most_steps: allowed as usize * 4 / Self::LEAF }
    }

    /// The most runs that one pass merges in a sort of so many rows. While launches take a GPU longer
    /// than the passes do, fewer passes are worth more work.
    pub fn merged_ways(&self, rows: usize) -> usize {
        if rows <= self.most_rows_merged_widely { Self::MOST_WAYS } else { 2 }
    }

    /// The most levels between a cloud's leaves and the lowest node that is above them all. No walk
    /// goes higher.
    pub fn height_of_clouds(starts: &[u32]) -> usize {
        let leaf = |position: u32| position / Self::LEAF as u32;
        let filled = starts.windows(2).filter(|ends| ends[0] < ends[1]);
        let differing = filled.fold(0, |bits, ends| bits | (leaf(ends[0]) ^ leaf(ends[1] - 1)));
        (u32::BITS - differing.leading_zeros()) as usize
    }

    /// What a filter's extents take, of which each node has one.
    pub fn extent_bytes(&self) -> usize {
        (2 << self.depth) * 8
    }

    /// The sizes of the coordinates, the rows, the keys, the boxes and the contents.
    pub fn buffer_sizes(&self) -> [usize; 5] {
        let (positions, nodes) = (self.leaves * Self::LEAF, 2 << self.depth);
        let row_bytes = self.dimensions * 4;
        [positions * row_bytes, positions * 4, self.leaves * 8, nodes * 2 * row_bytes, nodes * 8]
    }
}
