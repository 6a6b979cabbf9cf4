//! The bound of the cells, on the host and on a device, and when `auto` builds them. The conformance suite checks their answers.

use ndarray::{Array2, Axis, s};

use super::bounds::HOSTILE;
use super::problem::device;
use crate::host::audit_cells;
use crate::index::Centres;
use crate::model::{Frame, Metric, Points, Result, Space, Strategy};
use crate::strategy::{Audit, AuditRadius, Scan, named};
use crate::{Engine, Index};

const POINTS: usize = 400;

fn audit(metric: Metric, rows: &Array2<f64>, slack: bool) -> [usize; 2] {
    let (points, queries) = (rows.slice(s![..POINTS, ..]), rows.slice(s![POINTS - 30.., ..]));
    audit_cells(Space { metric, columns: rows.ncols() }, points.into(), queries.into(), slack)
}

fn rows_of(columns: usize, value: impl Fn(usize, usize) -> f64) -> Array2<f64> {
    Array2::from_shape_fn((POINTS + 30, columns), |(row, column)| value(row, column))
}

#[test]
fn the_bound_holds_for_each_pair_of_hostile_rows() {
    for metric in [Metric::Euclidean, Metric::Cosine] {
        for (name, value) in HOSTILE {
            for columns in [1, 3, 130] {
                let [positive, wrong] = audit(metric, &rows_of(columns, value), true);
                assert_eq!(wrong, 0, "{name}, with {metric} in {columns} columns");
                assert!(positive > 0 || name != "plain", "{metric} in {columns} columns");
            }
        }
    }
}

/// Each of a few queries has each point in turn at the very end of its radius, and must find it.
fn audit_on_device(engine: &Engine, metric: Metric, rows: &Array2<f64>, slack: f32) -> Result<()> {
    let (accelerator, points) =
        (engine.accelerators().next().unwrap(), rows.slice(s![..POINTS, ..]));
    let (space, points) = (Space { metric, columns: rows.ncols() }, Points::from(points));
    let asking = Vec::from_iter((0..4 * POINTS).map(|nth| POINTS - 2 + nth / POINTS));
    let (queries, partners) =
        (rows.select(Axis(0), &asking), Vec::from_iter((0..asking.len()).map(|nth| nth % POINTS)));
    let (scanner, packing) =
        named(accelerator.limits(), space, Strategy::Direct).unwrap().screen().unwrap();
    let scan = Scan { by_cells: true, ..Scan::plain(packing.bound) };
    let audit = Audit {
        scanner,
        scan,
        points,
        queries: (&queries).into(),
        frame: Frame::fit(points, space),
    };
    accelerator
        .run(|run| audit.check(run, AuditRadius::To { partners: &partners, slack }))
        .map(drop)
}

#[test]
fn a_device_visits_the_cell_of_each_point_in_reach_and_a_wrong_bound_is_caught() {
    let engine = Engine::open(vec![device()], None).unwrap();
    for metric in [Metric::Euclidean, Metric::Cosine] {
        for ((name, value), columns) in HOSTILE.into_iter().flat_map(|kind| [(kind, 2), (kind, 5)])
        {
            let audited = audit_on_device(
                &engine,
                metric,
                &rows_of(columns, value),
                Centres::slack_for(columns),
            );
            audited.unwrap_or_else(|error| {
                panic!("{name}, with {metric} in {columns} columns: {error}")
            });
        }
    }
    let is_right = |slack| audit_on_device(&engine, Metric::Euclidean, &on_a_line(), slack).is_ok();
    assert_eq!([Centres::slack_for(20), -1e-4].map(is_right), [true, false]);
}

/// There the bound is the very distance to each cell's first point.
fn on_a_line() -> Array2<f64> {
    rows_of(20, |row, column| (row * 37 % 431) as f64 * (1.0 + 0.1 * column as f64))
}

#[test]
fn a_bound_with_no_slack_for_rounding_is_caught() {
    assert_eq!(
        [true, false].map(|slack| audit(Metric::Euclidean, &on_a_line(), slack)[1] > 0),
        [false, true]
    );
}

