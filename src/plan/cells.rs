//! How many cells the points are divided into, and what a search has to meet of them.

use super::load::Load;
use crate::model::Norm;

/// Each cell has a plane for each other one, so more would take many megabytes.
const MOST_CELLS: usize = 1024;

/// Every scanner's tile divides this.
const CELL_MULTIPLE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct CellPlan {
    pub cells: usize,
    /// The share of the pairs that their bound leaves.
    pub share: f64,
}

impl CellPlan {
    /// The look is due once it is this share of the time that searches have taken.
    pub const SHARE_FOR_LOOK: f64 = 0.04;

    /// The size of each of its two samples, and the points whose searches it foretells.
    pub const SAMPLED_PER_CELL: usize = 8;
    pub const PROBES: usize = 48;

    /// A query meets every centre, and the points of a few cells. This makes the two about equal.
    pub fn cells_for(points: usize) -> usize {
        (points.isqrt() + 1).next_multiple_of(CELL_MULTIPLE).min(MOST_CELLS)
    }

    /// Whether the points are placed where their distances are plain lengths.
    pub fn applies(load: &Load) -> bool {
        load.space.norm() == Norm::Euclidean && !load.space.is_on_bits() && !load.wraps
    }

    /// Among fewer points the samples would be most of them, and in fewer columns a tree is always faster.
    pub fn may_pay(load: &Load) -> bool {
        load.cloud_points >= 2048 && load.space.columns > 4
    }

    /// Whether they rule out so little that no estimate is needed.
    pub fn is_hopeless(&self) -> bool {
        self.share > 0.6
    }

    /// The best that a look could find.
    pub fn ideal(load: &Load) -> Self {
        let cells = Self::cells_for(load.cloud_points);
        let share = 2.0 / cells as f64 + 2.0 * load.k as f64 / load.cloud_points as f64;
        Self { cells, share: share.min(1.0) }
    }
}
