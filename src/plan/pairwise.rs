//! The launches of the `pairwise` strategy, and what it costs.

use super::groups::query_group_size;
use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use super::tiles::{Summing, Tile};
use crate::model::Limits;

/// As in the kernels.
const MOST_POINTS: usize = 1 << 16;
const MOST_BUCKETS: usize = 1024;

/// A pair's distance, and its place in a list.
const PAIR_BYTES: usize = 12;

/// In a larger cloud, ranking each point by counting costs more than a work-group for each query.
const MOST_RANKED_POINTS: usize = 64;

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

impl PairwisePlan {
    pub fn runs_on(limits: &Limits) -> bool {
        limits.max_group_size >= 64 && limits.local_memory >= 32 << 10
    }

    /// `None` if a cloud is too large.
    pub fn new(limits: &Limits, load: &Load, budget: &Budget) -> Option<Self> {
        if !(1..=MOST_POINTS).contains(&load.most_points) {
            return None;
        }
        let rates = &Rates::of(limits);
        let fitting = budget.work_bytes / (PAIR_BYTES * load.most_points);
        let (picking_items, picking) = Self::picking(limits, rates, load);
        let ranking = load.pairs() * load.most_points as f64 * 1.5 / rates.f64_products;
        let ranks_in = |tile: &Tile| {
            load.most_points <= tile.points.min(MOST_RANKED_POINTS) && ranking < picking
        };

        let tiles = Tile::all(limits, load, fitting).into_iter();
        let timed = tiles.map(|tile| {
            let ordering = if ranks_in(&tile) { ranking } else { picking };
            (tile, tile.seconds(limits, rates, load) + ordering)
        });
        let (tile, work) = timed.min_by(|a, b| a.1.total_cmp(&b.1))?;

        let rows = (load.queries as f64 + load.points()) * load.row_bytes();
        let work = work.max(rows / rates.bytes);
        let in_time = load.queries as f64 * budget.launch_time.as_secs_f64() / work;
        let blocks_per_launch = (fitting.min(in_time as usize) / tile.queries).max(1);
        let launches = load.queries.div_ceil(blocks_per_launch * tile.queries) as f64;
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
            false => query_group_size(limits, load.queries, entries)
                .min(Summing::ByItems.group_size(limits)),
        };
        let per_query = (load.cloud_points + 5 * load.k + 9 * items) as f64;
        let alone = (per_query / items as f64 * 20.0 + 150.0) * rates.column_alone;
        (items, rates.launch + (load.queries as f64 * per_query * 12.0 / rates.bytes).max(alone))
    }
}
