//! Counts and offsets past 32 bits. These have no small size, so a simulator must skip them by name.

use std::sync::Arc;

use clknn::ndarray::{Array2, Axis};
use clknn::{DeviceKind, Engine, Metric, Strategy};

use crate::support::data::normal;
use crate::support::{Answer, opencl_targets};

#[test]
fn more_pairs_than_32_bits_count() {
    // The queries repeat, with a period that no tile shares, so that the oracle has few to answer.
    let (size, period, k) = (70_000, 251, 2);
    let (points, distinct) = normal::<f32>(1, size, period, 1);
    let repeats: Vec<usize> = (0..size).map(|row| row % period).collect();
    let queries = distinct.select(Axis(0), &repeats);
    let answer = Answer::brute_force(points.view(), distinct.view(), k, Metric::Euclidean);
    let answer = answer.select(&repeats);
    for target in opencl_targets() {
        // A processor takes most of a minute over the slow strategies.
        let is_cpu = target.device().kind() == DeviceKind::Cpu;
        for &strategy in if is_cpu { &[Strategy::Auto] } else { &target.strategies[..] } {
            let index = target.engine.index(&points).strategy(strategy).build().unwrap();
            let found = index.search(&queries, k).unwrap();
            answer.assert_is(&found, (strategy, &target.engine));
            assert!(found.report().scratch_bytes() <= 1 << 30, "{:?}", found.report());
        }
    }
}

#[test]
#[ignore = "needs 16 GiB of memory"]
fn the_answer_is_the_last_row_past_4_gib() {
    let d = 1024;
    let n = (1 << 32) / d + 1001;
    // Few pages are ever written, so the points themselves take little of the host's memory.
    let mut points = Array2::<u8>::zeros((n, d));
    let planted = [0, n / 2, n - 1002, n - 1001, n - 1];
    let (rows, _) = normal::<u8>(2, planted.len(), 0, d);
    planted.iter().zip(rows.rows()).for_each(|(&at, row)| points.row_mut(at).assign(&row));
    let points = Arc::new(points);

    // Each planted row lies nearer to every other than to the rows of zeros.
    let among_planted = Answer::brute_force(rows.view(), rows.view(), 3, Metric::Euclidean);
    let answer = among_planted.map_indices(|row| planted[row]);
    assert_eq!(answer.row(4)[0], (n - 1, 0.0));

    for target in opencl_targets() {
        for limit in [1 << 30, u64::MAX] {
            let builder = Engine::builder(target.device().selector()).memory_limit(limit);
            let engine = builder.build().unwrap();
            let found = engine.index_shared(points.clone()).build().unwrap().search(&rows, 3);
            answer.assert_is(&found.unwrap(), (&engine, limit));
            assert!(engine.peak_memory() <= limit, "{target}: {}", engine.peak_memory());
        }
    }
}
