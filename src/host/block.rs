//! Measures several points against a query at once, in f64.

use crate::model::{Column, Entry, Metric, Points, TOGETHER};

/// Up to [`TOGETHER`] points, widened and held column by column.
pub(crate) struct Block {
    columns: Vec<Column>,
    row: Vec<f64>,
    indices: Vec<usize>,
}

impl Block {
    pub fn new(columns: usize) -> Self {
        let row = vec![0.0; columns];
        Self { columns: vec![[0.0; TOGETHER]; columns], row, indices: Vec::new() }
    }

    /// Takes the next rows, and says whether there were any.
    pub fn load(&mut self, points: Points<'_>, rows: &mut impl Iterator<Item = usize>) -> bool {
        self.indices.clear();
        self.indices.extend(rows.take(TOGETHER));
        for (lane, &index) in self.indices.iter().enumerate() {
            points.widen_row(index, &mut self.row);
            for (column, &value) in self.columns.iter_mut().zip(&self.row) {
                column[lane] = value;
            }
        }
        !self.indices.is_empty()
    }

    pub fn measure(&self, query: &[f64], metric: Metric) -> impl Iterator<Item = Entry> {
        let distances = (metric.definition().distances)(&self.columns, query);
        self.indices.iter().zip(distances).map(|(&index, distance)| Entry::new(distance, index))
    }
}
