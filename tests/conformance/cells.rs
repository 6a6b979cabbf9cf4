//! Screens by cells, on data that has structure: a curve, and clusters that lie far apart. Also screens on a prefix.

use clknn::Metric;
use clknn::ndarray::{Array2, s};

use crate::support::data::{Random, normal};
use crate::support::{Case, sized};

const COLUMNS: usize = 16;

fn rows() -> (Array2<f32>, Array2<f32>) {
    let (n, m) = sized((2500, 600), (300, 20));
    normal(1, n, m, COLUMNS)
}

/// The rows go round five clusters in turn, which are also given.
fn far_clusters() -> (Array2<f32>, Array2<f32>, Array2<f32>) {
    let ((mut points, mut queries), centres) =
        (rows(), Random::new(2).rows::<f32>(5, COLUMNS) * 1000.0);
    for rows in [&mut points, &mut queries] {
        let numbered = rows.rows_mut().into_iter().enumerate();
        numbered.for_each(|(nth, mut row)| row += &centres.row(nth % 5));
    }
    (points, queries, centres)
}

#[test]
fn a_graph_of_a_curve_and_its_pairs() {
    let (mut points, _) = rows();
    let count = points.nrows() as f32;
    for ((row, column), value) in points.indexed_iter_mut() {
        *value = 0.05 * *value + (row as f32 / count * (2 + column) as f32).sin();
    }
    Case::graph(&points).ks([1, 9]).by_cells().avoiding_exact().check();
    Case::graph(&points).within(0.2).by_cells().check();
}

#[test]
fn each_far_cluster_has_a_frame() {
    let (points, queries, _) = far_clusters();
    Case::new(&points, &queries).k(5).by_cells().avoiding_exact().check();
}

#[test]
fn queries_that_reach_several_far_clusters() {
    let (mut points, mut queries, centres) = far_clusters();
    queries.row_mut(0).assign(&((&centres.row(0) + &centres.row(1)) / 2.0));
    queries.row_mut(1).fill(1e30);
    let copied = points.row(7).to_owned();
    points.slice_mut(s![100..140, ..]).assign(&copied);
    queries.row_mut(2).assign(&copied);
    let beyond_one = (4, points.nrows() / 5 + 3);
    Case::new(&points, &queries).k(5).searches([beyond_one]).by_cells().check();
    let between = (&centres.row(0) - &centres.row(1)).mapv(|step| step * step).sum().sqrt() / 2.0;
    Case::new(&points, queries.slice(s![..6, ..])).within(between.into()).by_cells().check();
}

#[test]
fn a_filter_can_leave_a_query_no_point_of_its_own_cluster() {
    let (points, queries, _) = far_clusters();
    let mask = Vec::from_iter((0..points.nrows()).map(|row| row % 5 > 0 && row % 7 > 0));
    Case::new(&points, &queries).metric(Metric::SqEuclidean).filter(&mask).k(4).by_cells().check();
}

#[test]
fn pairs_by_a_prefix_of_wide_rows() {
    let (mut points, _) = normal::<f32>(3, sized(700, 60), 1, 40);
    points.indexed_iter_mut().for_each(|((_, column), value)| *value /= (1 + column) as f32);
    Case::graph(&points).metric(Metric::Cosine).within(0.05).by_prefix().check();
}
