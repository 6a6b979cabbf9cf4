//! Each metric, on ordinary data and where it is special.

use clknn::ndarray::{Array2, ArrayView1, Axis, array};
use clknn::{ErrorKind, Metric};

use crate::support::data::{Random, Sample, normal};
use crate::support::{Case, EARTH_RADIUS, assert_error, sized, targets};

const SIZES: ((usize, usize), (usize, usize)) = ((4000, 70), (200, 4));

/// The nearest, and all within the distance of the first query's last, which is on the edge.
fn check_ordinary<T: Sample>(metric: Metric, (points, queries): (Array2<T>, Array2<T>)) {
    let case = || Case::new(&points, &queries).metric(metric);
    let edge = case().k(10).ordinary().check().row(0)[9].1;
    assert!(case().within(edge).check().row(0).len() >= 10);
}

fn check_floats(metric: Metric) {
    let (n, m) = sized(SIZES.0, SIZES.1);
    for d in sized(vec![8, 64], vec![8]) {
        check_ordinary(metric, normal::<f32>(1, n, m, d));
    }
}

fn fingerprints(bytes: usize) -> (Array2<u8>, Array2<u8>) {
    let ((n, m), mut random) = (sized(SIZES.0, SIZES.1), Random::new(2));
    let mut rows = |rows| Array2::from_shape_simple_fn((rows, bytes), || random.bits() as u8);
    (rows(n), rows(m))
}

#[test]
fn cosine() {
    check_floats(Metric::Cosine);
}

#[test]
fn dot() {
    check_floats(Metric::Dot);
}

#[test]
fn manhattan() {
    check_floats(Metric::Manhattan);
}

#[test]
fn chebyshev() {
    check_floats(Metric::Chebyshev);
}

#[test]
fn hamming() {
    check_ordinary(Metric::Hamming, fingerprints(sized(32, 4)));
}

#[test]
fn jaccard() {
    check_ordinary(Metric::Jaccard, fingerprints(sized(32, 4)));
}

#[test]
fn haversine() {
    let ((n, m), mut random) = (sized((1000, 70), SIZES.1), Random::new(3));
    check_ordinary(Metric::Haversine, (random.places(n), random.places(m)));
}

#[test]
fn cosine_ignores_length_and_gives_equal_rows_exactly_zero() {
    let mut random = Random::new(4);
    let mut points = random.rows::<f32>(sized(1000, 60), 8);
    for mut row in points.rows_mut() {
        row *= random.pick(&[1e-30, 1e-3, 1.0, 7.0, 1e30]);
    }
    let m = sized(70, 4);
    let queries = points.select(Axis(0), &Vec::from_iter(0..m));
    let answer = Case::new(&points, &queries).metric(Metric::Cosine).k(3).ordinary().check();
    assert!((0..m).all(|query| answer.row(query)[0] == (query, 0.0)));

    let axes = array![[-2_f32, 0.0], [0.0, 3.0], [5.0, 0.0]];
    let answer = Case::new(&axes, &axes).metric(Metric::Cosine).k(3).check();
    assert_eq!(answer.row(2), [(2, 0.0), (1, 1.0), (0, 2.0)]);
}

#[test]
fn dot_puts_the_largest_product_first() {
    let points = array![[1_f32, 0.0], [0.0, 0.0], [-2.0, 0.0], [3.0, 1.0]];
    let queries = array![[2_f32, 1.0], [0.0, 0.0]];
    let case = || Case::new(&points, &queries).metric(Metric::Dot);
    let answer = case().ks([1, 4]).check();
    assert_eq!(answer.row(0), [(3, -7.0), (0, -2.0), (1, 0.0), (2, 4.0)]);
    assert_eq!(answer.indices(1), [0, 1, 2, 3]);
    assert_eq!(case().k(3).within(-2.0).check().counts(), [2, 0]);
}

#[test]
fn dot_on_rows_of_unequal_length_far_from_the_origin() {
    let (mut points, queries) = normal::<f32>(5, sized(2000, 140), sized(40, 3), 8);
    let mut random = Random::new(6);
    for mut row in points.rows_mut() {
        row += 30.0;
        row *= random.pick(&[1e-20, 0.01, 1.0, 100.0]);
    }
    Case::new(&points, &queries).metric(Metric::Dot).ks([1, 20]).check();
}

