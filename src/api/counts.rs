//! The results of a radius search that only counts.

use crate::model::Report;

/// The number of points within a radius of each query, or of pairs within each of some radii.
#[derive(Clone, Debug)]
pub struct Counts {
    counts: Vec<usize>,
    report: Report,
}

impl Counts {
    pub(super) fn new((counts, report): (Vec<usize>, Report)) -> Self {
        Self { counts, report }
    }

    /// One for each query, or for each radius.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The counts, without a copy.
    pub fn into_vec(self) -> Vec<usize> {
        self.counts
    }
}
