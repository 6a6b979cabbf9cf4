//! Who walks a tree for a query, with how much room, and how long that takes.

use super::load::Load;
use super::rates::Rates;
use super::tree::{MOST_WALKED_K, TreePlan};
use crate::model::{Finisher, Limits, Vendor};

/// Who takes each query. Each has a program of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walker {
    /// A work-item, with room for so many sums in registers.
    Item(usize),
    /// A work-group, with its shortlist in local memory.
    Group,
    /// A work-group, with its shortlist in scratch.
    GroupInScratch,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WalkPlan {
    pub walker: Walker,
    /// The points that it keeps for each query.
    pub kept: usize,
    /// The entries of a work-group's shortlist.
    pub room: usize,
    /// Whether it lists its points for the host to finish.
    lists: bool,
}

impl WalkPlan {
    /// The entries of a shortlist in local memory. More would leave a GPU too few groups at a time.
    pub const LOCAL_ROOM: usize = 512;

    /// The entries that come before a list's points, as in `query.cl`.
    pub const LIST_HEADER: usize = 2;

    /// The walk that so many queries take first.
    pub fn first(limits: &Limits, k: usize, queries: usize) -> Self {
        let lists = Finisher::of(limits) == Finisher::Host;
        // A work-item each would leave most of a GPU idle.
        let are_few = !limits.is_cpu() && queries < limits.compute_units * 96;
        // Sums beyond the k-th prove the answer. With one to spare, near ties send about a query in a
        // thousand on a second walk, and a GPU's other work-items wait for it.
        let spare = if limits.is_cpu() || k < 4 { 1 } else { 2 };
        let fitting = Self::item_capacities(limits).iter().find(|&&room| k + spare <= room);
        if let Some(&capacity) = fitting.filter(|_| !are_few) {
            return Self { walker: Walker::Item(capacity), kept: k + spare, room: 0, lists };
        }
        Self::for_groups(limits, if lists { k + spare } else { k }, lists)
    }

    /// The walk for the queries whose first proved nothing. A device that finishes settles ties as it
    /// goes. The host must be given them all, and this has room for the shells of a lattice.
    pub fn second(limits: &Limits, k: usize) -> Self {
        let lists = Finisher::of(limits) == Finisher::Host;
        Self::for_groups(limits, if lists { 2 * k + 96 } else { k }, lists)
    }

    fn for_groups(limits: &Limits, kept: usize, lists: bool) -> Self {
        let step = Self::leaves_at_once(limits) * TreePlan::LEAF;
        match kept + kept / 6 + step <= Self::LOCAL_ROOM {
            true => Self { walker: Walker::Group, kept, room: Self::LOCAL_ROOM, lists },
            false => {
                Self { walker: Walker::GroupInScratch, kept, room: kept * 3 / 2 + step, lists }
            }
        }
    }

    /// How long the walks of a load take in uniform clouds. The work is counted in the time of one
    /// product in a tuned f32 kernel, and the factors are fitted to an H100 and to PoCL.
    pub fn seconds(limits: &Limits, load: &Load) -> f64 {
        if load.k > MOST_WALKED_K {
            return f64::INFINITY;
        }
        let (rates, k) = (Rates::of(limits), load.k as f64);
        // The work of one query in three dimensions, and its growth with each further dimension.
        let (work, growth) = match Self::first(limits, load.k, load.queries).walker {
            Walker::Item(_) if limits.is_cpu() => (3100.0 * (k + 8.0), 1.78_f64),
            Walker::Item(_) => (1400.0 * (k + 7.0), 2.27),
            _ if limits.is_cpu() => (4300.0 * k, 1.52),
            Walker::Group => (2000.0 * (k + 80.0), 1.52),
            Walker::GroupInScratch => (5600.0 * k, 1.52),
        };
        // A walk cannot look at more than the whole cloud.
        let whole_cloud = (load.cloud_points as f64 / TreePlan::usual_pairs(3, load.k)).max(1.0);
        let work = work * growth.powi(load.space.columns as i32 - 3).min(whole_cloud);
        let sorting = 8000.0;
        let (launches, least_queries) = match limits.is_cpu() {
            true => (8.0, 1),
            false => (20.0, limits.compute_units * 16),
        };
        let products = load.queries.max(least_queries) as f64 * (work + sorting);
        rates.wait + launches * rates.launch + products / rates.f32_products
    }

    /// The most sums that a work-item keeps, in each of its programs. Fewer let more work-items run at once.
    pub fn item_capacities(limits: &Limits) -> &'static [usize] {
        match limits.vendor {
            _ if limits.is_cpu() => &[100],
            // More would not fit in its registers.
            Vendor::Intel => &[20],
            _ => &[36, 68],
        }
    }

    /// The sums that a program of this capacity is used for at least.
    pub fn least_keys(limits: &Limits, capacity: usize) -> usize {
        let smaller = Self::item_capacities(limits).iter().filter(|&&own| own < capacity);
        smaller.max().copied().unwrap_or(0)
    }

    /// The leaves that a work-item finds before it looks into them.
    pub fn queued_leaves(limits: &Limits) -> usize {
        if limits.is_cpu() { 1 } else { 8 }
    }

    /// The leaves that a work-group gathers from in one step.
    pub fn leaves_at_once(limits: &Limits) -> usize {
        if limits.is_cpu() { 1 } else { 4 }
    }

    /// The levels that a work-group goes down in one step.
    pub fn fan_levels(limits: &Limits) -> usize {
        if limits.is_cpu() { 2 } else { 5 }
    }

    /// The entries that a work-group's size is chosen for. In local memory the smallest is fastest,
    /// since its work-items wait least for each other.
    pub fn group_entries(&self) -> usize {
        if self.walker == Walker::GroupInScratch { self.kept } else { 1 }
    }

    /// The entries of one query's list for the host.
    pub fn list_length(&self) -> usize {
        Self::LIST_HEADER + self.kept
    }

    /// What one query takes of the lists, and of the keys and the rows of shortlists in scratch.
    pub fn scratch_bytes(&self) -> [usize; 3] {
        let list = if self.lists { self.list_length() } else { 0 };
        let room = if self.walker == Walker::GroupInScratch { self.room } else { 0 };
        [list * 8, room * 8, room * 4]
    }
}
