//! The chunks and rounds of the exact route.

use super::groups::measured_together;
use super::load::Load;
use super::memory::Budget;
use super::rates::{Rates, f32_products_per_second};
use super::shape::Shape;
use super::slices::SlicePlan;
use crate::model::Limits;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ExactPlan {
    pub queries: usize,
    /// Entries that a query may hold: its k best and one round's offers.
    pub entry_room: usize,
    k: usize,
    points: usize,
}

impl ExactPlan {
    pub fn plan(limits: &Limits, shape: &Shape, budget: &Budget) -> Self {
        // f64 is up to 64 times as slow as f32, and these kernels are not tiled.
        let products = budget.launch_time.as_secs_f64() * f32_products_per_second(limits) / 64.0;
        let pairs = (products / shape.columns.max(16) as f64) as usize;
        let entries = budget.work_bytes / 32;
        // The second dimension of a grid has at most 65,535 work-groups on some devices.
        let longest =
            (60_000 * measured_together(limits) * limits.max_group_size.min(32)).min(1 << 18);
        let round = (pairs.min(entries) / shape.queries).clamp(1024, longest);
        let entry_room = (shape.k + round.max(shape.k.min(longest))).min(shape.points).max(1);
        let queries = (pairs.min(entries) / (entry_room + 1)).clamp(1, shape.queries);
        Self { queries, entry_room, k: shape.k, points: shape.points }
    }

    /// The sizes of the entries, the counts, the k-th entries and the list of queries.
    pub fn buffer_sizes(&self) -> [usize; 4] {
        [self.entry_room * 32, 4, 16, 4].map(|each| self.queries * each)
    }

    /// Ranges of positions. They grow, so that each has about as many offers as the one before.
    pub fn rounds(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let Self { entry_room, k, points, .. } = *self;
        let first = 0..k.max(512).min(entry_room);
        std::iter::successors(Some(first), move |last| {
            let length = (31 * last.end).min(entry_room.saturating_sub(k));
            (last.end < points).then(|| last.end..points.min(last.end + length))
        })
    }
}

/// The seconds that the exact route takes, by whichever of its two ways.
pub(crate) fn exact_seconds(limits: &Limits, load: &Load, budget: &Budget) -> f64 {
    let rates = &Rates::of(limits);
    let slices = SlicePlan::new(limits, load, budget);
    slices.map_or_else(|| rounds_seconds(rates, load), |slices| slices.seconds(rates, load))
}

/// The same, if each query meets so many listed rows.
pub(crate) fn listing_seconds(limits: &Limits, load: &Load, width: usize) -> f64 {
    let (cloud_points, k) = (width.max(1), load.k.min(width.max(1)));
    rounds_seconds(&Rates::of(limits), &Load { cloud_points, k, ..*load })
}

fn rounds_seconds(rates: &Rates, load: &Load) -> f64 {
    let (points, k) = (load.cloud_points as f64, load.k as f64);
    let rounds = 1.0 + (points / k.max(512.0)).max(1.0).log(32.0).ceil();
    let offers = (k.max(512.0) + 31.0 * k * (rounds - 1.0)).min(points);
    let reading = load.pairs() * load.row_bytes() / rates.bytes / 4.0;
    let alone = (offers * offers.max(2.0).log2() / 4.0 + rounds * load.space.columns as f64)
        * rates.column_alone;
    let work = load.measuring(rates, load.pairs(), 1.0).max(reading) + load.sorting(rates, offers);
    rates.wait + rates.launch * (2.0 + 2.0 * rounds) + work.max(alone)
}
