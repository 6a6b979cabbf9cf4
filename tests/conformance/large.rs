//! Counts and offsets past 32 bits. These have no small size, so a simulator must skip them by name.

use clknn::ndarray::Axis;
use clknn::{DeviceKind, Metric, Strategy};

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
