//! Measures chosen pairs of a query and a point in f64.

use super::gather::{Group, STRETCH, gather, group_from};
use crate::model::{Column, Formula, Metric, Points, Strided, Sums, TOGETHER, shorter_way};
use crate::system::parallel;

/// A query's row, a point's row, and whatever the caller wants back with their distance.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair<T> {
    pub query: usize,
    pub point: usize,
    pub note: T,
}

pub(crate) struct Measurer<'a> {
    formula: &'static Formula,
    points: Points<'a>,
    queries: Points<'a>,
    box_lengths: &'a [f64],
    point_columns: Vec<Column>,
    query_columns: Vec<Column>,
    /// The last query that a whole group had, and its values.
    widened: (Option<usize>, Vec<f64>),
}

impl<'a> Measurer<'a> {
    pub fn new(metric: Metric, points: Points<'a>, queries: Points<'a>) -> Self {
        let columns = vec![[0.0; TOGETHER]; points.columns().min(STRETCH)];
        Self {
            formula: &metric.definition().formula,
            points,
            queries,
            box_lengths: &[],
            point_columns: columns.clone(),
            query_columns: columns,
            widened: (None, Vec::new()),
        }
    }

    /// It then goes the shorter way round, unless there are no lengths.
    pub fn in_box(self, box_lengths: &'a [f64]) -> Self {
        Self { box_lengths, ..self }
    }

    /// Gives `take` each pair with its distance, in order.
    pub fn each<T: Copy>(&mut self, pairs: &[Pair<T>], mut take: impl FnMut(Pair<T>, f64)) {
        for group in pairs.chunks(TOGETHER) {
            let points = group_from(group.iter().map(|pair| pair.point));
            let queries = group_from(group.iter().map(|pair| pair.query));
            for (&pair, distance) in group.iter().zip(self.measure(&points, &queries)) {
                take(pair, distance);
            }
        }
    }

    /// Measures a group of queries against one group of points after another, outside a box. The first
    /// column of each of the sums is the distances.
    pub(super) fn measure_ranks(&mut self, queries: &Group, ranks: &[Group], sums: &mut [Sums]) {
        bytemuck::fill_zeroes(sums);
        for stretch in parallel::ranges(self.points.columns(), STRETCH) {
            let own = &mut self.point_columns[..stretch.len()];
            let others = &mut self.query_columns[..stretch.len()];
            gather(self.queries, queries, stretch.start, others);
            for (points, sums) in ranks.iter().zip(&mut *sums) {
                gather(self.points, points, stretch.start, own);
                (self.formula.add_alongside)(sums, own, others);
            }
        }
        (self.formula.conclude)(sums);
    }

    fn measure(&mut self, points: &Group, queries: &Group) -> Column {
        let (mut sums, columns) = ([Sums::default()], self.points.columns());
        let is_one_query =
            self.box_lengths.is_empty() && queries.iter().all(|&query| query == queries[0]);
        let (widened_row, widened) = &mut self.widened;
        if is_one_query && widened_row.replace(queries[0]) != Some(queries[0]) {
            widened.resize(columns, 0.0);
            self.queries.widen_row(queries[0], widened);
        }
        for stretch in parallel::ranges(columns, STRETCH) {
            let own = &mut self.point_columns[..stretch.len()];
            gather(self.points, points, stretch.start, own);
            if is_one_query {
                let query = Strided { values: &widened[stretch.start..], stride: columns };
                (self.formula.add_across)(&mut sums, own, query);
            } else {
                let others = &mut self.query_columns[..stretch.len()];
                gather(self.queries, queries, stretch.start, others);
                let lengths = self.box_lengths.get(stretch).unwrap_or_default();
                for ((own, others), &length) in own.iter_mut().zip(&mut *others).zip(lengths) {
                    *own = std::array::from_fn(|at| shorter_way(own[at], others[at], length));
                    *others = [0.0; TOGETHER];
                }
                (self.formula.add_alongside)(&mut sums[0], own, others);
            }
        }
        (self.formula.conclude)(&mut sums);
        sums[0][0]
    }
}
