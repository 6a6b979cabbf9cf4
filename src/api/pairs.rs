//! The results of a search for the pairs of points that lie within a radius of each other.

use ndarray::{Array2, ArrayView2};

use crate::model::{Lists, Report};

/// Each pair of points within a radius once, as a row `[i, j]` with `i < j`. The rows ascend.
#[derive(Clone, Debug)]
pub struct Pairs {
    indices: Array2<usize>,
    distances: Vec<f64>,
    report: Report,
}

impl Pairs {
    pub(super) fn new((Lists { indices, distances, .. }, report): (Lists, Report)) -> Self {
        let indices = Array2::from_shape_vec((indices.len() / 2, 2), indices);
        Self { indices: indices.expect("there are two for each"), distances, report }
    }

    /// The rows of the points, in the shape `(pairs, 2)`. In a batch they count through all clouds.
    pub fn indices(&self) -> ArrayView2<'_, usize> {
        self.indices.view()
    }

    /// One for each pair, from [`pairs_with_distances`](crate::Query::pairs_with_distances). Otherwise
    /// there are none.
    pub fn distances(&self) -> &[f64] {
        &self.distances
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The indices, without a copy.
    pub fn into_array(self) -> Array2<usize> {
        self.indices
    }

    /// The indices and the distances, without a copy.
    pub fn into_parts(self) -> (Array2<usize>, Vec<f64>) {
        (self.indices, self.distances)
    }
}