/// Blobs whose centres lie so many times their own size apart.
fn blobs(apart: f64) -> (Array2<f64>, Index) {
    let noise = HOSTILE[0].1;
    let value = |(row, column)| apart * noise(row % 97, column) + noise(row + 97, column);
    let points = Array2::from_shape_fn((12_000, 40), value);
    let index = Engine::new("host".parse().unwrap()).unwrap().index(&points).build().unwrap();
    (points, index)
}

#[test]
fn only_points_with_structure_get_cells() {
    for (apart, route) in [(0.0, "whole"), (3.0, "cells")] {
        let (points, index) = blobs(apart);
        index.prepare(5000, 5).unwrap();
        let found = index.search(points.slice(s![..300, ..]), 5).unwrap();
        assert_eq!((found.report().route(), found.report().stepped_down()), (route, 0));
    }
}

#[test]
fn short_searches_earn_cells_in_time_and_their_answers_stay() {
    let (points, index) = blobs(3.0);
    let search = || index.search(points.slice(s![..100, ..]), 5).unwrap();
    let first = search();
    assert_eq!(first.report().route(), "whole");
    let later = (0..500).map(|_| search()).find(|found| found.report().route() == "cells").unwrap();
    assert_eq!((first.indices(), first.distances()), (later.indices(), later.distances()));
}

#[test]
fn far_clusters_earn_cells_that_settle_their_queries() {
    let (points, _) = blobs(1e4);
    for engine in [Engine::new("host".parse().unwrap()), Engine::open(vec![device()], None)] {
        let index = engine.unwrap().index(&points).build().unwrap();
        let search = || index.search(points.slice(s![..300, ..]), 5).unwrap();
        let first = search();
        let later = (0..50)
            .map(|_| search())
            .find(|found| found.report().route() == "cells" && found.report().stepped_down() == 0);
        let later = later.unwrap_or_else(|| panic!("{:?}", search().report()));
        assert_eq!((first.indices(), first.distances()), (later.indices(), later.distances()));
    }
}

#[test]
fn the_regions_of_the_host_tell_near_copies_apart_even_from_afar() {
    let (points, _) = blobs(1e6);
    let exact = index_on_host(&points, Strategy::Exact);
    for (strategy, away) in
        [(Strategy::Int8, 0.1), (Strategy::Vector, 0.1), (Strategy::Vector, 1e4)]
    {
        let queries = &points.slice(s![..200, ..]) + away;
        let index = index_on_host(&points, strategy);
        let found = index.query(&queries).route("cells").nearest(5).unwrap();
        assert_eq!(found.indices(), exact.search(&queries, 5).unwrap().indices());
        let report = found.report();
        assert!(
            report.stepped_down() == 0 && report.rescored() < 200 * 12,
            "{strategy}, {away}: {report:?}"
        );
    }
}

fn index_on_host(points: &Array2<f64>, strategy: Strategy) -> Index {
    Engine::new("host".parse().unwrap()).unwrap().index(points).strategy(strategy).build().unwrap()
}

#[test]
fn a_small_radius_in_wide_rows_takes_a_prefix_and_a_large_one_does_not() {
    let noise = HOSTILE[0].1;
    let value = |(row, column): (usize, usize)| {
        noise(row / 2, column) / (column + 8) as f64 + 1e-3 * noise(row, column + 300)
    };
    let points = Array2::from_shape_fn((12_000, 256), value);
    let engine = Engine::new("host".parse().unwrap()).unwrap();
    let index = engine.index(&points).build().unwrap();
    // A faster processor earns the look later.
    let mut searches = (0..10).map(|_| index.query_self().pairs(0.03).unwrap());
    let pairs = searches.find(|own| own.report().route() == "prefix").unwrap();
    assert_eq!(pairs.indices().nrows(), 6000);
    let counts = index.query(points.slice(s![..50, ..])).count(0.3).unwrap();
    assert_eq!(counts.report().route(), "whole");
}
