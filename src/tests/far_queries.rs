//! Queries that are pulled in. Finishing checks the bound of each pair that it measures, so a search for all the points audits them all.

use std::iter::repeat;

use ndarray::Array2;

use super::bounds::HOSTILE;
use super::problem::device;
use crate::model::{Metric, Result, Strategy};
use crate::opencl::faults::Faults;
use crate::{Engine, Neighbours};

/// The queries lie in all directions, from a few times the points' spread away to past the frame's clamp.
fn queries_around(points: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((60, points.ncols()), |(row, column)| {
        let spread = (points[[1, 0]] - points[[2, 0]]).abs();
        points[[row, column]] + spread * 1.7_f64.powi(row as i32) * HOSTILE[0].1(row, column)
    })
}

fn search(
    (device, strategy): &(Engine, Strategy),
    metric: Metric,
    rows: [&Array2<f64>; 2],
    k: usize,
) -> Result<Neighbours> {
    let [points, queries] = rows;
    let found =
        device.index(points).metric(metric).strategy(*strategy).build()?.search(queries, k)?;
    let host = Engine::new("host".parse()?)?;
    let expected =
        host.index(points).metric(metric).strategy(Strategy::Exact).build()?.search(queries, k)?;
    assert_eq!((found.indices(), found.distances()), (expected.indices(), expected.distances()));
    Ok(found)
}

fn rows_of(shape: (usize, usize), value: fn(usize, usize) -> f64) -> Array2<f64> {
    Array2::from_shape_fn(shape, |(row, column)| value(row, column))
}

fn on_device() -> (Engine, Strategy) {
    (Engine::open(vec![device()], None).unwrap(), Strategy::Direct)
}

fn all_that_pull() -> [(Engine, Strategy); 3] {
    let on_host = |strategy| (Engine::new("host".parse().unwrap()).unwrap(), strategy);
    [on_device(), on_host(Strategy::Vector), on_host(Strategy::Direct)]
}

#[test]
fn the_bound_holds_for_each_pair_of_hostile_rows() {
    let engines = all_that_pull();
    for (metric, columns) in [(Metric::Euclidean, 2), (Metric::SqEuclidean, 70)] {
        for ((name, value), engine) in HOSTILE.iter().flat_map(|&own| repeat(own).zip(&engines)) {
            let points = rows_of((100, columns), value);
            let queries = queries_around(&points).mapv(|value| value.clamp(-1e150, 1e150));
            for k in [3, 100] {
                let found = search(engine, metric, [&points, &queries], k);
                found.unwrap_or_else(|error| panic!("{name}, with {metric}: {error}"));
            }
        }
    }
}

#[test]
fn an_offset_that_leaves_out_the_longest_point_is_caught() {
    Faults::watch().plant("- longest * longest", "- 0.25 * longest * longest");
    let points = rows_of((100, 2), HOSTILE[0].1);
    let error = search(&on_device(), Metric::Euclidean, [&points, &queries_around(&points)], 100);
    assert!(error.unwrap_err().to_string().contains("lower bound"));
}

#[test]
fn few_points_are_measured_however_far_the_queries_lie() {
    let (engines, points) = (all_that_pull(), rows_of((20_000, 16), HOSTILE[0].1));
    for (away, engine) in [1e2, 1e4, 1e8].into_iter().flat_map(|own| repeat(own).zip(&engines)) {
        let queries = rows_of((20, 16), HOSTILE[0].1) * away;
        let found = search(engine, Metric::Euclidean, [&points, &queries], 5).unwrap();
        let report = found.report();
        assert!(report.stepped_down() == 0 && report.rescored() < 20 * 40, "{away}: {report:?}");
    }
}
