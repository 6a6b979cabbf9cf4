//! The host's bounds with each set of instructions, and its way around a lack of memory.

use std::sync::Arc;

use ndarray::{Array2, s};

use super::bounds::{HOSTILE, bit_rows};
use super::problem::{K, Problem};
use crate::Engine;
use crate::host::{HostShard, audit};
use crate::index::HostReplica;
use crate::model::{
    Clouds, Metric, Points, Report, Result, Results, Search, Space, Strategy, Watcher,
};
use crate::search::search_on_host;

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

/// `fused` reads each type in its own way, and rows with gaps through a copy.
#[test]
fn bounds_hold_for_each_type_and_layout() {
    let value = |(row, column)| 100.0 + 27.0 * HOSTILE[0].1(row, column);
    let rows = Array2::from_shape_fn((ROWS + QUERIES, 37), value);
    let (singles, halves) = (rows.mapv(|value| value as f32), rows.mapv(half::f16::from_f64));
    let (bytes, signed) = (rows.mapv(|value| value as u8), rows.mapv(|value| (99.0 - value) as i8));
    let with_gaps = singles.slice(ndarray::s![.., ..;2]);
    let all =
        [(&singles).into(), (&halves).into(), (&bytes).into(), (&signed).into(), with_gaps.into()];
    for (rows, metric) in
        all.into_iter().zip([Metric::Euclidean, Metric::Cosine, Metric::Dot].iter().cycle())
    {
        audit_rows(*metric, rows, "types");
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

/// A search that prepares, so that it builds what would be fastest.
fn search(replica: &HostReplica, queries: &Array2<f32>) -> Result<(Results, Strategy)> {
    let (n, m) = (replica.source.points().rows(), queries.nrows());
    let (clouds, progress) = ([n, m].map(Clouds::single), Watcher::new(m, n, None));
    let search =
        Search { prepares: true, ..Search::plain(Space::euclidean(16), K, &clouds, &progress) };
    let (mut results, mut report) = (Results::new(m, K)?, Report::for_times());
    search_on_host(replica, queries.into(), search, results.rows(), &mut report)?;
    Ok((results, report.strategy()))
}

fn on_host(points: &Array2<f32>, has_room: fn(usize) -> bool) -> HostReplica {
    let rows = points.nrows();
    let shard = HostShard::new(Space::euclidean(16), &Clouds::single(rows), 0..rows, has_room);
    HostReplica { source: Arc::new(points.clone()), shard }
}

#[test]
fn with_no_room_to_keep_a_packed_copy_it_packs_a_shard_at_a_time() {
    let problem = Problem::new(600_000, 100);
    let (results, _) = search(&on_host(&problem.points, |_| false), &problem.queries).unwrap();
    assert_eq!(results.indices, problem.expected.indices());
    assert_eq!(results.distances, problem.expected.distances());
}

/// What was packed are other points than those that are measured, so its bounds are wrong.
#[test]
fn a_wrong_bound_retires_its_strategy() {
    let problem = Problem::new(10_000, 60);
    let (packed, new) = (&problem.points * 1.5, || on_host(&problem.points, |_| true));
    for strategy in [Strategy::Int8, Strategy::Vector, Strategy::Direct] {
        let shard = new().shard.force(strategy, (&packed).into()).unwrap();
        let error = search(&HostReplica { shard, ..new() }, &problem.queries).unwrap_err();
        assert!(error.to_string().contains("lower bound"), "{strategy}: {error}");
    }

    let other = on_host(&packed, |_| true);
    let first = search(&other, &problem.queries).unwrap().1;
    assert!(![Strategy::Exact, Strategy::Fused, Strategy::Pruned].contains(&first));
    let (results, strategy) =
        search(&HostReplica { shard: other.shard, ..new() }, &problem.queries).unwrap();
    assert_ne!(strategy, first);
    assert_eq!(results.indices, problem.expected.indices());
}

#[test]
fn points_with_a_wrong_label_leave_no_more_pairs_to_measure() {
    let noise = HOSTILE[0].1;
    let rows = Array2::from_shape_fn((8000, 6), |(row, column)| noise(row, column));
    // These differ only in the sign bit, and in bits that a float would round away.
    let labels = rows
        .column(0)
        .mapv(|value| [0x8100_0000_u32, 0x0100_0000, 0x0100_0001][(1.5 * (value + 1.0)) as usize]);
    let engine = Engine::new("host".parse().unwrap()).unwrap();
    let search = |strategy, count| {
        let index = engine.index(&rows).strategy(strategy).build().unwrap();
        let query = index.query(rows.slice(s![..count, ..]));
        query.other_labels(&labels, labels.slice(s![..count])).nearest(20).unwrap()
    };
    // A single query has its hits looked up, and many have the labels compared in the scan.
    for (strategy, count) in [(Strategy::Vector, 1), (Strategy::Vector, 60), (Strategy::Fused, 60)]
    {
        let found = search(strategy, count);
        assert_eq!(found.indices(), search(Strategy::Exact, count).indices());
        assert!(found.report().rescored() <= 22 * count as u64, "{:?}", found.report());
    }
}
