//! Measures every pair of some rows and a group of other rows, in f64.

use super::gather::{Group, STRETCH, gather, group_from};
use crate::model::{Column, Formula, Metric, Points, Strided, Sums, TOGETHER};
use crate::system::parallel;

/// Some rows in f64, to be measured against one group after another.
pub(super) struct Crossing {
    formula: &'static Formula,
    columns: usize,
    widened: Vec<f64>,
    /// Each row's sum with itself, if the formula has such a thing.
    own_sums: Vec<f64>,
    gathered: Vec<Column>,
    sums: Vec<Sums>,
}

impl Crossing {
    pub fn new(metric: Metric, source: Points<'_>, rows: &[usize]) -> Self {
        let (formula, columns) = (&metric.definition().formula, source.columns());
        let mut widened = vec![0.0; rows.len() * columns];
        for (&row, to) in rows.iter().zip(widened.chunks_exact_mut(columns)) {
            source.widen_row(row, to);
        }
        let (mut gathered, mut own_sums) =
            (vec![[0.0; TOGETHER]; columns.min(STRETCH)], Vec::new());
        if let Some(first_sum) = formula.first_sum {
            for group in rows.chunks(TOGETHER).map(|some| group_from(some.iter().copied())) {
                let mut sums = Sums::default();
                for stretch in parallel::ranges(columns, STRETCH) {
                    let gathered = &mut gathered[..stretch.len()];
                    gather(source, &group, stretch.start, gathered);
                    (first_sum.add_alongside)(&mut sums, gathered, gathered);
                }
                own_sums.extend(sums[0]);
            }
        }
        Self {
            formula,
            columns,
            widened,
            own_sums,
            gathered,
            sums: vec![Sums::default(); rows.len()],
        }
    }

    /// For each of its own rows, the first of the sums is the distances to the group.
    pub fn measure(&mut self, source: Points<'_>, group: &Group) -> &[Sums] {
        bytemuck::fill_zeroes(&mut self.sums);
        let (first_sum, mut of_group) = (self.formula.first_sum, Sums::default());
        for stretch in parallel::ranges(self.columns, STRETCH) {
            let gathered = &mut self.gathered[..stretch.len()];
            gather(source, group, stretch.start, gathered);
            let values = self.widened.get(stretch.start..).unwrap_or_default();
            let own = Strided { values, stride: self.columns };
            (first_sum.unwrap_or(self.formula).add_across)(&mut self.sums, gathered, own);
            if let Some(first_sum) = first_sum {
                (first_sum.add_alongside)(&mut of_group, gathered, gathered);
            }
        }
        for (sums, &own) in self.sums.iter_mut().zip(&self.own_sums) {
            (sums[1], sums[2]) = (of_group[0], [own; TOGETHER]);
        }
        (self.formula.conclude)(&mut self.sums);
        &self.sums
    }
}
