//! Values on which f32 arithmetic, or the expansion into dot products, goes wrong.

use clknn::Metric;
use clknn::ndarray::{Array2, Axis, array, s};

use crate::support::data::{Random, Sample, normal};
use crate::support::{Case, sized};

fn standard<T: Sample>(seed: u64, d: usize) -> (Array2<T>, Array2<T>) {
    normal(seed, sized(3000, 200), sized(70, 10), sized(d, d.min(4)))
}

#[test]
fn large_coordinates_do_not_cancel() {
    let points = array![[3900000_f32, 2100400.0, 4500100.0], [3900503.0, 2100004.0, 4500000.0]];
    let query = array![[3900500_f32, 2100000.0, 4500000.0]];
    assert_eq!(Case::new(&points, &query).k(1).check().row(0), [(1, 5.0)]);
}

#[test]
fn the_size_of_a_batch_changes_nothing() {
    let points = array![[20000_f32], [20001.0]];
    let queries = Array2::from_elem((sized(100_000, 20), 1), 20001_f32);
    let answer = Case::new(&points, &queries).k(2).searches([(1, 2)]).check();
    assert_eq!(answer.row(0), [(1, 0.0), (0, 1.0)]);
}

#[test]
fn far_neighbours_are_found() {
    let points = array![[0_f32, 0.0], [3e5, 4e5]];
    let answer = Case::new(&points, points.slice(s![..1, ..])).k(2).check();
    assert_eq!(answer.row(0), [(0, 0.0), (1, 5e5)]);
}

#[test]
fn map_coordinates_are_ordinary() {
    let (points, queries) = standard::<f64>(1, 3);
    let origin = array![6.4e5, 8.5e5, 400.0];
    let [points, queries] = [points, queries].map(|rows| rows * 10.0 + &origin);
    Case::new(&points, &queries).k(8).ordinary().check();
}

#[test]
fn columns_of_mixed_scales() {
    let (points, queries) = normal::<f32>(2, sized(3000, 200), sized(70, 3), 7);
    let scales = array![8.0, 1e-8, 1e-5, 1e-2, 1.0, 10.0, 100.0];
    let origin = array![5e7, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let [points, queries] = [points, queries].map(|rows| rows * &scales + &origin);
    Case::new(&points, &queries).k(8).check();
}

#[test]
fn outliers_do_not_slow_the_other_queries() {
    let (n, m) = sized((3000, 100), (200, 32));
    for d in sized(vec![8, 32], vec![4]) {
        let mut points = Random::new(3).rows::<f32>(n, d);
        points.row_mut(5).fill(1e9);
        points.row_mut(n - 1).fill(-1e9);
        let queries = points.slice(s![..m, ..]);
        let answer = Case::new(&points, queries).k(4).avoiding_exact().check();
        assert!((0..m).all(|query| answer.row(query)[0] == (query, 0.0)));
    }
}

#[test]
fn queries_far_from_all_points() {
    let (points, mut queries) = standard::<f32>(4, 8);
    for (mut query, scale) in queries.rows_mut().into_iter().zip([1e2, 1e4, 1e6, 1e12, 1e30]) {
        query *= scale;
    }
    Case::new(&points, &queries).k(3).check();
}

#[test]
fn tight_clusters_far_apart() {
    for d in sized(vec![3, 32], vec![3]) {
        let (mut points, mut queries) = standard::<f64>(5, d);
        for rows in [&mut points, &mut queries] {
            rows.indexed_iter_mut().for_each(|((row, _), value)| *value += (row % 3) as f64 * 1e7);
        }
        Case::new(&points, &queries).k(5).check();
    }
}

#[test]
fn f32_values_whose_squares_leave_f32() {
    for scale in [1e30, 1e-30, 1e-42] {
        let (points, queries) = standard::<f32>(6, 8);
        let answer = Case::new(&(points * scale), &(queries * scale)).k(3).label(scale).check();
        let row = answer.row(0);
        assert!(0.0 < row[0].1 && row[0].1 < row[2].1 && row[2].1.is_finite(), "{row:?}");
    }
}

/// At the ends, the squares overflow or vanish in f64 as well, and the index breaks the ties.
#[test]
fn f64_values_beyond_f32() {
    for scale in sized(vec![1e100, 1e-100, 1e154, 1e-161, 1e300, 1e-300], vec![1e154, 1e-161]) {
        let (points, queries) = standard::<f64>(7, 8);
        Case::new(&(points * scale), &(queries * scale)).k(3).label(format!("{scale:e}")).check();
    }
}

#[test]
fn points_sorted_by_distance_either_way() {
    let (points, queries) = normal::<f32>(8, sized(20_000, 600), sized(40, 2), sized(8, 3));
    let norm = |row: usize| points.row(row).dot(&points.row(row));
    let mut order: Vec<usize> = (0..points.nrows()).collect();
    order.sort_by(|&a, &b| norm(b).total_cmp(&norm(a)));
    let (farthest_first, queries) = (points.select(Axis(0), &order), queries * 0.01);
    Case::new(&farthest_first, &queries).k(20).avoiding_exact().check();
    Case::new(farthest_first.slice(s![..;-1, ..]), &queries).k(20).check();
}

#[test]
fn points_on_a_sphere_around_the_query() {
    let (mut points, _) = standard::<f32>(9, 8);
    for mut point in points.rows_mut() {
        point /= point.dot(&point).sqrt();
    }
    let centres = Array2::<f32>::zeros((10, points.ncols()));
    Case::new(&points, &centres).k(10).metric(Metric::SqEuclidean).check();
}
