//! Measures chosen pairs of a query and a point in f64.

use std::ops::Range;

use super::aligned::Aligned;
use super::far_rows::FarRows;
use super::floats::Floats;
use super::gather::{Group, STRETCH, gather, group_from};
use super::summing::{Others, Summing};
use crate::model::{Column, Formula, Metric, Points, Strided, Sums, TOGETHER, shorter_way};
use crate::system::parallel;

/// A query's row, a point's row, and whatever the caller wants back with their distance.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair<T> {
    pub query: usize,
    pub point: usize,
    pub note: T,
}

/// A stretch of the row that the steps round a box are measured from.
const ORIGIN: Strided<'_> = Strided { values: &[0.0; STRETCH], stride: STRETCH };

pub(crate) struct Measurer<'a> {
    formula: &'static Formula,
    points: Points<'a>,
    queries: Points<'a>,
    box_lengths: &'a [f64],
    summing: Option<Summing<'a>>,
    far: Option<FarRows<'a>>,
    point_columns: Aligned<Column>,
    query_columns: Aligned<Column>,
    /// The last query that a whole group had, and its values.
    widened: (Option<usize>, Vec<f64>),
}

impl<'a> Measurer<'a> {
    pub fn new(metric: Metric, points: Points<'a>, queries: Points<'a>) -> Self {
        Self {
            formula: &metric.definition().formula,
            points,
            queries,
            box_lengths: &[],
            summing: Summing::new(metric, points),
            far: FarRows::new(points),
            point_columns: Aligned::default(),
            query_columns: Aligned::default(),
            widened: (None, Vec::new()),
        }
    }

    /// It then goes the shorter way round, unless there are no lengths.
    pub fn in_box(self, box_lengths: &'a [f64]) -> Self {
        Self { box_lengths, summing: self.summing.filter(|_| box_lengths.is_empty()), ..self }
    }

    /// Gives `take` each pair with its distance, in order.
    pub fn each<T: Copy>(&mut self, pairs: &[Pair<T>], mut take: impl FnMut(Pair<T>, f64)) {
        let points_from =
            |first: usize| group_from(pairs.iter().skip(first).map(|pair| pair.point));
        let (mut points, mut is_expected) = (points_from(0), false);
        for (nth, group) in pairs.chunks(TOGETHER).enumerate() {
            let (next, mut sums) = (points_from((nth + 1) * TOGETHER), [Sums::default()]);
            let queries = group_from(group.iter().map(|pair| pair.query));
            if self.box_lengths.is_empty() && queries.iter().all(|&query| query == queries[0]) {
                is_expected =
                    self.measure_one(queries[0], ([&points, &next], is_expected), &mut sums);
            } else {
                self.measure_each(&queries, [&points, &next], &mut sums);
                is_expected = false;
            }
            group.iter().zip(sums[0][0]).for_each(|(&pair, distance)| take(pair, distance));
            points = next;
        }
    }

    /// It is told whether the group's rows have been asked for, and says whether those of the next have.
    fn measure_one(
        &mut self,
        query: usize,
        (groups, is_expected): ([&Group; 2], bool),
        sums: &mut [Sums; 1],
    ) -> bool {
        let ((widened_row, widened), columns) = (&mut self.widened, self.points.columns());
        if widened_row.replace(query) != Some(query) {
            widened.resize(columns, 0.0);
            self.queries.widen_row(query, widened);
        }
        let next = self
            .far
            .filter(|_| self.summing.is_some() && columns > STRETCH)
            .and_then(|far| far.start_on(groups[1]));
        for stretch in parallel::ranges(columns, STRETCH) {
            self.far.filter(|_| !is_expected).inspect(|far| far.expect_after(groups, &stretch));
            let values = &widened[stretch.clone()];
            if let Some(summing) = &mut self.summing {
                let others = next
                    .as_ref()
                    .map_or(Others::Row(values), |next| Others::RowAndExpect(values, next));
                summing.add(&mut sums[0], groups[0], stretch, others);
                continue;
            }
            let own = self.point_columns.room_for(stretch.len());
            gather(self.points, groups[0], stretch.start, own);
            (self.formula.add_across)(sums, own, Strided { values, stride: columns });
        }
        (self.formula.conclude)(sums);
        next.is_some()
    }

    fn measure_each(&mut self, queries: &Group, groups: [&Group; 2], sums: &mut [Sums]) {
        let mut columns = std::mem::take(&mut self.query_columns);
        for stretch in parallel::ranges(self.points.columns(), STRETCH) {
            let others = columns.room_for(stretch.len());
            gather(self.queries, queries, stretch.start, others);
            self.far.inspect(|far| far.expect_after(groups, &stretch));
            self.add_stretch(&mut sums[0], groups[0], stretch, others);
        }
        self.query_columns = columns;
        (self.formula.conclude)(sums);
    }

    /// Measures a group of queries against some groups of points. Their columns are given, if f32 holds
    /// them. The first column of each of the sums is the distances.
    pub(super) fn measure_ranks(
        &mut self,
        (queries, columns): (&Group, Option<&[Floats]>),
        ranks: &[Group],
        sums: &mut [Sums],
    ) {
        bytemuck::fill_zeroes(sums);
        let mut gathered = std::mem::take(&mut self.query_columns);
        let columns = columns.filter(|_| self.summing.is_some());
        for stretch in parallel::ranges(self.points.columns(), STRETCH) {
            let others = gathered.room_for(if columns.is_none() { stretch.len() } else { 0 });
            if columns.is_none() {
                gather(self.queries, queries, stretch.start, others);
            }
            for (points, sums) in ranks.iter().zip(&mut *sums) {
                self.far.inspect(|far| far.expect_after([points; 2], &stretch));
                match (columns, &mut self.summing) {
                    (Some(columns), Some(summing)) => {
                        let others = Others::Floats(&columns[stretch.clone()]);
                        summing.add(sums, points, stretch.clone(), others);
                    }
                    _ => self.add_stretch(sums, points, stretch.clone(), others),
                }
            }
        }
        self.query_columns = gathered;
        (self.formula.conclude)(sums);
    }

    #[inline]
    fn add_stretch(
        &mut self,
        sums: &mut Sums,
        points: &Group,
        stretch: Range<usize>,
        others: &[Column],
    ) {
        if let Some(summing) = &mut self.summing {
            return summing.add(sums, points, stretch, Others::Columns(others));
        }
        let own = self.point_columns.room_for(stretch.len());
        gather(self.points, points, stretch.start, own);
        let Some(lengths) = self.box_lengths.get(stretch) else {
            return (self.formula.add_alongside)(sums, own, others);
        };
        for ((own, others), &length) in own.iter_mut().zip(others).zip(lengths) {
            *own = std::array::from_fn(|at| shorter_way(own[at], others[at], length));
        }
        (self.formula.add_across)(std::slice::from_mut(sums), own, ORIGIN);
    }
}
