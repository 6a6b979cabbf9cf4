//! The launches of a radius search on a device, and how long they take.

use super::groups::query_group_size;
use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use super::tree::TreePlan;
use crate::model::{Limits, Vendor};

/// How many times the planned time a launch may take if its queries meet many points.
const OVERRUN: f64 = 8.0;

/// A party may always meet the first so many leaves, and never more than the second, since it is
/// slow alone however idle the rest of a GPU is.
const ALLOWED_LEAVES: [f64; 2] = [2048.0, 2e5];

/// So many keep a compute unit of a GPU busy.
const PARTIES_PER_UNIT: usize = 32;

/// How a party of queries walks a tree. `cl/pruned/party.cl` describes it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PartyPlan {
    /// The most queries in it.
    pub size: usize,
    pub leaves_at_once: usize,
    /// The pairs of a query and a point that the device sifts in a second.
    rate: f64,
}

impl PartyPlan {
    /// The leaves that a party is taken to meet, until a launch has shown.
    pub const USUAL_LEAVES: f64 = 256.0;

    pub fn new(limits: &Limits, dimensions: usize) -> Self {
        let size = if limits.vendor == Vendor::Amd { 64 } else { 32 };
        let size = query_group_size(limits, usize::MAX, size);
        let (leaves_at_once, cost) = if limits.is_cpu() { (1, 40.0) } else { (8, 4.0) };
        let rate = Rates::of(limits).f32_products / (cost * (dimensions + 3) as f64);
        Self { size, leaves_at_once, rate }
    }

    /// Where a launch costs little, a few of the queries first show how much the others will meet.
    pub fn first_launch(limits: &Limits, queries: usize) -> usize {
        if limits.is_cpu() { queries.min(1024) } else { queries }
    }

    /// The queries in each party of a launch. A small party is sooner done, if the device has room for more.
    pub fn members(&self, limits: &Limits, queries: usize) -> usize {
        queries.div_ceil(PARTIES_PER_UNIT * limits.compute_units).next_power_of_two().min(self.size)
    }

    /// The queries of the next launch, whose parties are expected to meet so many leaves each, and the
    /// most that one may meet. Whatever they really do, it ends within a few times the budget's time.
    pub fn launch(&self, budget: &Budget, waiting: usize, leaves: f64) -> (usize, usize) {
        let in_time = budget.launch_time.as_secs_f64() * self.rate / TreePlan::LEAF as f64;
        let queries = (in_time / leaves.max(ALLOWED_LEAVES[0] / OVERRUN)) as usize;
        let queries = queries.max(1).next_multiple_of(64 * self.size).min(waiting);
        let allowed = OVERRUN * in_time / queries as f64;
        (queries, allowed.clamp(ALLOWED_LEAVES[0], ALLOWED_LEAVES[1]) as usize)
    }

    pub fn seconds(limits: &Limits, load: &Load) -> f64 {
        let (rates, plan) = (Rates::of(limits), Self::new(limits, load.space.columns));
        let met = TreePlan::usual_pairs(load.space.columns, load.k + 2 * plan.size);
        let met = met.min(load.cloud_points as f64 + 64.0);
        let busy = load.queries.max(4 * limits.compute_units * plan.size) as f64;
        rates.wait + 12.0 * rates.launch + busy * met / plan.rate
    }
}

/// How `exact` meets every pair of a radius search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AllPairsPlan {
    /// The most in a launch.
    pub queries: usize,
    /// The work-groups that share a query's cloud.
    pub slices: usize,
}

impl AllPairsPlan {
    /// For so many queries, in clouds of up to so many points.
    pub fn new(limits: &Limits, budget: &Budget, load: &Load) -> Self {
        let (rates, points) = (Rates::of(limits), load.most_points.max(1));
        let each = 4.0 * load.measuring(&rates, points.max(64) as f64, 1.0);
        let queries = ((budget.launch_time.as_secs_f64() / each) as usize).clamp(1, load.queries);
        let slices = (4 * limits.compute_units).div_ceil(queries).min(points.div_ceil(1024));
        Self { queries, slices }
    }

    /// Neighbouring work-items read neighbouring rows, and so share the loads of short ones.
    pub fn seconds(limits: &Limits, load: &Load) -> f64 {
        let (rates, sharing) = (Rates::of(limits), (32.0 / load.row_bytes()).max(1.0));
        let pairs = load.queries as f64 * (load.cloud_points as f64 + 64.0);
        let reading = pairs * load.row_bytes() / rates.bytes / 4.0;
        rates.wait + 6.0 * rates.launch + load.measuring(&rates, pairs, sharing).max(reading)
    }
}

/// How a query's list is put in order. `cl/within/order.cl` describes it.
pub(crate) struct OrderPlan;

impl OrderPlan {
    pub const SHORT_LIST: usize = 128;
    pub const RUN_LENGTH: usize = 1024;

    /// The launches that it takes to keep each one short, where an entry takes so many loads.
    pub fn launches(limits: &Limits, budget: &Budget, entries: u64, loads: usize) -> usize {
        let seconds = entries as f64 * loads as f64 / Rates::of(limits).gathers;
        (seconds / budget.launch_time.as_secs_f64()) as usize + 1
    }

    /// The lists that a work-group takes one after another. They share their points, and the groups are
    /// not so many that starting them takes long.
    pub fn share(limits: &Limits, lists: usize) -> usize {
        lists.div_ceil(128 * limits.compute_units).min(64)
    }
}
