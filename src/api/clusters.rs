//! The results of a search for clusters.

use crate::model::Report;

/// The cluster of each point, from [`Query::clusters`](crate::Query::clusters).
#[derive(Clone, Debug)]
pub struct Clusters {
    labels: Vec<usize>,
    report: Report,
}

impl Clusters {
    pub(super) fn new((labels, report): (Vec<usize>, Report)) -> Self {
        Self { labels, report }
    }

    /// For each point, the row of its cluster's lowest core, or [`NO_MATCH`](crate::NO_MATCH) if it is
    /// in none. In a batch the rows count through all the clouds.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The labels, without a copy.
    pub fn into_vec(self) -> Vec<usize> {
        self.labels
    }
}
