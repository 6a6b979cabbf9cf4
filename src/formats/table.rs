//! What a reader makes of a file of points.

use std::sync::Arc;

use super::matrix::Matrix;
use crate::Metric;

/// The contents of a file of points.
pub struct Table {
    /// The points, one to a row.
    pub matrix: Matrix,
    /// The header's name for each column of `matrix`, or nothing.
    pub names: Vec<String>,
    /// For a batch, the number of equal clouds that the rows make.
    pub clouds: Option<usize>,
    /// What may have been read otherwise than the file's author meant.
    pub warnings: Vec<String>,
    /// Where the first value is that is missing or not finite, if the reader can say more of it than
    /// its row and column. A missing value is read as NaN.
    pub first_hole: Option<String>,
    /// What else the file holds, if it is a saved collection.
    pub saved: Option<Saved>,
}

/// What a saved collection knows of its points.
#[derive(Clone)]
pub struct Saved {
    /// One for each row. They ascend.
    pub ids: Arc<[usize]>,
    /// The one that the collection searches by.
    pub metric: Metric,
}

impl Table {
    pub(super) fn new(matrix: impl Into<Matrix>) -> Self {
        let (names, clouds, warnings, first_hole, saved) = Default::default();
        Self { matrix: matrix.into(), names, clouds, warnings, first_hole, saved }
    }
}
