//! The bound of the host's cells, and when `auto` builds them. The conformance suite checks their answers.

use ndarray::{Array2, s};

use super::bounds::HOSTILE;
use crate::host::audit_cells;
use crate::model::{Metric, Space};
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

/// On a line, the bound is the very distance to each cell's first point.
#[test]
fn a_bound_with_no_slack_for_rounding_is_caught() {
    let on_a_line =
        rows_of(20, |row, column| (row * 37 % 431) as f64 * (1.0 + 0.1 * column as f64));
    assert_eq!(
        [true, false].map(|slack| audit(Metric::Euclidean, &on_a_line, slack)[1] > 0),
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
