//! The results of a radius search that only counts.

use crate::model::Report;
use crate::search::MatchLists;

/// The number of points within a radius of each query.
#[derive(Clone, Debug)]
pub struct Counts {
    counts: Vec<usize>,
    report: Report,
}

impl Counts {
    pub(super) fn new(MatchLists { offsets, report, .. }: MatchLists) -> Self {
        Self { counts: offsets.windows(2).map(|ends| ends[1] - ends[0]).collect(), report }
    }

    /// One for each query.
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
