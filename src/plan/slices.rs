//! The work-groups of the exact route for a small k. `cl/exact_slices.cl` describes them.

use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use crate::model::Limits;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SlicePlan {
    pub group_size: usize,
    /// The queries of a work-group.
    pub block: usize,
    pub slices: usize,
    /// The most queries in a launch.
    pub queries: usize,
    /// The most work-groups for each slice. Each takes one block after another.
    pub most_groups: usize,
}

/// As in the kernels.
const MOST_K: usize = 64;
const BLOCK: usize = 4;

/// A slice with fewer columns than this for each work-item does not repay its merging.
const LEAST_COLUMNS: usize = 128;

/// What the slices' bests may take, for queries that will probably not need them.
const MOST_UNSETTLED_BYTES: usize = 32 << 20;

impl SlicePlan {
    /// `None` if the route for any k has to serve.
    pub fn new(limits: &Limits, load: &Load, budget: &Budget) -> Option<Self> {
        let units = limits.compute_units;
        let can_share = load.clouds == 1 && load.queries > 1;
        // A processor needs several pairs at a time to overlap their chains of fma.
        if load.k > MOST_K || limits.is_cpu() && !can_share {
            return None;
        }
        let wanted =
            if limits.is_cpu() { 1 } else { load.most_points.next_power_of_two().clamp(32, 128) };
        let group_size = 1 << limits.max_group_size.min(wanted).ilog2();
        let least_points = match limits.is_cpu() {
            true => 1024,
            false => group_size * LEAST_COLUMNS.div_ceil(load.space.columns),
        };
        let most_slices = load.most_points.div_ceil(least_points).max(1);
        let fills_device = load.queries.div_ceil(BLOCK) * most_slices >= units;
        let block = if can_share && (fills_device || limits.is_cpu()) { BLOCK } else { 1 };

        let per_query = Load { queries: 1, ..*load }.measuring(
            &Rates::of(limits),
            load.most_points as f64,
            block as f64,
        );
        let in_time = (budget.launch_time.as_secs_f64() / per_query) as usize;
        let queries = in_time
            .max(1)
            .next_multiple_of(block)
            .min(load.queries)
            .min(budget.work_bytes / 16)
            .max(1);
        let fitting = budget.work_bytes / 2 / (queries * load.k * 16);
        let slices = (6 * units / queries.div_ceil(block)).min(most_slices).min(fitting).max(1);
        Some(Self { group_size, block, slices, queries, most_groups: usize::MAX })
    }

    /// For the queries that a kernel leaves of this load, while the host does not know their number. So many
    /// are `expected`, and it has room for the `most`.
    pub fn for_unsettled(
        limits: &Limits,
        load: &Load,
        budget: &Budget,
        (expected, most): (usize, usize),
    ) -> Option<Self> {
        // A processor has a plan only for several queries of one cloud.
        let (clouds, queries) =
            if limits.is_cpu() { (1, expected.max(2)) } else { (load.clouds, expected.max(1)) };
        let plan = Self::new(limits, &Load { clouds, queries, ..*load }, budget)?;
        let fitting = MOST_UNSETTLED_BYTES.min(budget.work_bytes / 4) / (most.max(1) * load.k * 16);
        let slices = plan.slices.min(fitting).max(1);
        // A few are soonest done apart.
        let are_many = (expected * load.cloud_points) as f64 > Rates::of(limits).items;
        let block = if load.clouds == 1 && are_many { plan.block } else { 1 };
        let most_groups = (8 * limits.compute_units).div_ceil(slices);
        Some(Self { block, slices, queries: most, most_groups, ..plan })
    }

    pub fn best_bytes(&self, k: usize) -> usize {
        if self.slices == 1 { 0 } else { self.queries * self.slices * k * 16 }
    }

    pub fn seconds(&self, rates: &Rates, load: &Load) -> f64 {
        let blocks = load.queries.div_ceil(self.block) as f64;
        let pairs = blocks * (self.block * load.cloud_points) as f64;
        let reading = load.points() * load.row_bytes() / rates.bytes;
        // Each slice orders its first round by counting, and a few more entries later.
        let ordered = self.group_size.min(load.cloud_points).pow(2) + 12 * load.k.pow(2);
        let ordering = (load.queries * self.slices * ordered) as f64 * 4.0 / rates.f32_products;
        let rounds = load.most_points.div_ceil(self.slices * self.group_size) as f64;
        // However few of its work-items have a point, a work-group takes as long as they would.
        let at_once =
            rates.items / self.group_size.max(if self.group_size > 1 { 48 } else { 1 }) as f64;
        let waves = (blocks * self.slices as f64 / at_once).max(1.0);
        // A GPU reads the query a value at a time, unless four divides the length of the rows.
        let lone_pair = if load.space.columns.is_multiple_of(4) { 1.0 } else { 2.0 };
        let column = rates.column_alone * if self.block == 1 { lone_pair } else { 2.5 };
        let alone = waves * rounds * (load.space.columns + 50) as f64 * column;
        let work =
            (load.measuring(rates, pairs, self.block as f64) + ordering).max(reading).max(alone);
        rates.wait + rates.launch * if self.slices == 1 { 1.0 } else { 3.0 } + work
    }
}
