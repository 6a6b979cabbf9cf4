//! Far clusters and far queries, which a long search serves from a second, recentred index.

use clknn::ndarray::{Array2, Axis, s};
use clknn::{Engine, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Answer, sized, targets};

fn rows() -> (Array2<f32>, Array2<f32>) {
    let (n, m) = sized((5000, 2000), (300, 20));
    normal(1, n, m, 16)
}

/// The oracle checks some of the queries.
fn check(engine: &Engine, points: &Array2<f32>, queries: &Array2<f32>, metric: Metric) {
    let index = engine.index(points).metric(metric).build().unwrap();
    let found = index.query(queries).route("recentred").nearest(5).unwrap();
    assert_eq!(found.report().route(), "recentred");
    let some = Vec::from_iter((0..queries.nrows()).step_by(queries.nrows() / 200 + 1));
    let answer =
        Answer::brute_force(points.view(), queries.select(Axis(0), &some).view(), 5, metric);
    for (nth, &row) in some.iter().enumerate() {
        let own =
            found.indices().row(row).to_vec().into_iter().zip(found.distances().row(row).to_vec());
        assert_eq!(Vec::from_iter(own), answer.row(nth), "query {row}: {:?}", found.report());
    }
}

#[test]
fn far_clusters_and_the_queries_between_them() {
    let (mut points, mut queries) = rows();
    let centres = Random::new(2).rows::<f32>(5, 16) * 1000.0;
    for rows in [&mut points, &mut queries] {
        rows.rows_mut()
            .into_iter()
            .enumerate()
            .for_each(|(nth, mut row)| row += &centres.row(nth % 5));
    }
    queries.row_mut(0).assign(&((&centres.row(0) + &centres.row(1)) / 2.0));
    let copied = points.row(7).to_owned();
    points.slice_mut(s![100..140, ..]).assign(&copied);
    let checked = queries.nrows() / 200 + 1;
    queries.row_mut(checked).assign(&copied);
    for target in targets() {
        check(&target.engine, &points, &queries, Metric::Euclidean);
    }
}

#[test]
fn far_queries() {
    let (points, mut queries) = rows();
    queries += 1e4;
    queries.row_mut(0).fill(1e30);
    for target in targets() {
        check(&target.engine, &points, &queries, Metric::SqEuclidean);
    }
}

#[test]
fn a_filtered_graph_of_far_clusters() {
    let (_, mut points) = rows();
    points.slice_mut(s![..;2, 0]).mapv_inplace(|value| value + 1e4);
    let mut random = Random::new(3);
    let (mask, labels) = (random.mask(points.nrows(), 0.95), random.labels(points.nrows(), 9));
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let query =
            || index.query_self().filter(&mask).other_labels(&labels, &labels).max_distance(3.0);
        let all = query().route("recentred").nearest(4).unwrap();
        let few = query().route("whole").rows(0..20).nearest(4).unwrap();
        assert_eq!([all.report().route(), few.report().route()], ["recentred", "whole"]);
        assert_eq!(all.indices().slice(s![..20, ..]), few.indices(), "{target}");
        assert_eq!(all.distances().slice(s![..20, ..]), few.distances(), "{target}");
    }
}
