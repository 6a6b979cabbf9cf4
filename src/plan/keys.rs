//! How many keys the `tensor-fused` strategy keeps, how it slices the points, and what that costs.

use super::load::Load;
use super::rates::Rates;
use super::ties::{near_ties, overflow};

/// A scan's kernel, as the planner sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyScan {
    pub block: usize,
    pub tile: usize,
    /// The work-items that hold each query, and so its lists of keys in one slice.
    pub lists: usize,
    pub most_capacity: usize,
    /// The units of eight columns in a span.
    pub span_units: usize,
    /// The rows in a tile of the points and in one of the queries, for a side that is packed first.
    pub packed_tiles: [Option<usize>; 2],
    pub concurrent_groups: usize,
    /// The seconds that the device takes for each block and tile, apart from selecting.
    pub multiplying: f64,
    /// The seconds that a work-group waits for each tile, however idle the device is.
    pub waiting: f64,
    /// Whether some warps select while others multiply.
    pub overlaps: bool,
}

impl KeyScan {
    /// Those in a row with its padding.
    pub fn units(&self, columns: usize) -> usize {
        columns.div_ceil(8).next_multiple_of(self.span_units)
    }

    /// Of so many points and queries, the rows that are packed, with their padding.
    pub fn packed_rows(&self, rows: [usize; 2]) -> [usize; 2] {
        let whole =
            |rows: usize, tile| rows.next_multiple_of(tile).next_multiple_of(KeyPlan::PACKED_ROWS);
        [0, 1].map(|side| self.packed_tiles[side].map_or(0, |tile| whole(rows[side], tile)))
    }

