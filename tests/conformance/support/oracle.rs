//! The contract as plain loops. It shares no code with the library.

use std::fmt::Debug;

use clknn::ndarray::{Array2, ArrayView2, Axis, s};
use clknn::{Metric, Neighbours};

/// For each query, the index and the distance of its neighbours, best first.
#[derive(Clone)]
pub struct Answer(Array2<(usize, f64)>);

fn distance(metric: Metric, point: &[f64], query: &[f64]) -> f64 {
    let differences = point.iter().zip(query).map(|(point, query)| point - query);
    let squared = || differences.fold(0.0, |sum, t| t.mul_add(t, sum));
    match metric {
        Metric::Euclidean => squared().sqrt(),
        Metric::SqEuclidean => squared(),
        other => panic!("the oracle does not know {other}"),
    }
}

fn widen<T: Copy + Into<f64>>(rows: ArrayView2<'_, T>) -> Vec<f64> {
    rows.iter().map(|&value| value.into()).collect()
}

impl Answer {
    pub fn brute_force<P: Copy + Into<f64>, Q: Copy + Into<f64>>(
        points: ArrayView2<'_, P>,
        queries: ArrayView2<'_, Q>,
        k: usize,
        metric: Metric,
    ) -> Self {
        let (columns, shape) = (points.ncols(), (queries.nrows(), k));
        let (points, queries) = (widen(points), widen(queries));
        let order = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0));
        let nearest = |query: &[f64]| {
            let distances = points.chunks(columns).map(|point| distance(metric, point, query));
            let mut all: Vec<_> = distances.enumerate().collect();
            all.select_nth_unstable_by(k - 1, order);
            all.truncate(k);
            all.sort_by(order);
            all
        };
        let entries = queries.chunks(columns).flat_map(nearest).collect();
        Self(Array2::from_shape_vec(shape, entries).unwrap())
    }

    /// The answer for the first `queries` queries and a `k` that is no larger.
    pub fn prefix(&self, queries: usize, k: usize) -> Self {
        Self(self.0.slice(s![..queries, ..k]).to_owned())
    }

    /// The answer for these queries, which may repeat.
    pub fn select(&self, queries: &[usize]) -> Self {
        Self(self.0.select(Axis(0), queries))
    }

    /// The answer once the points have moved to other rows, in the same order.
    pub fn map_indices(&self, moved: impl Fn(usize) -> usize) -> Self {
        Self(self.0.mapv(|(index, distance)| (moved(index), distance)))
    }

    pub fn row(&self, query: usize) -> Vec<(usize, f64)> {
        self.0.row(query).to_vec()
    }

    /// Describes the first difference in an index or in the bits of a distance.
    pub fn compare(&self, found: &Neighbours) -> Result<(), String> {
        let (indices, distances) = (found.indices(), found.distances());
        if indices.dim() != self.0.dim() || distances.dim() != self.0.dim() {
            return Err(format!("the shape is {:?}, not {:?}", indices.dim(), self.0.dim()));
        }
        let mut wrong = self.0.indexed_iter().filter(|&(at, &(index, distance))| {
            (indices[at], distances[at].to_bits()) != (index, distance.to_bits())
        });
        let Some((at, expected)) = wrong.next() else { return Ok(()) };
        Err(format!(
            "(query, rank) {at:?} is {:?}, not {expected:?}, and {} more of {} are wrong",
            (indices[at], distances[at]),
            wrong.count(),
            self.0.len()
        ))
    }

    #[track_caller]
    pub fn assert_is(&self, found: &Neighbours, context: impl Debug) {
        if let Err(difference) = self.compare(found) {
            panic!("{context:?}: {difference}\n{:?}", found.report());
        }
    }
}
