//! The tiles of the `pairwise` strategy, and what it costs. `cl/pairwise/measure.cl` draws a tile.

use super::groups::query_group_size;
use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use crate::model::{Limits, Norm, Scaling};

/// As in the kernels.
const MOST_POINTS: usize = 1 << 16;
const LOADS: usize = 4;
const MOST_BUCKETS: usize = 1024;

/// A pair's distance, and its place in a list.
const PAIR_BYTES: usize = 12;

/// In a larger cloud, ranking each point by counting costs more than a work-group for each query.
const MOST_RANKED_POINTS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    /// A work-item holds so many queries by as many points.
    pub side: usize,
    pub query_items: usize,
    pub point_items: usize,
    /// The columns of a step.
    depth: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PairwisePlan {
    pub tile: Tile,
    /// Whether a tile holds a whole cloud, and can order its own results.
    pub ranks_in_tiles: bool,
    pub blocks_per_launch: usize,
    /// The size of a work-group that picks a query's nearest, and the buckets that it uses.
    pub picking_items: usize,
    pub buckets: usize,
    pub seconds: f64,
}

impl Tile {
    /// The tile that covers a cloud most evenly, within so many queries and points.
    fn new(load: &Load, items: usize, side: usize, [queries, points]: [usize; 2]) -> Option<Self> {
        let depth = if side == 1 { items / 2 } else { items / 4 / side };
        let staged_rows = LOADS * items / depth;
        let even = |rows: usize, most_items: usize| {
            (most_items > 0).then(|| rows.div_ceil(rows.div_ceil(most_items * side) * side))
        };
        let point_items = even(load.most_points, points.min(staged_rows) / side)?;
        // Work-items go down the queries two at a time.
        let staged_queries = if side == 4 { staged_rows } else { 2 * staged_rows };
        let most_items = (queries.min(staged_queries) / side).min(items / point_items / 2 * 2);
        let query_items = match load.is_graph && queries == points {
            true => Some(point_items).filter(|&square| square <= most_items),
            false => even(load.cloud_queries(), most_items),
        }?;
        Some(Self { side, query_items, point_items, depth })
    }

    pub fn queries(&self) -> usize {
        self.side * self.query_items
    }

    pub fn points(&self) -> usize {
        self.side * self.point_items
    }

    pub fn is_square(&self) -> bool {
        self.query_items == self.point_items
    }

    fn can_rank(&self, load: &Load) -> bool {
        load.most_points <= self.points().min(MOST_RANKED_POINTS)
    }

    /// How long measuring a load in such tiles takes.
    fn seconds(&self, limits: &Limits, rates: &Rates, load: &Load) -> f64 {
        let (blocks, tiles) = (
            load.cloud_queries().div_ceil(self.queries()),
            load.cloud_points.div_ceil(self.points()),
        );
        let of_cloud = match load.is_graph && self.is_square() {
            true => blocks * (tiles + 1) / 2,
            false => blocks * tiles,
        };
        let (units, columns) = (limits.compute_units as f64, load.space.columns as f64);
        let waves = (load.clouds * of_cloud).div_ceil(limits.compute_units) as f64;
        let steps = load.space.columns.div_ceil(self.depth) as f64 + 1.0;

        // A product is one operation, where a difference and its square are two.
        let definition = load.space.metric.definition();
        let is_product = definition.norm == Norm::Product || definition.scaling != Scaling::None;
        let loading = rates.f32_products / 7.0 * self.side as f64;
        let rate = loading.min(rates.tiled_f64_products * if is_product { 1.4 } else { 1.0 });
        let items = (self.query_items.next_multiple_of(2) * self.point_items).next_multiple_of(32);
        let summing = (items * self.side.pow(2)) as f64 * (columns + 24.0) * units / rate;
        let staged = (self.queries() + self.points()) as f64 * columns + 800.0 * steps;
        let staging = staged * units / rates.f64_products;
        let at_once = if self.side == 4 { 2.0 } else { 4.0 };
        let alone = (columns * 0.75 * self.side as f64 + 150.0) * rates.column_alone;
        // The few work-groups that run at once hide about half of each other's waiting.
        let rounds = (waves / at_once).ceil();
        (waves * (summing + staging) + rounds * alone / 2.0).max(rounds * (alone + summing))
    }
}

impl PairwisePlan {
    pub fn runs_on(limits: &Limits) -> bool {
        limits.max_group_size >= 64 && limits.local_memory >= 32 << 10
    }

    /// The size of the work-groups that measure.
    pub fn group_size(limits: &Limits) -> usize {
        if limits.is_cpu() { 64 } else { 1 << limits.max_group_size.min(256).ilog2() }
    }

    /// `None` if a cloud is too large.
    pub fn new(limits: &Limits, load: &Load, budget: &Budget) -> Option<Self> {
        if !(1..=MOST_POINTS).contains(&load.most_points) {
            return None;
        }
        let (rates, items) = (&Rates::of(limits), Self::group_size(limits));
        let fitting = budget.work_bytes / (PAIR_BYTES * load.most_points);
        let (picking_items, picking) = Self::picking(limits, rates, load);
        let ranking = load.pairs() * load.most_points as f64 * 1.5 / rates.f64_products;
        let ranks_in = |tile: &Tile| tile.can_rank(load) && ranking < picking;

        let shapes = [[8, 8], [32, 32], [64, 64], [64, 16]];
        let tiles = [1, 2, 4].into_iter().flat_map(|side| {
            let within = move |[queries, points]: [usize; 2]| [queries.min(fitting), points];
            shapes.into_iter().filter_map(move |most| Tile::new(load, items, side, within(most)))
        });
        let timed = tiles.map(|tile| {
            let ordering = if ranks_in(&tile) { ranking } else { picking };
            (tile, tile.seconds(limits, rates, load) + ordering)
        });
        let (tile, work) = timed.min_by(|a, b| a.1.total_cmp(&b.1))?;

        let rows = (load.queries as f64 + load.points()) * load.row_bytes();
        let work = work.max(rows / rates.bytes);
        let in_time = load.queries as f64 * budget.launch_time.as_secs_f64() / work;
        let blocks_per_launch = (fitting.min(in_time as usize) / tile.queries()).max(1);
        let launches = load.queries.div_ceil(blocks_per_launch * tile.queries()) as f64;
        Some(Self {
            tile,
            ranks_in_tiles: ranks_in(&tile),
            blocks_per_launch,
            picking_items,
            buckets: (load.most_points / 4)
                .max(load.k)
                .next_power_of_two()
                .clamp(picking_items, MOST_BUCKETS),
            seconds: launches * (rates.wait + rates.launch) + work,
        })
    }

    /// The size of a work-group that picks a query's nearest, and how long picking takes.
    fn picking(limits: &Limits, rates: &Rates, load: &Load) -> (usize, f64) {
        let entries = (load.most_points / 4).max(2 * load.k);
        let items = match limits.is_cpu() {
            true => 32,
            false => query_group_size(limits, load.queries, entries).min(Self::group_size(limits)),
        };
        let per_query = (load.cloud_points + 5 * load.k + 9 * items) as f64;
        let alone = (per_query / items as f64 * 20.0 + 150.0) * rates.column_alone;
        (items, rates.launch + (load.queries as f64 * per_query * 12.0 / rates.bytes).max(alone))
    }
}
