//! The shape of the `fused` strategy's kernel, and what it costs.

use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use crate::model::Limits;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FusedPlan {
    pub group_size: usize,
    /// The keys that a work-item keeps.
    pub capacity: usize,
}

/// In a larger cloud, a point's position would leave a key too few bits for its estimate.
const MOST_POINTS: usize = 1 << 15;

/// The capacities that the kernel is built for. With the smaller, more work-groups run at once.
const FEW_KEYS: usize = 6;
const MOST_KEYS: usize = 42;

/// Points in a tile, as in the kernel.
const TILE: usize = 32;

impl FusedPlan {
    /// `None` if k or a cloud is too large.
    pub fn new(limits: &Limits, load: &Load) -> Option<Self> {
        // Keys beyond the k-th must reach past its bound. They lie closer together the larger k is
        // and the more columns there are, and say less the more bits a position takes.
        let crowding = (load.k * load.most_points) as f64 * (load.space.columns as f64).sqrt();
        let spare = 1 + (crowding / 4096.0).max(1.0).log2().ceil() as usize / 2;
        let capacity = (load.k + spare + 2).next_multiple_of(4) - 2;
        let fits = load.k + 4 <= MOST_KEYS && load.most_points <= MOST_POINTS;
        fits.then(|| Self {
            group_size: 1 << limits.max_group_size.min(64).ilog2(),
            capacity: capacity.min(MOST_KEYS),
        })
    }

    pub fn built_capacity(&self) -> usize {
        if self.capacity <= FEW_KEYS { FEW_KEYS } else { MOST_KEYS }
    }

    /// What one query costs against a cloud of this size, in f32 products.
    fn products(&self, load: &Load, points: usize) -> f64 {
        let per_pair = 2.0 * load.space.columns as f64 + 3.0 * self.capacity as f64 + 12.0;
        points.next_multiple_of(TILE) as f64 * per_pair
    }

    pub fn blocks_per_launch(&self, rates: &Rates, load: &Load, budget: &Budget) -> usize {
        let products = budget.launch_time.as_secs_f64() * rates.f32_products;
        let queries = (products / self.products(load, load.most_points)) as usize;
        (queries.min(budget.work_bytes / 8) / self.group_size).max(1)
    }

    pub fn seconds(&self, rates: &Rates, load: &Load) -> f64 {
        let items = (load.clouds * load.cloud_queries().next_multiple_of(self.group_size)) as f64;
        // Too few work-items take as long as enough of them would.
        let busy = items.max(rates.items / 1.5);
        let screening = busy * self.products(load, load.cloud_points) / rates.f32_products;
        let (pairs, sharing) =
            if load.k < 4 { (load.k, 0.5) } else { (load.k.next_multiple_of(4), 0.8) };
        let finishing = load.measuring(rates, busy * pairs as f64, sharing);
        rates.wait + 4.0 * rates.launch + screening + finishing
    }
}
