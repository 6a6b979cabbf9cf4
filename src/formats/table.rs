//! What a reader makes of a file of points.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::matrix::Matrix;
use crate::{Metric, PointSource};

/// The contents of a file of points.
pub struct Table {
    /// The points, one to a row.
    pub matrix: Matrix,
    /// The header's name for each column of `matrix`, or nothing.
    pub names: Vec<String>,
    /// For a batch, the number of equal clouds that the rows make.
    pub clouds: Option<usize>,
    /// Whether it is text with a header.
    pub has_header: bool,
    /// Why its two columns may be one. Another file that surely has two settles that.
    pub doubt: Option<String>,
    /// What the user should hear, though the file is read as it must be.
    pub warning: Option<String>,
    /// Bytes have no NaN, so this says for each of their rows whether it lacks a value. It is empty
    /// if none does.
    pub holes: Vec<bool>,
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
    pub ids: Arc<Vec<usize>>,
    /// The one that the collection searches by.
    pub metric: Metric,
}

impl Table {
    pub fn new(matrix: impl Into<Matrix>) -> Self {
        let (names, clouds, has_header, doubt, warning, holes, first_hole, saved) =
            Default::default();
        let matrix = matrix.into();
        Self { matrix, names, clouds, has_header, doubt, warning, holes, first_hole, saved }
    }

    /// For formats in which missing values are usual, so that the message can say how to skip them.
    pub(super) fn noting_holes(self) -> Self {
        let first_hole = match self.holes.iter().position(|&is_hole| is_hole) {
            Some(row) => Some(format!("row {row} lacks a value")),
            None => self.matrix.points().check_finite().err().map(|hole| hole.to_string()),
        };
        Self { first_hole, ..self }
    }

    pub(super) fn keep_first(&mut self, rows: usize) -> Result<()> {
        ensure!(self.clouds.is_none(), "the array is a 3-D batch, and --rows needs a 2-D one");
        ensure!(self.saved.is_none(), "--rows takes points by row, and a collection has ids");
        if rows < self.matrix.points().rows() {
            self.matrix.truncate(rows);
            self.first_hole.take_if(|_| self.matrix.points().check_finite().is_ok());
        }
        Ok(())
    }
}
