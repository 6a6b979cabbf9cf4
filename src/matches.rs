//! The results of a radius search.

use crate::Report;

/// The points within a radius of each query: best first, ties by lower index.
///
/// Those of query `i` are at `offsets()[i]..offsets()[i + 1]` in the indices and the distances.
#[derive(Clone, Debug)]
pub struct Matches {
    pub(crate) offsets: Vec<usize>,
    pub(crate) indices: Vec<usize>,
    pub(crate) distances: Vec<f64>,
    pub(crate) report: Report,
}

impl Matches {
    /// Where each query's matches start, and then their total number.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The rows of the points, from 0.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// Their distances.
    pub fn distances(&self) -> &[f64] {
        &self.distances
    }

    /// The indices and the distances of each query in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&[usize], &[f64])> {
        let places = self.offsets.windows(2).map(|pair| pair[0]..pair[1]);
        places.map(|place| (&self.indices[place.clone()], &self.distances[place]))
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The offsets, the indices and the distances, without a copy.
    pub fn into_vecs(self) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
        (self.offsets, self.indices, self.distances)
    }
}
