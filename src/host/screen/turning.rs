//! Turns rows to the axes of a prefix. They go many at a time, since the axes do not fit in the first cache.

use ndarray::Array2;

use crate::host::look::Axes;
use crate::model::{Frame, Points, Role, Space};
use crate::plan::PrefixPlan;

pub(super) struct Turning {
    /// That of the whole rows.
    space: Space,
    /// For each of their columns, its part in each axis.
    weights: Array2<f32>,
}

impl Turning {
    pub fn new(space: Space, axes: &Axes, width: usize) -> Self {
        Self { space, weights: axes.weights(width, width) }
    }

    /// The listed rows, once they are framed and turned. A packer takes these in the place of the rows themselves.
    pub fn apply(
        &self,
        (rows, role): (Points<'_>, Role),
        listed: impl ExactSizeIterator<Item = usize>,
        frame: &Frame,
    ) -> Array2<f32> {
        let mut framed = Array2::zeros((listed.len(), self.weights.nrows()));
        frame.fill(framed.view_mut(), (rows, role), listed, self.space);
        framed.mapv_inplace(|value| value.clamp(-PrefixPlan::LIMIT, PrefixPlan::LIMIT));
        framed.dot(&self.weights)
    }
}
