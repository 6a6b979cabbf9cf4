//! What makes a tree slow or wrong: scans as they really are.

use clknn::ndarray::{Array2, aview1, s};
use clknn::{Engine, Strategy};

use crate::support::data::{Random, Sample, normal};
use crate::support::{Answer, Case, sized, targets};

const K: usize = 8;

fn sizes() -> (usize, usize) {
    sized((30_000, 100), (1000, 4))
}

/// Every strategy is right, and `pruned` also settles the queries with few pairs in f64.
#[track_caller]
fn check_pruning<T: Sample>(points: &Array2<T>, queries: &Array2<T>) -> Answer {
    let answer = Case::new(points, queries).k(K).check();
    for target in targets().iter().filter(|each| each.strategies.contains(&Strategy::Pruned)) {
        let index = target.engine.index(points).strategy(Strategy::Pruned).build().unwrap();
        let found = index.search(queries, K).unwrap();
        let (report, pairs) = (found.report(), points.nrows() * queries.nrows());
        // Without fp64, the host cannot prove an answer that ends in a far heap of duplicates.
        let most_unsettled = if target.device().has_fp64() { 0 } else { queries.nrows() / 4 };
        assert!(report.stepped_down() <= most_unsettled as u64, "{report:?}");
        assert!((report.rescored() as usize) < pairs / sized(10, 3), "{report:?}");
    }
    answer
}

#[test]
fn auto_prunes_a_large_cloud() {
    let (points, queries) = normal::<f32>(1, 50_000, 2000, 3);
    for target in targets() {
        let found = target.engine.index(&points).build().unwrap().search(&queries, K).unwrap();
        let prunes = target.strategies.contains(&Strategy::Pruned);
        assert_eq!(found.report().strategy() == Strategy::Pruned, prunes, "{target}");
    }
}

#[test]
fn far_outliers() {
    let (n, m) = sizes();
    let (mut points, queries) = normal::<f32>(2, n, m, 3);
    points.row_mut(5).fill(1e9);
    points.row_mut(n - 1).fill(-1e9);
    check_pruning(&points, &queries);
}

#[test]
fn queries_outside_the_cloud() {
    let (n, m) = sizes();
    let (points, queries) = normal::<f32>(3, n, m, 3);
    check_pruning(&points, &(queries * 30.0 + 100.0));
}

#[test]
fn f64_map_coordinates() {
    let (n, m) = sizes();
    let (points, queries) = normal::<f64>(4, n, m, 3);
    let on_map =
        |rows| rows * aview1(&[20.0, 20.0, 0.1]).to_owned() + aview1(&[6.4e5, 4.9e6, 130.0]);
    let (points, queries): (Array2<f64>, Array2<f64>) = (on_map(points), on_map(queries));
    check_pruning(&points, &queries);
}

#[test]
fn dense_near_the_scanner_and_flat() {
    let ((n, m), mut random) = (sizes(), Random::new(5));
    let mut points = random.rows::<f32>(n, 3);
    points.column_mut(2).fill(-1.5);
    for mut row in points.slice_mut(s![.., ..2]).rows_mut() {
        row *= (random.uniform().powi(4) * 100.0) as f32;
    }
    check_pruning(&points, &points.slice(s![..m, ..]).to_owned());
}

#[test]
fn nearly_all_points_equal() {
    let (n, m) = sizes();
    let mut points = Random::new(6).rows::<f32>(n, 3);
    points.slice_mut(s![m / 2.., ..]).fill(0.0);
    let answer = check_pruning(&points, &points.slice(s![..m, ..]).to_owned());
    assert_eq!(answer.indices(m - 1), Vec::from_iter(m / 2..m / 2 + K));
}

/// `pruned` is right about the points in themselves for each k, and leaves no query to another strategy.
#[track_caller]
fn check_stays_in_tree<T: Sample>(points: &Array2<T>, ks: &[usize]) {
    let host = Engine::new("host".parse().unwrap()).unwrap();
    let most = *ks.iter().max().unwrap();
    let exact = host.index(points).strategy(Strategy::Exact).build().unwrap();
    let expected = exact.search(points, most).unwrap();
    for target in targets().iter().filter(|each| each.strategies.contains(&Strategy::Pruned)) {
        let index = target.engine.index(points).strategy(Strategy::Pruned).build().unwrap();
        for &k in ks {
            let found = index.query_self().include_self(true).nearest(k).unwrap();
            assert_eq!(found.indices(), expected.indices().slice(s![.., ..k]), "{target}, {k}");
            assert_eq!(found.distances(), expected.distances().slice(s![.., ..k]), "{target}, {k}");
            assert_eq!(found.report().stepped_down(), 0, "{target}, {k}: {:?}", found.report());
        }
    }
}

#[test]
fn each_walk_at_the_ends_of_its_range_of_k() {
    let points = Random::new(7).rows::<f32>(sized(1500, 40), 3);
    check_stays_in_tree(
        &points,
        sized(&[1, 3, 4, 18, 19, 34, 35, 99, 100, 384, 385, 426, 427, 900], &[3, 36]),
    );
}

#[test]
fn lattices() {
    let side: usize = sized(24, 4);
    // The step is no power of two, so some ties are exact and others off by a rounding.
    for (step, origin) in [(1.0, 0.0), (0.1, 4.9e6)] {
        let value = |(row, axis): (usize, usize)| {
            origin + step * (row * 37 % side.pow(3) / side.pow(axis as u32) % side) as f64
        };
        let points = Array2::from_shape_fn((side.pow(3), 3), value);
        check_stays_in_tree(&points, sized(&[2, 12, 110], &[12]));
    }
}

#[test]
fn heaps_of_duplicates_larger_than_any_list() {
    let heaps = Random::new(8).rows::<f32>(3, 3);
    let points =
        Array2::from_shape_fn((sized(15_000, 330), 3), |(row, axis)| heaps[[row % 3, axis]]);
    check_stays_in_tree(&points, sized(&[5, 110], &[5]));
}

#[test]
fn points_that_f32_cannot_tell_apart() {
    let mut points = Random::new(9).rows::<f64>(sized(15_000, 60), 3);
    // Each has nine near copies, and many of those are framed alike.
    for row in 0..points.nrows() {
        let near = &points.row(row - row % 10) + &points.row(row) * 1e-9;
        points.row_mut(row).assign(&near);
    }
    check_stays_in_tree(&points, &[3, 15]);
}
