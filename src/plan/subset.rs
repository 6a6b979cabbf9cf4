//! The ways to serve a filter: in the index as it is, by a list of rows, or among a new or a kept copy of the rows that it allows.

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
    /// Whether the queries are on the device, so that no row and no result need leave it.
    pub is_resident: bool,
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

    pub fn finding_seconds(&self) -> f64 {
        let sorting = if self.has_labels { self.mask_share } else { 0.0 };
        if self.is_listed { 0.0 } else { 1e-9 * self.whole.points() * (sorting + 0.1) }
    }

    /// Finding the rows, copying them, and putting the results in their places.
    pub fn gathering_seconds(&self) -> f64 {
        let copying = 1e-9 * self.gathered().points() * self.row_nanos();
        self.finding_seconds() + copying + self.ordering_seconds()
    }

    /// The same where a copy of so many groups has been kept. Each adds a little, even with no query, and so does each
    /// row to which a mask is applied there.
    pub fn kept_seconds(&self, groups: usize, masked_rows: f64) -> f64 {
        1e-9 * (30.0 * groups as f64 + 2.0 * masked_rows) + self.ordering_seconds()
    }

    /// Whether knowing its filter again by so many bytes takes little beside a search of so many seconds.
    pub fn repays_comparing(bytes: usize, seconds: f64) -> bool {
        0.3e-9 * (bytes as f64) < seconds
    }

    /// The same search by its labels alone.
    pub fn unmasked(&self) -> Self {
        Self { mask_share: 1.0, pair_share: self.pair_share / self.mask_share, ..*self }
    }

    /// The same search, if it had a query for each label at least.
    pub fn for_all_labels(&self) -> Self {
        let queries = self.whole.queries.max(self.pair_share.recip().ceil() as usize);
        Self { whole: Load { queries, ..self.whole }, ..*self }
    }

    fn ordering_seconds(&self) -> f64 {
        let sorting = if self.has_labels { self.row_nanos() } else { 0.0 };
        let renumbering = if self.is_resident { 0.0 } else { 4.0 * self.whole.k as f64 };
        1e-9 * (5e3 + self.whole.queries as f64 * (sorting + 10.0 + renumbering))
    }

    /// What copying a row takes.
    fn row_nanos(&self) -> f64 {
        let byte = if self.is_resident && self.is_on_gpu { 0.005 } else { 0.2 };
        8.0 + byte * self.whole.row_bytes()
    }
}
