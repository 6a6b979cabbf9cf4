//! Points, queries and results that outgrow the memory limit stream through it.

use std::sync::Arc;

use clknn::{Engine, ErrorKind, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Answer, Case, MIB, assert_error, opencl_targets, sized, under_limit};

#[test]
fn points_stream_through_the_least_limit() {
    let (points, queries) = normal::<f32>(1, 40_001, sized(70, 2), 8);
    assert!(points.len() as u64 * 4 > MIB);
    under_limit(MIB, |target| {
        Case::new(&points, &queries).ks([1, 20]).check_on([target]);
    });
}

#[test]
fn streaming_keeps_to_the_fast_route() {
    let (points, queries) = normal::<u8>(2, 140_001, sized(100, 2), 64);
    assert!(points.len() as u64 > 8 * MIB);
    under_limit(8 * MIB, |target| {
        // Reports count a query once for each shard, so this allows no more than a few in all.
        Case::new(&points, &queries).k(10).avoiding_exact().check_on([target]);
    });
}

#[test]
fn ties_across_shards_go_by_the_lower_index() {
    let mut random = Random::new(3);
    let (points, queries) = (random.lattice(100_000, 3, 5), random.lattice(sized(30, 2), 3, 5));
    under_limit(MIB, |target| {
        Case::new(&points, &queries).ks([1, 1000]).check_on([target]);
    });
}

#[test]
fn k_may_pass_the_size_of_a_shard() {
    let (points, queries) = normal::<f32>(4, 5000, 3, 128);
    under_limit(MIB, |target| {
        Case::new(&points, &queries).k(points.nrows()).check_on([target]);
    });
}

#[test]
fn queries_and_results_stream_too() {
    let (points, queries) = normal::<f32>(5, 300, 9001, 8);
    assert!(queries.nrows() as u64 * 20 * 12 > 2 * MIB);
    under_limit(2 * MIB, |target| {
        Case::new(&points, &queries).k(20).check_on([target]);

        let index = target.engine.index(&points).build().unwrap();
        let kept = index.query(&queries).nearest_on_device(20).unwrap();
        Answer::brute_force(points.view(), queries.view(), 20, Metric::Euclidean)
            .assert_is(&kept.download().unwrap(), &target.engine);
    });
}

#[test]
fn a_shared_source_is_kept_rather_than_copied() {
    let (points, queries) = normal::<f32>(6, 40_000, 5, 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 3, Metric::Euclidean);
    let points = Arc::new(points);
    under_limit(MIB, |target| {
        let index = target.engine.index_shared(points.clone()).build().unwrap();
        assert!(Arc::strong_count(&points) > 1);
        answer.assert_is(&index.search(&queries, 3).unwrap(), &target.engine);
        drop(index);
        assert_eq!(Arc::strong_count(&points), 1);
    });
}

#[test]
fn indexes_share_the_limit_and_give_their_part_back() {
    let (points, queries) = normal::<f32>(7, 2000, 5, 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 3, Metric::Euclidean);
    under_limit(MIB, |target| {
        let build = || target.engine.index(&points).build();
        let fill = || {
            let indexes: Vec<_> = (0..100).map_while(|_| build().ok()).collect();
            assert_error(build(), ErrorKind::OutOfMemory, &["limit"]);
            indexes
        };
        let indexes = fill();
        for index in &indexes {
            answer.assert_is(&index.search(&queries, 3).unwrap(), &target.engine);
        }
        let fitting = indexes.len();
        assert!(fitting >= 2, "{fitting}");
        drop(indexes);
        assert_eq!(fill().len(), fitting);
    });
}

#[test]
fn a_limit_that_cannot_work_is_an_error() {
    let (wide, _) = normal::<f32>(8, 2, 0, 300_000);
    for target in opencl_targets() {
        let open = |limit| Engine::builder(target.device().selector()).memory_limit(limit).build();
        assert_error(open(1000), ErrorKind::InvalidInput, &["1000", "1 MiB"]);
        assert_error(open(MIB).unwrap().index(&wide).build(), ErrorKind::OutOfMemory, &["limit"]);
    }
}
