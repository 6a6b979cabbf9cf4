//! The results of a radius search.

use crate::model::{Lists, Report};

/// The points within a radius of each query: best first, ties by lower index.
///
/// Those of query `i` are at `offsets()[i]..offsets()[i + 1]` in the indices and the distances.
///
/// ```
/// let index = clknn::Engine::new("auto".parse()?)?.index(&[[0.0], [1.0], [3.0]]).build()?;
/// let matches = index.query_self().within(2.0)?;
/// assert!(matches.rows().map(|(indices, _)| indices).eq([&[1][..], &[0, 2], &[1]]));
/// # Ok::<(), clknn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Matches(pub(crate) Lists, pub(crate) Report);

impl Matches {
    /// Where each query's matches start, and then their total number.
    pub fn offsets(&self) -> &[usize] {
        &self.0.offsets
    }

    /// The rows of the points, from 0.
    pub fn indices(&self) -> &[usize] {
        &self.0.indices
    }

    /// Their distances.
    pub fn distances(&self) -> &[f64] {
        &self.0.distances
    }

    /// The indices and the distances of each query in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&[usize], &[f64])> {
        let ranges = self.0.offsets.windows(2).map(|pair| pair[0]..pair[1]);
        ranges.map(|range| (&self.0.indices[range.clone()], &self.0.distances[range]))
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.1
    }

    /// The offsets, the indices and the distances, without a copy.
    pub fn into_vecs(self) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
        (self.0.offsets, self.0.indices, self.0.distances)
    }
}
