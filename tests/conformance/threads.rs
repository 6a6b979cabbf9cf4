//! One engine under many threads. A simulator that runs one kernel at a time must skip these.

use std::ops::ControlFlow;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use clknn::ndarray::{Array2, Axis, s};
use clknn::{Engine, Index, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Answer, opencl_targets, sized, targets};

const THREADS: usize = 16;
const MOST_K: usize = 150;

/// Only a search that is stuck takes this long.
const PATIENCE: Duration = Duration::from_secs(30);

fn on_all_threads(work: impl Fn(&mut Random) + Sync) {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        for seed in 0..THREADS as u64 {
            scope.spawn(move || {
                start.wait();
                work(&mut Random::new(seed));
            });
        }
    });
}

fn search_in_varied_shapes(index: &Index, queries: &Array2<f32>, answer: &Answer, calls: usize) {
    on_all_threads(|random| {
        for _ in 0..calls {
            let (m, k) = (random.size(queries.nrows()), random.size(MOST_K));
            let first = random.below(queries.nrows() - m + 1);
            let found = index.search(queries.slice(s![first..first + m, ..]), k).unwrap();
            let rows: Vec<usize> = (first..first + m).collect();
            answer.select(&rows).prefix(m, k).assert_is(&found, (index, m, k));
        }
    });
}

fn problem(n: usize) -> (Array2<f32>, Array2<f32>, Answer) {
    let (mut points, mut queries) = normal::<f32>(1, n, sized(256, 64), 8);
    // Threads then also race to find the copies, and to pack for a slower strategy.
    points.slice_mut(s![..;2, ..]).fill(0.5);
    queries.slice_mut(s![..;3, ..]).fill(0.5);
    let answer = Answer::brute_force(points.view(), queries.view(), MOST_K, Metric::Euclidean);
    (points, queries, answer)
}

#[test]
fn sixteen_threads_search_one_index() {
    let (points, queries, answer) = problem(sized(8000, 600));
    for target in targets() {
        for &strategy in &target.strategies {
            let index = target.engine.index(&points).strategy(strategy).build().unwrap();
            search_in_varied_shapes(&index, &queries, &answer, sized(8, 2));
        }
    }
}

#[test]
fn sixteen_threads_stay_within_a_memory_limit() {
    let limit = 4 << 20;
    // The first stays on the device and the second streams.
    for (points, queries, answer) in [problem(8000), problem(sized(140_000, 60_000))] {
        for target in opencl_targets() {
            let builder = Engine::builder(target.device().selector()).memory_limit(limit);
            let engine = builder.build().unwrap();
            search_in_varied_shapes(&engine.index(&points).build().unwrap(), &queries, &answer, 2);
            assert!(engine.peak_memory() <= limit, "{target}: {}", engine.peak_memory());
        }
    }
}

#[test]
fn sixteen_threads_build_their_own_indexes_on_a_new_engine() {
    for target in opencl_targets() {
        let engine = Engine::new(target.device().selector()).unwrap();
        on_all_threads(|random| {
            let (n, d) = (5 + random.size(sized(3000, 200)), random.pick(&[3, 8, 32]));
            let (points, queries) = normal::<f32>(random.bits(), n, 10, d);
            let found = engine.index(&points).build().unwrap().search(&queries, 5).unwrap();
            Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean)
                .assert_is(&found, (&engine, n, d));
        });
    }
}

/// Halts a long search at its first report of progress, and has a small one finish meanwhile.
fn assert_overtakes(index: &Index, points: &Array2<f32>) {
    let query = points.slice(s![7..8, ..]);
    let many = points.select(Axis(0), &(0..sized(2000, 50)).collect::<Vec<_>>());
    let (sender, receiver) = mpsc::channel();
    let mut overtaken = None;
    thread::scope(|scope| {
        let overtaken = &mut overtaken;
        let halt = move |_| {
            let sender = sender.clone();
            if overtaken.is_none() {
                scope.spawn(move || sender.send(index.search(query, 1)).is_ok());
                *overtaken = Some(receiver.recv_timeout(PATIENCE));
            }
            ControlFlow::Continue(())
        };
        index.query(&many).on_progress(halt).nearest(10).unwrap();
    });
    let found = overtaken.expect("there was no progress").expect("the small search had to wait");
    assert_eq!(found.unwrap().indices()[[0, 0]], 7);
}

#[test]
fn a_small_search_overtakes_a_long_one() {
    let points = Random::new(2).rows(sized(20_000, 600), 8);
    for target in targets() {
        assert_overtakes(&target.engine.index(&points).build().unwrap(), &points);
    }
}
