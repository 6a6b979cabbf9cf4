//! Queries that search only their own rows.

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Metric, NO_MATCH};

use crate::hooks::penalty;
use crate::support::data::{Random, normal, offsets};
use crate::support::{Case, MIB, assert_error, sized, targets, under_limit};

/// Rows below `end`, with gaps, and with repeats unless they are few.
fn table(random: &mut Random, shape: (usize, usize), end: usize) -> Array2<usize> {
    Array2::from_shape_simple_fn(shape, || {
        if random.below(8) == 0 { NO_MATCH } else { random.below(end) }
    })
}

#[test]
fn each_query_ranks_its_own_rows_once() {
    let (mut random, (n, m)) = (Random::new(1), sized((900, 70), (60, 3)));
    let (points, queries) = (random.lattice(n, 8, 3), random.lattice(m, 8, 3));
    for width in [0, 1, 37, sized(3000, 600)] {
        let own = table(&mut random, (m, width), n);
        let case =
            || Case::new(&points, &queries).candidates(own.view()).by_route("listed").label(width);
        case().searches([(m, 1), (m, 50), (1, 10)]).check();
        case().uploaded().max_distance(2.0).k(5).check();
    }
}

#[test]
fn the_other_options_apply_too() {
    let (mut random, (n, m)) = (Random::new(2), sized((300, 30), (30, 6)));
    let (mut points, queries) = normal::<f32>(3, n, m, 8);
    let (own, in_cloud) = (table(&mut random, (n, 40), n), table(&mut random, (n, 40), n / 3));
    let (mask, labels) = (random.mask(n, 0.7), random.labels(n, 3));
    let (points_at, queries_at) = (offsets(&[n / 3, 0, n - n / 3]), offsets(&[2, 1, m - 3]));
    let (hook, model) = penalty(5);
    let case = || Case::new(&points, &queries).candidates(own.view()).k(6);
    // A forced strategy leaves them to `exact`.
    case().only(clknn::Strategy::Direct).filter(&mask).labels(&labels, &labels, false).check();
    case().unforced().labels(&labels, &labels, true).rows(2..m).check();
    case().unforced().offsets(&points_at, &queries_at).check();
    case().unforced().candidates(in_cloud.view()).batch(3).check();
    case().unforced().metric(Metric::Cosine).check();
    case().unforced().post_hook(&hook, &model).check();
    Case::graph(&points).candidates(own.view()).unforced().k(6).check();

    points.mapv_inplace(|value| value.rem_euclid(1.0));
    points[[4, 0]] = f32::NAN;
    Case::graph(&points)
        .candidates(own.view())
        .skip_invalid()
        .periodic(&[1.0; 8])
        .unforced()
        .k(6)
        .check();
}

#[test]
fn they_reach_across_streaming_shards_and_chunks() {
    let (points, queries) = normal::<f32>(4, 40_001, sized(300, 2), 8);
    let own = table(&mut Random::new(5), (queries.nrows(), 500), points.nrows());
    under_limit(MIB, |target| {
        let index = target.engine.index(&points).build().unwrap();
        let found = index.query(&queries).candidates(&own).nearest(3).unwrap();
        let host =
            clknn::Engine::new("host".parse().unwrap()).unwrap().index(&points).build().unwrap();
        let expected = host.query(&queries).candidates(&own).nearest(3).unwrap();
        assert_eq!(
            (found.indices(), found.distances()),
            (expected.indices(), expected.distances())
        );
        assert!(expected.report().rescored() <= own.len() as u64);
    });
}

#[test]
fn bad_candidates_are_named() {
    let rows = array![[0_f32], [1.0], [2.0], [3.0]];
    for target in targets() {
        let [index, batch] = [target.engine.index(&rows), target.engine.index(&rows).batch(2)]
            .map(|own| own.build().unwrap());
        let fails = |result: clknn::Result<()>, words: &[&str]| {
            assert_error(result, ErrorKind::InvalidInput, words)
        };
        let (own, too_few) = (array![[0, 1], [NO_MATCH, 1], [3, 4], [0, 9]], array![[0]]);
        fails(
            index.query(&rows).candidates(&own).nearest(1).map(drop),
            &["query 2", "candidate 4", "0 to 3"],
        );
        fails(
            batch.query_self().candidates(&own).nearest(1).map(drop),
            &["query 2", "candidate 3", "0 to 1"],
        );
        fails(
            index.query(&rows).candidates(&too_few).nearest(1).map(drop),
            &["1 rows of candidates for 4"],
        );
        fails(
            index.query(&rows).candidates(&own).count(1.0).map(drop),
            &["k nearest", "max_distance"],
        );
    }
}
