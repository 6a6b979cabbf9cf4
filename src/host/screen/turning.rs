//! Turns rows to the axes of a prefix. They go many at a time, since the axes do not fit in the first cache.

use ndarray::Array2;

use crate::host::look::Axes;
use crate::model::{Frame, Points, Role, Space, vectorised};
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
        let (columns, limit) = (self.weights.nrows(), PrefixPlan::LIMIT);
        let (mut placed, mut framed) = (vec![0.0; columns], Array2::zeros((listed.len(), columns)));
        for (row, to) in listed.zip(framed.rows_mut()) {
            self.space.place(rows, row, role, &mut placed);
            let to = to.into_slice().expect("a new array's rows have no gaps");
            vectorised(
                #[inline(always)]
                |_| {
                    for (to, value) in to.iter_mut().zip(frame.framed(&placed, self.space, role)) {
                        *to = value.clamp(-limit, limit);
                    }
                },
            );
        }
        framed.dot(&self.weights)
    }
}
