//! The ways to serve a filter: in the index as it is, or among a new or a kept copy of the rows that it allows.

use super::load::Load;
use super::tree::TreePlan;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SubsetPlan {
    /// The search as it would be with no filter.
    pub whole: Load,
    /// The share of the points that pass the mask, and that a usual query may find.
    pub mask_share: f64,
    pub pair_share: f64,
    pub has_labels: bool,
    /// Whether the rows come as a list, and need no finding.
    pub is_listed: bool,
    pub is_on_gpu: bool,
}

impl SubsetPlan {
    /// A tree meets the points that are left out as well, and so does a processor's scan that compares labels.
    pub fn in_place(&self) -> Load {
        let met_share = match TreePlan::supports(self.whole.space) {
            true => self.pair_share,
            false if self.is_on_gpu => 1.0,
            false => self.pair_share / self.mask_share,
        };
        let k = ((self.whole.k as f64 / met_share) as usize).min(self.whole.cloud_points);
        Load { k, ..self.whole }
    }

    /// A batch with a cloud for each label that the queries have.
    pub fn gathered(&self) -> Load {
        let whole = self.whole;
        let labels = (self.mask_share / self.pair_share).round() as usize;
        let part = |points: usize| ((points as f64 * self.pair_share) as usize).max(1);
        let (cloud_points, most_points) = (part(whole.cloud_points), part(whole.most_points));
        let clouds = (whole.clouds * labels).min(whole.queries);
        Load { clouds, cloud_points, most_points, k: whole.k.min(cloud_points), ..whole }
    }

    /// A scan puts the filter in its own order. A tree does so only for many queries.
    pub fn filtering_seconds(&self) -> f64 {
        let met = self.whole.queries as f64 * 64.0 / self.pair_share;
        let is_walked = TreePlan::supports(self.whole.space);
        1e-9 * if is_walked { self.whole.points().min(met) } else { self.whole.points() }
    }

    /// Finding the rows, copying them, and putting the results in their places.
    pub fn gathering_seconds(&self) -> f64 {
        let (whole, row) = (&self.whole, self.row_nanos());
        let sorting = if self.has_labels { self.mask_share } else { 0.0 };
        let finding = if self.is_listed { 0.0 } else { whole.points() * (sorting + 0.1) };
        1e-9 * (finding + self.gathered().points() * row) + self.ordering_seconds()
    }

    /// The same where a copy of so many groups has been kept. Each adds a little, even with no query.
    pub fn kept_seconds(&self, groups: usize) -> f64 {
        1e-9 * (0.4 * self.whole.points() + 30.0 * groups as f64) + self.ordering_seconds()
    }

    /// The same search, if it had a query for each label at least.
    pub fn for_all_labels(&self) -> Self {
        let queries = self.whole.queries.max(self.pair_share.recip().ceil() as usize);
        Self { whole: Load { queries, ..self.whole }, ..*self }
    }

    fn ordering_seconds(&self) -> f64 {
        let sorting = if self.has_labels { self.row_nanos() } else { 0.0 };
        1e-9 * (5e3 + self.whole.queries as f64 * (sorting + 10.0 + 4.0 * self.whole.k as f64))
    }

    /// What copying a row takes.
    fn row_nanos(&self) -> f64 {
        8.0 + 0.2 * self.whole.row_bytes()
    }
}
