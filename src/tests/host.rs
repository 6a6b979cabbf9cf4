//! The host's bounds with each set of instructions, and its way around a lack of memory.

use ndarray::Array2;

use super::bounds::{HOSTILE, bit_rows};
use super::problem::{K, Problem};
use crate::host::{HostShard, Task, audit};
use crate::index::{HostReplica, Replica, Replicas, Rows};
use crate::model::{
    Clouds, Metric, PointSource, Points, Report, Results, Search, Space, Strategy, Watcher,
};
use crate::search::nearest;

const ROWS: usize = 300;
const QUERIES: usize = 21;

#[track_caller]
fn audit_rows(metric: Metric, rows: Points<'_>, name: &str) {
    // Half of the queries are among the points.
    let (points, queries) =
        (rows.slice_rows(0..ROWS), rows.slice_rows(ROWS - QUERIES / 2..ROWS + QUERIES / 2));
    let space = Space { metric, columns: rows.columns() };
    assert!(audit(space, points, queries, name) >= points.rows() * queries.rows());
}

#[test]
fn bounds_hold_for_each_pair_of_hostile_rows() {
    use Metric::{Chebyshev, Cosine, Dot, Euclidean, Manhattan};
    for metric in [Euclidean, Cosine, Dot, Manhattan, Chebyshev] {
        for (name, value) in HOSTILE {
            for columns in [3, 130] {
                let rows = Array2::from_shape_fn((ROWS + QUERIES, columns), |(r, c)| value(r, c));
                audit_rows(metric, (&rows).into(), name);
            }
        }
    }
}

/// Every value is at the limit, so sums that saturate or wrap would show.
#[test]
fn bounds_hold_for_the_largest_sums() {
    let sign =
        |(row, column): (usize, usize)| if row & 1 << (column % 3) == 0 { 0.7 } else { -0.7 };
    let rows = Array2::<f32>::from_shape_fn((ROWS + QUERIES, 1 << 14), sign);
    let (points, queries) =
        (Points::from(&rows).slice_rows(0..9), Points::from(&rows).slice_rows(0..8));
    for metric in [Metric::Euclidean, Metric::Dot] {
        assert!(audit(Space { metric, columns: 1 << 14 }, points, queries, "limits") >= 72);
    }
}

#[test]
fn bounds_hold_for_each_pair_of_bit_rows() {
    for metric in [Metric::Hamming, Metric::Jaccard] {
        for columns in [1, 13] {
            audit_rows(metric, (&bit_rows(ROWS + QUERIES, columns)).into(), "bits");
        }
    }
}

#[test]
fn with_no_room_to_keep_a_packed_copy_it_packs_a_shard_at_a_time() {
    let problem = Problem::new(600_000, 100);
    let (space, rows) = (Space::euclidean(16), problem.points.nrows());
    let (clouds, progress) =
        ([Clouds::single(rows), Clouds::single(100)], Watcher::new(100, rows, None));
    let shard = HostShard::new(space, &clouds[0], 0..rows, |_| false);
    let source: std::sync::Arc<dyn PointSource> = std::sync::Arc::new(problem.points.clone());
    let list = vec![Replica::Host(
        HostReplica { device: crate::device::host(), name: "host".to_owned(), source, shard }
            .into(),
    )];
    let replicas = Replicas::new(space, clouds[0].clone().into(), list);
    let queries = Rows::Host(crate::index::HostRows::Borrowed((&problem.queries).into()));
    // The second search finds the copy worth making.
    for _ in 0..2 {
        let found =
            nearest(&replicas, queries.clone(), Search::plain(space, K, &clouds, &progress))
                .unwrap();
        let results = found.held.into_host().unwrap();
        assert_eq!(results.indices, problem.expected.indices());
        assert_eq!(results.distances, problem.expected.distances());
    }
}

/// What was packed are other points than those that are measured, so its bounds are wrong.
#[test]
fn a_wrong_bound_retires_its_strategy() {
    let problem = Problem::new(3000, 200);
    let (space, packed) = (Space::euclidean(16), &problem.points * 1.5);
    let (clouds, progress) =
        ([Clouds::single(3000), Clouds::single(200)], Watcher::new(200, 3000, None));
    let search = |shard: &HostShard, points: &Array2<f32>| {
        let (mut results, mut report) = (Results::new(200, K)?, Report::for_times());
        let search = Search::plain(space, K, &clouds, &progress);
        let task =
            Task { points: points.into(), offset: 0, queries: (&problem.queries).into(), search };
        shard
            .search(task, &mut results.rows(), true, &mut report)
            .map(|()| (results, report.strategy()))
    };
    let new = || HostShard::new(space, &clouds[0], 0..3000, |_| true);
    for strategy in [Strategy::Int8, Strategy::Vector, Strategy::Direct, Strategy::Fused] {
        let error =
            search(&new().force(strategy, (&packed).into()).unwrap(), &problem.points).unwrap_err();
        assert!(error.to_string().contains("lower bound"), "{strategy}: {error}");
    }

    let shard = new();
    let first = [(); 2].map(|()| search(&shard, &packed).unwrap().1)[1];
    assert!(![Strategy::Exact, Strategy::Pruned].contains(&first));
    let (results, strategy) = search(&shard, &problem.points).unwrap();
    assert_ne!(strategy, first);
    assert_eq!(results.indices, problem.expected.indices());
}

/// The conformance suite checks such answers. This shows that they take the route that it means.
#[test]
fn far_clusters_and_far_queries_are_answered_from_their_cells() {
    let engine = crate::Engine::new("host".parse().unwrap()).unwrap();
    let [mut points, queries] = [(5000, 1), (5000 * crate::system::threads(), 2)]
        .map(|(rows, seed)| super::problem::scattered(rows, seed) / 1e7);
    let is_recentred = |points: &ndarray::Array2<f32>, queries: &ndarray::Array2<f32>| {
        let index = engine.index(points).build().unwrap();
        let found = index.search(queries, K).unwrap();
        assert!(
            found.report().stepped_down() < queries.nrows() as u64 / 10,
            "{:?}",
            found.report()
        );
        index.replicas.recentred.get().is_some_and(Option::is_some)
    };
    assert!(!is_recentred(&points, &queries));
    assert!(is_recentred(&points, &(&queries + 1e4)));
    points.slice_mut(ndarray::s![..;2, 0]).mapv_inplace(|value| value + 1e4);
    assert!(is_recentred(&points, &queries));
}
