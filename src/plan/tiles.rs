//! The tiles in which `pairwise` measures, and what they cost. `cl/pairwise/measure.cl` and
//! `cl/pairwise/multiply.cl` draw them.

use super::load::Load;
use super::rates::Rates;
use crate::model::{Limits, Norm, Scaling, Space};

/// How the pairs of a tile are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Summing {
    /// Each work-item holds some.
    ByItems,
    /// With a matrix instruction in f64.
    ByMatrices,
}

impl Summing {
    pub fn of(limits: &Limits, space: Space) -> Self {
        let has_matrices = limits.instructions.doubles
            && limits.f32_denormals
            && limits.max_group_size >= 256
            && limits.local_memory >= 48 << 10;
        if has_matrices && sums_products(space) { Self::ByMatrices } else { Self::ByItems }
    }

    pub fn group_size(self, limits: &Limits) -> usize {
        match self {
            Self::ByItems if limits.is_cpu() => 64,
            Self::ByItems | Self::ByMatrices => 1 << limits.max_group_size.min(256).ilog2(),
        }
    }
}

fn sums_products(space: Space) -> bool {
    space.norm() == Norm::Product || space.metric.definition().scaling != Scaling::None
}

/// The constants of a kernel of `measure.cl`.
#[derive(Clone, Copy)]
struct ItemKernel {
    /// A work-item holds so many queries by as many points.
    side: usize,
    /// The rows that a work-group loads at once, and how often in a step for queries and for points.
    rows_apart: usize,
    loads: [usize; 2],
}

/// By their sizes.
const ITEM_KERNELS: [ItemKernel; 3] = [
    ItemKernel { side: 1, rows_apart: 2, loads: [8, 4] },
    ItemKernel { side: 2, rows_apart: 8, loads: [8, 4] },
    ItemKernel { side: 4, rows_apart: 16, loads: [4, 4] },
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    pub summing: Summing,
    /// The number of its kernel.
    pub size: usize,
    pub queries: usize,
    pub points: usize,
}

impl Tile {
    /// Those that are worth comparing for a load, with at most so many queries.
    pub fn all(limits: &Limits, load: &Load, most_queries: usize) -> Vec<Self> {
        let summing = Summing::of(limits, load.space);
        if summing == Summing::ByMatrices {
            let within = |tile: Self| Self { queries: tile.queries.min(most_queries), ..tile };
            return Self::for_matrices().map(within).filter(|tile| tile.queries > 0).collect();
        }
        let items = summing.group_size(limits);
        let shapes = [[8, 8], [32, 32], [64, 64], [64, 16]];
        let of_size = |size| {
            shapes.into_iter().filter_map(move |[queries, points]: [usize; 2]| {
                Self::for_items(load, items, size, [queries.min(most_queries), points])
            })
        };
        (0..ITEM_KERNELS.len()).flat_map(of_size).collect()
    }

    pub fn for_matrices() -> impl Iterator<Item = Self> {
        let summing = Summing::ByMatrices;
        (0..3).map(move |size| Self { summing, size, queries: 16 << size, points: 16 << size })
    }

    /// The tile that covers a cloud most evenly, within so many queries and points.
    fn for_items(load: &Load, items: usize, size: usize, most: [usize; 2]) -> Option<Self> {
        let ItemKernel { side, rows_apart, loads } = ITEM_KERNELS[size];
        let [queries, points] = [0, 1].map(|of| most[of].min(loads[of] * rows_apart) / side);
        let even = |rows: usize, most_items: usize| {
            (most_items > 0).then(|| rows.div_ceil(rows.div_ceil(most_items * side) * side))
        };
        let point_items = even(load.most_points, points)?;
        // Work-items go down the queries two at a time.
        let most_items = queries.min(items / point_items / 2 * 2);
        let query_items = match load.is_graph && most[0] == most[1] {
            true => Some(point_items).filter(|&square| square <= most_items),
            false => even(load.cloud_queries(), most_items),
        }?;
        let (queries, points) = (side * query_items, side * point_items);
        Some(Self { summing: Summing::ByItems, size, queries, points })
    }

    pub fn is_square(&self) -> bool {
        self.queries == self.points
    }

    /// How long measuring a load in such tiles takes.
    pub fn seconds(&self, limits: &Limits, rates: &Rates, load: &Load) -> f64 {
        let blocks = load.cloud_queries().div_ceil(self.queries);
        let tiles = load.cloud_points.div_ceil(self.points);
        let of_cloud = match load.is_graph && self.is_square() {
            true => blocks * (tiles + 1) / 2,
            false => blocks * tiles,
        };
        let waves = (load.clouds * of_cloud).div_ceil(limits.compute_units) as f64;
        match self.summing {
            Summing::ByItems => self.seconds_by_items(limits, rates, load.space, waves),
            Summing::ByMatrices => self.seconds_by_matrices(limits, rates, load.space, waves),
        }
    }

    fn seconds_by_items(&self, limits: &Limits, rates: &Rates, space: Space, waves: f64) -> f64 {
        let ItemKernel { side, rows_apart, loads } = ITEM_KERNELS[self.size];
        let (units, columns) = (limits.compute_units as f64, space.columns as f64);
        let group_size = self.summing.group_size(limits);
        let steps = space.columns.div_ceil(group_size / rows_apart) as f64 + 1.0;

        // A product is one operation, where a difference and its square are two.
        let in_f64 = rates.tiled_f64_products * if sums_products(space) { 1.4 } else { 1.0 };
        let rate = in_f64.min(rates.f32_products / 6.0 * side as f64);
        let items = (self.queries / side).next_multiple_of(2) * (self.points / side);
        let pairs = items.next_multiple_of(32) * side * side;
        let summing = pairs as f64 * (columns + 24.0) * units / rate;
        let staged = steps * ((loads[0] + loads[1]) * group_size + 800) as f64;
        let staging = staged * units / rates.f64_products;
        let at_once = if side == 4 { 2.0 } else { 4.0 };
        let alone = (columns * (0.8 * side as f64 - 0.2) + 150.0) * rates.column_alone;
        // The few work-groups that run at once hide about half of each other's waiting.
        let rounds = (waves / at_once).ceil();
        (waves * (summing + staging) + rounds * alone / 2.0).max(rounds * (alone + summing))
    }

    fn seconds_by_matrices(&self, limits: &Limits, rates: &Rates, space: Space, waves: f64) -> f64 {
        // The values of the queries in a step, and as many of the points.
        const STAGED: usize = 2048;
        let side = 16 << self.size;
        let steps = space.columns.div_ceil(STAGED / side) as f64 + 1.0;
        let squares = if space.norm() == Norm::Product { 1.0 } else { 1.45 };
        let products = (STAGED * (side + 56)) as f64 * squares;
        let busy = products * limits.compute_units as f64 / (1.9 * rates.f32_products);
        steps * (waves * busy + 22.0 * rates.column_alone)
    }
}
