//! What a radius search gains by scoring only the first few principal axes of its rows.

use super::cells::CellPlan;
use super::load::Load;
use super::rates::Rates;
use crate::model::{Layout, Route, Search, Space};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PrefixPlan {
    pub width: usize,
    /// The share of the pairs that it leaves.
    pub share: f64,
    /// Whether a query meets only the later points, which are half of them.
    pub takes_later: bool,
}

impl PrefixPlan {
    /// Each leaves four columns of a power of two for a point's bias.
    pub const WIDTHS: [usize; 3] = [28, 60, 124];

    /// What a test gets that asks for a prefix, whatever that rules out.
    pub const FORCED: Self = Self { width: Self::WIDTHS[0], share: 1.0, takes_later: false };

    /// The rows to which the axes are fitted.
    pub const SAMPLED: usize = 2048;

    /// Where framed values are clamped before they are turned, as in `pack.cl`.
    pub const LIMIT: f32 = 2.0;

    /// Only a radius that is known from the start can be so small that a prefix rules pairs out.
    pub fn serves(search: &Search<'_>, load: &Load) -> bool {
        load.is_within
            && load.space.columns <= 1 << 14
            && CellPlan::may_take(Route::Prefix, search, load)
    }

    pub fn may_pay(load: &Load) -> bool {
        load.cloud_points >= Self::SAMPLED && load.space.columns >= 96
    }

    /// The pairs that a query has left to measure.
    pub fn hits(&self, load: &Load) -> usize {
        ((self.share * load.cloud_points as f64) as usize).max(1)
    }

    /// The search that its scan amounts to.
    pub fn scanned(&self, load: &Load) -> Load {
        let [cloud_points, k] = [load.cloud_points, self.hits(load)]
            .map(|all| all.div_ceil(1 + usize::from(self.takes_later)));
        Load { space: Space::euclidean(self.width), cloud_points, k, ..*load }
    }

    /// What a device takes to turn so many rows. Each unit of a packed row frames the whole row again.
    pub fn turning_seconds(rates: &Rates, load: &Load, layout: Layout, rows: f64) -> f64 {
        let per_column = 4.0 * layout.units() as f64 / rates.f64_products
            + 3.0 * layout.columns as f64 / rates.f32_products;
        rows * load.space.columns as f64 * per_column
    }

    /// What a device takes beside the scan.
    pub fn further_seconds(&self, rates: &Rates, load: &Load, layout: Layout) -> f64 {
        let (queries, pairs) = (load.queries as f64, (load.queries * self.hits(load)) as f64);
        let measuring =
            load.measuring(rates, pairs, 1.0).max(pairs * load.row_bytes() / rates.bytes);
        measuring + Self::turning_seconds(rates, load, layout, queries)
    }
}
