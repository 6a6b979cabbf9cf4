//! Progress and cancellation.

use std::ops::ControlFlow;

use clknn::{Engine, ErrorKind, Index, Metric};

use crate::support::data::normal;
use crate::support::{Answer, assert_error, opencl_targets, sized, targets};

/// Watches a whole search, cancels one at its first report, and returns the number of reports.
fn watch_and_cancel(
    index: &Index,
    queries: &clknn::ndarray::Array2<f32>,
    answer: &Answer,
) -> usize {
    let mut calls = 0;
    let cancel = |_| {
        calls += 1;
        ControlFlow::Break(())
    };
    assert_error(index.query(queries).on_progress(cancel).nearest(5), ErrorKind::Cancelled, &[]);
    assert_eq!(calls, 1, "{index:?} went on after it was cancelled");

    let mut shares = Vec::new();
    let record = |share| {
        shares.push(share);
        ControlFlow::Continue(())
    };
    answer.assert_is(&index.query(queries).on_progress(record).nearest(5).unwrap(), index);
    assert!(shares.is_sorted() && shares[0] >= 0.0, "{index:?}: {shares:?}");
    assert_eq!(shares.last(), Some(&1.0), "{index:?}");
    shares.len()
}

#[test]
fn progress_rises_to_one_and_a_cancelled_index_works_on() {
    let (points, queries) = normal::<f32>(1, sized(5000, 140), sized(200, 4), 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean);
    for target in targets() {
        for &strategy in &target.strategies {
            let index = target.engine.index(&points).strategy(strategy).build().unwrap();
            watch_and_cancel(&index, &queries, &answer);
        }
    }
}

#[test]
fn a_streaming_search_stops_between_shards() {
    let (points, queries) = normal::<f32>(2, 40_000, sized(50, 2), 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean);
    for target in opencl_targets() {
        let builder = Engine::builder(target.device().selector()).memory_limit(1 << 20);
        let index = builder.build().unwrap().index(&points).build().unwrap();
        assert!(watch_and_cancel(&index, &queries, &answer) > 2);
    }
}

#[test]
fn cancelling_stops_every_device() {
    let (points, queries) = normal::<f32>(3, sized(5000, 140), sized(1000, 20), 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean);
    for target in opencl_targets() {
        let selector = format!("{},host", target.device().selector());
        let index = Engine::new(selector.parse().unwrap()).unwrap().index(&points).build().unwrap();
        watch_and_cancel(&index, &queries, &answer);
    }
}

#[test]
fn a_search_from_the_callback_of_a_streaming_one_is_an_error_and_no_hang() {
    let (points, queries) = normal::<f32>(4, 40_000, 2, 8);
    for target in opencl_targets() {
        let builder = Engine::builder(target.device().selector()).memory_limit(1 << 20);
        let (index, mut inner) = (builder.build().unwrap().index(&points).build().unwrap(), None);
        let search_again = |_| {
            inner = Some(index.search(&queries, 1));
            ControlFlow::Break(())
        };
        let outer = index.query(&queries).on_progress(search_again).nearest(1);
        assert_error(outer, ErrorKind::Cancelled, &[]);
        assert_error(inner.unwrap(), ErrorKind::InvalidInput, &["progress callback"]);
    }
}