    /// The seconds for a block and a tile, if each score takes so many operations.
    fn per_tile(&self, rates: &Rates, operations: f64) -> f64 {
        let selecting = (self.block * self.tile) as f64 * operations / (0.75 * rates.f32_products);
        match self.overlaps {
            true => self.multiplying.max(selecting) + 0.35 * self.multiplying.min(selecting),
            false => 1.25 * (self.multiplying + selecting),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyPlan {
    pub slices: usize,
    /// As in `cl/tensor_fused/keys.cl`.
    pub capacity: usize,
    pub position_mask: u32,
    /// The entries of a query's list.
    pub kept: usize,
    /// The queries of a work-group that finishes.
    pub group_queries: usize,
    /// How many queries are likely to be left unsettled.
    pub unsettled: f64,
    pub seconds: f64,
}

/// The capacities that kernels are built for, and the operations that each takes for a score.
const CAPACITIES: [(usize, f64); 3] = [(3, 7.8), (7, 11.0), (15, 15.0)];

/// That of lists which only the winner of each tile enters.
const WINNERS: usize = 2;

/// More positions would leave a key too few bits for its score.
const MOST_POSITIONS: usize = 1 << 14;

impl KeyPlan {
    /// The size of the work-groups that fit, pack, merge and finish, and the rows of one that packs.
    pub const ITEMS: usize = 128;
    pub const PACKED_ROWS: usize = Self::ITEMS / 8;
    const MOST_K: usize = 64;
    /// In longer rows, the error of the sums leaves too many candidates.
    pub const MOST_COLUMNS: usize = 1 << 14;

    /// No pass takes less.
    pub fn least_seconds(rates: &Rates) -> f64 {
        rates.wait + 8.0 * rates.launch
    }

    /// `None` if k is too large for the lists.
    pub fn new(rates: &Rates, load: &Load, scan: &KeyScan) -> Option<Self> {
        let (k, columns, queries) = (load.k, load.space.columns, load.queries as f64);
        if k > Self::MOST_K {
            return None;
        }
        let blocks = load.clouds * load.cloud_queries().div_ceil(scan.block);
        let [most_tiles, tiles] =
            [load.most_points, load.cloud_points].map(|own| own.div_ceil(scan.tile).max(1));
        // The fewest slices that are as short as those which would just fill the device.
        let length = most_tiles
            .div_ceil((scan.concurrent_groups / blocks).max(1))
            .min(MOST_POSITIONS / scan.tile);
        let (slices, positions) =
            (most_tiles.div_ceil(length), length.next_power_of_two() * scan.tile);

        let ties = near_ties(load, positions);
        let is_enough = |&kept: &usize| overflow((k, ties), 1, kept) * queries < 0.01;
        let most_kept = (2 * k + 8).min(Self::ITEMS - 1);
        let kept = (k + 2 + (2.0 * ties) as usize..most_kept).find(is_enough).unwrap_or(most_kept);

        let (lists, groups) = (scan.lists * slices.min(tiles), blocks * slices.min(tiles));
        let reading = (load.points() + queries) * load.row_bytes() / rates.bytes;
        let around = Self::least_seconds(rates)
            + packing_seconds(rates, load, scan)
            + merging_seconds(rates, load, slices, kept)
            + finishing_seconds(rates, load, ties, kept);
        let plan = |(capacity, operations)| {
            let in_one_tile =
                if capacity == WINNERS { ties / (tiles * scan.lists) as f64 } else { 0.0 };
            let in_one_list = lists as f64 * overflow((k, ties), lists, capacity);
            let unsettled =
                queries * (in_one_tile + in_one_list + overflow((k, ties), 1, kept)).min(1.0);
            let per_tile = scan.per_tile(rates, operations);
            let per_query = 500 + 10 * columns + scan.lists * (kept + 1) * (20 + 2 * capacity);
            let busy = (blocks * tiles) as f64 * per_tile
                + (groups * scan.block * per_query) as f64 / rates.f32_products;
            let turns = groups.div_ceil(scan.concurrent_groups) * tiles.div_ceil(slices);
            let alone =
                turns as f64 * (scan.waiting + per_tile * scan.concurrent_groups as f64 / 4.0);
            let following = unsettled * exact_pass(rates, load)
                + unsettled.min(1.0) * 12.0 * (columns + 64) as f64 * rates.column_alone;
            Self {
                slices,
                capacity,
                position_mask: positions as u32 - 1,
                kept,
                group_queries: group_queries(k, ties, kept),
                unsettled,
                seconds: around + busy.max(reading).max(alone) + following,
            }
        };

        // Neighbours may lie in consecutive rows, and so all in one slice.
        let holds = |&(own, _): &(usize, f64)| {
            own <= scan.most_capacity && own * scan.lists > k + scan.lists / 2
        };
        let winners =
            (k == 1).then(|| (WINNERS, 1.3 + 60.0 * scan.lists as f64 / scan.tile as f64));
        let plans = CAPACITIES.into_iter().filter(holds).chain(winners).map(plan);
        plans.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    pub fn keeps_winners(&self) -> bool {
        self.capacity == WINNERS
    }

    /// The bytes of a query's list.
    pub fn list_bytes(&self) -> usize {
        8 * (self.kept + 1)
    }

    /// The size of a work-group that merges a query's lists.
    pub fn merging_items(&self) -> usize {
        if self.slices * self.kept <= 64 { 32 } else { Self::ITEMS }
    }

    /// The most unsettled queries that `exact` should take without asking. For more, a screen may be faster.
    pub fn most_unsettled(&self, rates: &Rates, load: &Load) -> usize {
        // Where none is expected, even the launches that would find none cost too much.
        let is_needless = self.unsettled < 0.02 && self.seconds < 100.0 * rates.launch;
        if is_needless {
            0
        } else {
            ((2.0 * self.seconds / exact_pass(rates, load)) as usize).max(8)
        }
    }
}

/// So many that their pairs seldom take a second turn.
fn group_queries(k: usize, ties: f64, kept: usize) -> usize {
    let (items, pairs) = (KeyPlan::ITEMS as f64, k as f64 + ties);
    let spare = 2.5 * (items / pairs * ties).sqrt() + 1.0;
    (((items - spare) / pairs) as usize).min(4 * KeyPlan::ITEMS / (kept + 1)).max(1)
}

/// The seconds that `exact` takes for one more query.
fn exact_pass(rates: &Rates, load: &Load) -> f64 {
    load.measuring(
        rates,
        (load.cloud_points + 512) as f64,
        if load.clouds == 1 { 2.0 } else { 1.0 },
    )
}

fn packing_seconds(rates: &Rates, load: &Load, scan: &KeyScan) -> f64 {
    let row_bytes = load.row_bytes() + 16.0 * scan.units(load.space.columns) as f64;
    let sides = scan.packed_tiles.into_iter().zip([load.points(), load.queries as f64]);
    sides
        .filter_map(|(tile, rows)| tile.map(|_| rates.launch + rows * row_bytes / rates.bytes))
        .sum()
}

fn merging_seconds(rates: &Rates, load: &Load, slices: usize, kept: usize) -> f64 {
    let merged = (slices * kept).clamp(32, KeyPlan::ITEMS) as f64;
    let ranking = load.queries as f64 * 5.0 * merged * (merged + 100.0) / rates.f32_products;
    if slices > 1 { rates.launch + ranking } else { 0.0 }
}

fn finishing_seconds(rates: &Rates, load: &Load, ties: f64, kept: usize) -> f64 {
    let pairs = load.queries as f64 * (load.k as f64 + ties);
    let measuring =
        pairs * 1.3 * (2 * load.space.columns + 60 + 5 * load.k) as f64 / rates.f64_products;
    let alone = (0.6 * load.row_bytes() + 300.0) * rates.column_alone;
    // Each list is written and read, at half the speed of a plain copy.
    let of_lists = (load.queries * 4 * 8 * (kept + 1)) as f64 / rates.bytes;
    of_lists + measuring.max(pairs * load.row_bytes() / rates.bytes / 2.0).max(alone)
}
