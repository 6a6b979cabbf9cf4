//! The contract's arithmetic on the host, as in `metric.cl`.

use crate::ranking::Entry;
use crate::{Metric, Points, sphere};

/// Points that are measured side by side, so that their chains of `fma` overlap and vectorise.
pub(crate) const TOGETHER: usize = 16;

type Column = [f64; TOGETHER];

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
        for (place, &index) in self.indices.iter().enumerate() {
            points.widen_row(index, &mut self.row);
            for (column, &value) in self.columns.iter_mut().zip(&self.row) {
                column[place] = value;
            }
        }
        !self.indices.is_empty()
    }

    pub fn measure(&self, query: &[f64], metric: Metric) -> impl Iterator<Item = Entry> {
        let distances = with_fast_instructions(metric, &self.columns, query);
        self.indices.iter().zip(distances).map(|(&index, distance)| Entry::new(distance, index))
    }
}

fn with_fast_instructions(metric: Metric, columns: &[Column], query: &[f64]) -> Column {
    // Baseline x86-64 has no fma instruction, and would call the C library for each product.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_fma(metric: Metric, columns: &[Column], query: &[f64]) -> Column {
            distances(metric, columns, query)
        }
        // SAFETY: the processor has just been found to have the feature.
        return unsafe { with_fma(metric, columns, query) };
    }
    distances(metric, columns, query)
}

/// Folds `add(sum, point's value, query's value)` over the columns, from zero.
#[inline(always)]
fn sums(columns: &[Column], query: &[f64], add: impl Fn(f64, f64, f64) -> f64) -> Column {
    let mut sums = [0.0; TOGETHER];
    for (column, &own) in columns.iter().zip(query) {
        for place in 0..TOGETHER {
            sums[place] = add(sums[place], column[place], own);
        }
    }
    sums
}

#[inline(always)]
fn distances(metric: Metric, columns: &[Column], query: &[f64]) -> Column {
    let differing = |sum, p: f64, q: f64| sum + f64::from((p as u8 ^ q as u8).count_ones());
    match metric {
        Metric::Euclidean | Metric::SqEuclidean | Metric::Haversine => {
            let squares = sums(columns, query, |sum, p, q| (p - q).mul_add(p - q, sum));
            match metric {
                Metric::Euclidean => squares.map(f64::sqrt),
                Metric::Haversine => squares.map(sphere::arc_length),
                _ => squares,
            }
        }
        Metric::Cosine => {
            let products = sums(columns, query, |sum, p, q| p.mul_add(q, sum));
            let squares = sums(columns, query, |sum, p, _| p.mul_add(p, sum));
            let own = sums(columns, query, |sum, _, q| q.mul_add(q, sum));
            let cosine = |at: usize| products[at] / (squares[at] * own[at]).sqrt();
            std::array::from_fn(|at| (1.0 - cosine(at)).clamp(0.0, 2.0))
        }
        Metric::Dot => sums(columns, query, |sum, p, q| p.mul_add(q, sum)).map(|sum| 0.0 - sum),
        Metric::Manhattan => sums(columns, query, |sum, p, q| sum + (p - q).abs()),
        Metric::Chebyshev => sums(columns, query, |most, p, q| most.max((p - q).abs())),
        Metric::Hamming => sums(columns, query, differing),
        Metric::Jaccard => {
            let in_either = |sum, p: f64, q: f64| sum + f64::from((p as u8 | q as u8).count_ones());
            let (differ, set) = (sums(columns, query, differing), sums(columns, query, in_either));
            std::array::from_fn(|at| differ[at] / set[at].max(1.0))
        }
    }
}
