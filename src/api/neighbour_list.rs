//! The result of a search for the neighbours of atoms.

use ndarray::{Array2, ArrayView2};

use crate::host::NeighbourParts;
use crate::model::Report;

/// The pairs of atoms within a radius, from [`Atoms::neighbour_list`](crate::Atoms::neighbour_list).
///
/// The vector of the pair `[i, j]` is `positions[j] - positions[i] + shift @ cell`. The pairs ascend by
/// `i`, by `j` and then by the shift.
#[derive(Clone, Debug)]
pub struct NeighbourList(pub(super) NeighbourParts, pub(super) Report);

impl NeighbourList {
    /// The rows of the atoms, in the shape `(pairs, 2)`. In a batch they count through all the structures.
    pub fn pairs(&self) -> ArrayView2<'_, usize> {
        self.0.0.view()
    }

    /// How many times each vector of the cell is added, in the shape `(pairs, 3)`.
    pub fn shifts(&self) -> ArrayView2<'_, i32> {
        self.0.1.view()
    }

    /// The length of each pair's vector.
    pub fn distances(&self) -> &[f64] {
        &self.0.2
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.1
    }

    /// The pairs, the shifts and the distances, without a copy.
    pub fn into_parts(self) -> (Array2<usize>, Array2<i32>, Vec<f64>) {
        self.0
    }
}
