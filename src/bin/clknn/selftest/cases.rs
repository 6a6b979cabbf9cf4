//! Small seeded inputs, each of which has broken some kNN library or driver.

use clknn::formats::{Matrix, Store};
use clknn::ndarray::Array2;
use clknn::{Metric, f16};
use rand::rngs::Xoshiro256PlusPlus as Generator;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub struct Case {
    pub name: &'static str,
    pub points: Matrix,
    pub queries: Matrix,
    pub k: usize,
    pub metric: Metric,
}

/// Points, queries, dimensions and neighbours.
type Shape = (usize, usize, usize, usize);

pub fn all() -> Vec<Case> {
    let as_f32 = |values: Array2<f64>| Matrix::from(values.mapv(|value| value as f32));
    let as_f16 = |values: Array2<f64>| Matrix::F16(Store::Owned(values.mapv(f16::from_f64)));
    let as_u8 = |values: Array2<f64>| Matrix::U8(Store::Owned(values.mapv(|value| value as u8)));
    let as_i8 = |values: Array2<f64>| Matrix::I8(Store::Owned(values.mapv(|value| value as i8)));
    let outlier = |row| if row % 1500 == 7 { 1e9 } else { 1.0 };
    vec![
        case("f32, odd sizes", (20_011, 131, 33, 10), as_f32, |x, _| x),
        case("f32, one query", (4099, 1, 257, 17), as_f32, |x, _| x),
        case("f32, one point", (1, 3, 1, 1), as_f32, |x, _| x),
        case("f32, far from the origin", (3001, 65, 3, 8), as_f32, |x, _| 4e6 + 100.0 * x),
        case("f32, outliers", (3001, 65, 33, 5), as_f32, |x, row| x * outlier(row)),
        case("f32, ties", (3001, 33, 3, 40), as_f32, |x, _| x.round()),
        case("f32, huge values", (1025, 17, 33, 5), as_f32, |x, _| 1e30 * x),
        case("f32, tiny values", (1025, 17, 33, 5), as_f32, |x, _| 1e-30 * x),
        case("f32, large k", (2503, 9, 33, 2049), as_f32, |x, _| x),
        case("f64, finer than f32", (3001, 65, 3, 8), Matrix::from, |x, _| 8.5e5 + 1e-2 * x),
        case("f16", (3001, 65, 33, 10), as_f16, |x, _| x),
        case("i8", (3001, 65, 33, 10), as_i8, |x, _| 80.0 * x),
        case("u8, squared", (3001, 65, 128, 100), as_u8, |x, _| 100.0 + 80.0 * x)
            .by(Metric::SqEuclidean),
        case("cloud, uneven", (20_011, 257, 3, 16), as_f32, |x, row| x.powi(5) * outlier(row)),
        case("cloud, 8 dimensions", (3001, 65, 8, 8), as_f32, |x, _| x),
        case("cosine", (3001, 65, 33, 10), as_f32, |x, _| 3.0 + x).by(Metric::Cosine),
        case("dot", (3001, 65, 33, 10), as_f32, |x, _| x).by(Metric::Dot),
        case("manhattan", (3001, 65, 3, 8), as_f32, |x, _| x).by(Metric::Manhattan),
        case("chebyshev", (3001, 65, 3, 8), as_f32, |x, _| x).by(Metric::Chebyshev),
        case("hamming", (3001, 65, 33, 10), as_u8, |x, _| 100.0 + 80.0 * x).by(Metric::Hamming),
        case("jaccard", (3001, 65, 33, 10), as_u8, |x, _| 20.0 * x).by(Metric::Jaccard),
        case("haversine", (3001, 65, 2, 8), Matrix::from, |x, _| (50.0 * x).clamp(-90.0, 90.0))
            .by(Metric::Haversine),
    ]
}

impl Case {
    fn by(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }
}

/// `value` makes a coordinate from a standard normal number and its row.
fn case(
    name: &'static str,
    (n, m, d, k): Shape,
    store: impl Fn(Array2<f64>) -> Matrix,
    value: impl Fn(f64, usize) -> f64,
) -> Case {
    let mut random = Generator::seed_from_u64((n * d) as u64);
    let mut matrix = |rows| {
        store(Array2::from_shape_fn((rows, d), |(row, _)| {
            value(random.sample(StandardNormal), row)
        }))
    };
    Case { name, points: matrix(n), queries: matrix(m), k, metric: Metric::Euclidean }
}

#[test]
fn every_metric_has_a_case() {
    let cases = all();
    assert!(Metric::ALL.iter().all(|&metric| cases.iter().any(|case| case.metric == metric)));
}
