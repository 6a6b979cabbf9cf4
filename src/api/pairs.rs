//! The results of a search for the pairs of points that lie within a radius of each other.

use ndarray::{Array2, ArrayView2};

use crate::model::{Error, Report, Result};
use crate::search::MatchLists;

/// Each pair of points within a radius once, as a row `[i, j]` with `i < j`. The rows ascend.
#[derive(Clone, Debug)]
pub struct Pairs {
    indices: Array2<usize>,
    report: Report,
}

impl Pairs {
    /// The lists hold the later points of each query, of which the first has this index.
    pub(super) fn new(lists: MatchLists, first_index: usize) -> Result<Self> {
        let MatchLists { offsets, mut indices, report, .. } = lists;
        let count = indices.len();
        indices
            .try_reserve_exact(count)
            .map_err(|_| Error::out_of_memory(format!("the host has no room for {count} pairs")))?;
        indices.resize(2 * count, 0);
        // From the end, each pair lands on entries that have been read.
        for (row, ends) in offsets.windows(2).enumerate().rev() {
            for at in (ends[0]..ends[1]).rev() {
                (indices[2 * at + 1], indices[2 * at]) = (indices[at], first_index + row);
            }
        }
        let indices = Array2::from_shape_vec((count, 2), indices).expect("there are two for each");
        Ok(Self { indices, report })
    }

    /// The rows of the points, in the shape `(pairs, 2)`. In a batch they count through all clouds.
    pub fn indices(&self) -> ArrayView2<'_, usize> {
        self.indices.view()
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The indices, without a copy.
    pub fn into_array(self) -> Array2<usize> {
        self.indices
    }
}