#[test]
fn bits_tie_by_the_lower_index() {
    let points = array![[0b0111_u8], [0b0000], [0b1001], [0b0011], [0b0000]];
    let case = |metric| Case::new(&points, &points).metric(metric).ks([2, 5]).check();
    assert_eq!(case(Metric::Hamming).row(3), [(3, 0.0), (0, 1.0), (1, 2.0), (2, 2.0), (4, 2.0)]);
    let jaccard = case(Metric::Jaccard);
    assert_eq!(jaccard.row(3), [(3, 0.0), (0, 1.0 / 3.0), (2, 2.0 / 3.0), (1, 1.0), (4, 1.0)]);
    assert_eq!(jaccard.row(4), [(1, 0.0), (4, 0.0), (0, 1.0), (2, 1.0), (3, 1.0)]);

    // With 16 bits, dozens of points tie at rank k.
    let (points, queries) = fingerprints(2);
    Case::new(&points, &queries).metric(Metric::Hamming).k(20).ordinary().check();
}

fn textbook_metres(from: ArrayView1<'_, f64>, to: ArrayView1<'_, f64>) -> f64 {
    let haversine = |column: usize| ((to[column] - from[column]).to_radians() / 2.0).sin().powi(2);
    let share = haversine(0) + from[0].to_radians().cos() * to[0].to_radians().cos() * haversine(1);
    2.0 * EARTH_RADIUS * share.sqrt().min(1.0).asin()
}

#[test]
fn haversine_agrees_with_the_textbook_formula() {
    let (mut random, n) = (Random::new(7), sized(300, 40));
    let (points, queries) = (random.places(n), random.places(sized(20, 2)));
    let answer = Case::new(&points, &queries).metric(Metric::Haversine).k(n).check();
    for (query, from) in queries.rows().into_iter().enumerate() {
        for (point, metres) in answer.row(query) {
            let expected = textbook_metres(from, points.row(point));
            assert!((metres - expected).abs() < 1e-5, "{metres} is not {expected}");
        }
    }
}

#[test]
fn haversine_at_the_poles_and_the_date_line() {
    let points = array![
        [90.0, 0.0],
        [90.0, 135.0],
        [-90.0, 20.0],
        [10.0, 180.0],
        [10.0, -180.0],
        [0.0, 179.5],
        [0.0, -179.5],
        [0.0, 178.0],
        [89.5, 30.0],
        [89.5, 210.0]
    ];
    let answer = Case::graph(&points).metric(Metric::Haversine).ks([1, 9]).check();
    let degree = EARTH_RADIUS.to_radians();
    let pairs = [(0, 0, 1, 0), (0, 8, 2, 180), (3, 0, 4, 0), (5, 0, 6, 1), (8, 2, 9, 1)];
    for (query, rank, expected, degrees) in pairs {
        let (point, metres) = answer.row(query)[rank];
        assert_eq!(point, expected);
        assert!((metres - f64::from(degrees) * degree).abs() <= 1e-13 * metres, "{metres}");
    }
}

#[test]
fn a_row_that_the_metric_refuses_is_located() {
    let good = array![[1_f64, 2.0], [3.0, 4.0]];
    for (metric, row, words) in [
        (Metric::Cosine, [0.0, -0.0], ["row 1", "zero"]),
        (Metric::Cosine, [1e-100, 0.0], ["row 1", "shorter"]),
        (Metric::Dot, [1e100, 0.0], ["row 1", "longer"]),
        (Metric::Haversine, [120.0, 30.0], ["latitude of 120", "swapped"]),
        (Metric::Haversine, [30.0, 400.0], ["row 1", "longitude of 400"]),
    ] {
        let bad = array![[1.0, 2.0], row];
        for engine in targets().iter().map(|target| &target.engine) {
            let uploaded = engine.upload(&bad).unwrap();
            let index = engine.index(&good).metric(metric).build().unwrap();
            for rows in [(&bad).into(), clknn::Input::from(&uploaded)] {
                let built = engine.index(rows.clone()).metric(metric).build();
                assert_error(built, ErrorKind::InvalidInput, &words);
                assert_error(index.search(rows, 1), ErrorKind::InvalidInput, &words);
            }
        }
    }
}

#[test]
fn a_type_or_a_shape_that_the_metric_refuses_is_named() {
    let points = array![[1_f32, 2.0, 3.0]];
    for target in targets() {
        let build = |metric| target.engine.index(&points).metric(metric).build();
        assert_error(build(Metric::Hamming), ErrorKind::InvalidInput, &["hamming", "u8"]);
        assert_error(build(Metric::Jaccard), ErrorKind::InvalidInput, &["jaccard", "u8"]);
        assert_error(build(Metric::Haversine), ErrorKind::InvalidInput, &["2 columns", "3"]);
    }
}
