//! Searches on the host that check their rows as they read them, or take no route at all.

use ndarray::{Array2, s};

use super::bounds::HOSTILE;
use crate::api::{Engine, Neighbours};
use crate::model::{Element, Metric, Points, Result, Strategy};

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

fn noise(rows: usize, columns: usize, first: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| HOSTILE[0].1(first + row, column))
}

/// It is checked at the door, and measures every pair.
fn expected(
    metric: Metric,
    points: Points<'_>,
    queries: Points<'_>,
    k: usize,
) -> Result<Neighbours> {
    let (engine, queries_alone) = (host(), host().index(queries).metric(metric).build());
    let index = engine.index(points).metric(metric).strategy(Strategy::Exact).build()?;
    let renamed = |error: crate::Error| error.to_string().replace("the points", "the queries");
    queries_alone.map_err(|error| crate::Error::invalid(renamed(error)))?;
    index.search(queries, k)
}

/// Gives the strategy, if the search has an answer.
#[track_caller]
fn compare(metric: Metric, points: Points<'_>, queries: Points<'_>, k: usize) -> Option<Strategy> {
    let gist =
        |found: Result<Neighbours>| found.map(Neighbours::into_arrays).map_err(|e| e.to_string());
    let (engine, expected) = (host(), gist(expected(metric, points, queries, k)));
    let index = engine.index(points).metric(metric).used_once(true).checked_by_its_search();
    let found = index.build().unwrap().search(queries, k);
    let strategy = found.as_ref().ok().map(|found| found.report().strategy());
    assert_eq!(gist(found), expected, "{metric}");
    let brief = engine.search_if_brief([points.into(), queries.into()], metric, (k, f64::INFINITY));
    brief.into_iter().for_each(|found| assert_eq!(gist(Ok(found)), expected, "{metric}"));
    strategy
}

fn spoil_each_place<T: Element>(narrow: fn(f64) -> T) -> Vec<Strategy> {
    let mut strategies = Vec::new();
    let shapes = [(1500, 1, 37), (3, 70, 70), (2, 1, 5), (150, 40, 21), (900, 20, 2)];
    for (n, m, d) in shapes {
        for metric in [Metric::Euclidean, Metric::Cosine, Metric::Dot, Metric::Chebyshev] {
            let search = |[points, queries]: &[Array2<f64>; 2]| {
                compare(metric, (&points.mapv(narrow)).into(), (&queries.mapv(narrow)).into(), 2)
            };
            let sound = [noise(n, d, 0), noise(m, d, n)];
            strategies.extend(search(&sound));
            let faults = [f64::NAN, f64::NEG_INFINITY, 0.0, 1e80, 1e-80, 1e20];
            for (nth, (side, fault)) in
                [0, 1].into_iter().flat_map(|side| faults.map(|own| (side, own))).enumerate()
            {
                let mut rows = sound.clone();
                let row = [rows[side].nrows() - 1, rows[side].nrows() / 2, 0][nth % 3];
                let first = if fault.is_finite() { 0 } else { d - 1 };
                rows[side].slice_mut(s![row, first..]).fill(fault);
                search(&rows);
                // An error in the points comes first.
                if nth == 0 {
                    rows[1][[0, 0]] = f64::INFINITY;
                    assert!(search(&rows).is_none());
                }
            }
        }
    }
    strategies
}

#[test]
fn a_check_that_waits_gives_the_error_of_one_that_does_not() {
    let mut strategies = spoil_each_place(|value| value);
    strategies.extend(spoil_each_place(|value| value as f32));
    strategies.extend(spoil_each_place(half::f16::from_f64));
    assert!(strategies.contains(&Strategy::Fused) && strategies.contains(&Strategy::Exact));
}

#[test]
fn rows_that_no_search_meets_are_checked_too() {
    let (mut points, queries) = (noise(40, 3, 0), noise(4, 3, 40));
    points[[39, 1]] = f64::NAN;
    let index = || host().index(&points).used_once(true).checked_by_its_search();
    let (whole, batch) = (index().build().unwrap(), index().offsets(&[0, 30, 40]).build().unwrap());
    let errors = [
        batch.query(&queries).offsets(&[0, 4, 4]).nearest(1).map(drop),
        whole.search(queries.slice(s![..0, ..]), 1).map(drop),
        whole
            .query(&queries)
            .filter(&Vec::from_iter((0..40).map(|row| row < 2)))
            .nearest(1)
            .map(drop),
        whole.search(&queries, 0).map(drop),
        whole.query(&queries).count(1.0).map(drop),
        whole.prepare(1, 1),
    ];
    for error in errors.map(|outcome| outcome.unwrap_err().to_string()) {
        assert!(error.starts_with("row 39, column 1 of the points is NaN"), "{error}");
    }
}

#[test]
fn tiny_clouds_are_checked_as_they_are_measured() {
    let mut clouds =
        noise(60, 5, 0).mapv(|value| value as f32).into_shape_with_order((20, 3, 5)).unwrap();
    for (metric, fault) in
        [(Metric::Cosine, 0.0), (Metric::Dot, f32::INFINITY), (Metric::Chebyshev, f32::NAN)]
    {
        clouds.slice_mut(s![19, 1, ..]).fill(fault);
        let index = || host().index(&clouds).metric(metric);
        let found = index().used_once(true).checked_by_its_search().build().unwrap().graph(2);
        assert_eq!(found.unwrap_err().to_string(), index().build().unwrap_err().to_string());
    }
}

/// So many queries go down a tree in parties. On a lattice they meet ties, and heaps of equal points.
#[test]
fn parties_find_the_nearest_point_within_any_radius() {
    let (points, queries) = (noise(3000, 3, 0), noise(1100, 3, 3000));
    for steps in [1e9, 8.0, 0.7] {
        let [points, queries] =
            [&points, &queries].map(|rows| rows.mapv(|value| (value * steps).round() / steps));
        for (metric, radius) in [
            (Metric::Euclidean, f64::INFINITY),
            (Metric::Manhattan, 0.125),
            (Metric::SqEuclidean, 0.004),
        ] {
            let search = |strategy| {
                let index =
                    host().index(&points).metric(metric).strategy(strategy).build().unwrap();
                index.query(&queries).max_distance(radius).nearest(1).unwrap().into_arrays()
            };
            assert_eq!(search(Strategy::Pruned), search(Strategy::Exact), "{metric}, {steps}");
        }
    }
}
