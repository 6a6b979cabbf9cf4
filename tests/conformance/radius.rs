//! All points within a distance, and the nearest within it.

use std::ops::ControlFlow;

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Case, MIB, assert_error, sized, targets, under_limit};

#[test]
fn the_edge_is_included_and_the_radius_is_in_the_metrics_unit() {
    let (points, origin) = (array![[2_f32], [1.0], [0.0]], array![[0_f32]]);
    let within = |radius| Case::new(&points, &origin).ks([1, 3]).within(radius);
    assert_eq!(within(1.0).check().row(0), [(2, 0.0), (1, 1.0)]);
    assert_eq!(within(1_f64.next_down()).check().counts(), [1]);
    assert_eq!(within(1.5).check().counts(), [2]);
    assert_eq!(within(-0.0).check().counts(), [1]);
    assert_eq!(within(f64::INFINITY).check().counts(), [3]);
    assert_eq!(within(3.9).metric(Metric::SqEuclidean).check().counts(), [2]);
}

#[test]
fn each_strategy_settles_an_ordinary_radius_itself() {
    for (d, radius) in sized(vec![(8, 1.4), (64, 8.5)], vec![(8, 2.3)]) {
        let (points, queries) = normal::<f32>(1, sized(6000, 200), sized(300, 6), d);
        let counts = Case::new(&points, &queries).k(5).within(radius).ordinary().check().counts();
        assert!(counts.iter().any(|&count| count < 5), "{counts:?}");
        assert!(counts.iter().any(|&count| count > 5), "{counts:?}");
    }
}

#[test]
fn rows_of_every_length() {
    let (n, m) = sized((6000, 600), (500, 3));
    let mut random = Random::new(2);
    let points = random.rows::<f32>(n, 3);
    // From the middle of the cloud to far outside it, and back.
    let along = |row: usize| (row % sized(50, 3)) as f32 * sized(0.08, 1.5);
    let queries = Array2::from_shape_fn((m, 3), |(row, _)| along(row));
    let counts = Case::new(&points, &queries).within(sized(1.4, 2.0)).check().counts();
    for lengths in [0..1, 33..257, 257..n] {
        assert!(counts.iter().any(|count| lengths.contains(count)), "{lengths:?}: {counts:?}");
    }
}

#[test]
fn a_lattice_has_many_points_on_the_edge() {
    let points = Random::new(3).lattice(sized(1000, 40), 3, sized(8, 3));
    for radius in [0.0, 2_f64.sqrt()] {
        Case::graph(&points).k(10).within(radius).check();
    }
}

#[test]
fn a_radius_must_be_a_number_that_distances_can_reach() {
    let points = array![[0_f32], [1.0]];
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        for (radius, word) in [(-1.0, "-1"), (f64::NAN, "NaN")] {
            let words = ["radius", word];
            assert_error(index.query(&points).within(radius), ErrorKind::InvalidInput, &words);
            let found = index.query_self().max_distance(radius).nearest(1);
            assert_error(found, ErrorKind::InvalidInput, &words);
        }
        let none = Array2::<f32>::zeros((0, 1));
        assert_eq!(index.query(&none).within(1.0).unwrap().offsets(), [0]);
    }
}

#[test]
fn streaming_refuses_a_result_past_the_limit_and_gives_its_size() {
    let points = Random::new(4).rows::<f32>(300, 3);
    under_limit(MIB, |target| {
        let index = target.engine.index(&points).build().unwrap();
        let words = ["90000 matches", "1440000 bytes", "1048576"];
        assert_error(index.query(&points).within(100.0), ErrorKind::OutOfMemory, &words);
        let part = index.query(&points).rows(0..200).within(100.0).unwrap();
        assert_eq!(part.indices().len(), 200 * 300);
    });
}

#[test]
fn one_querys_matches_may_need_more_scratch_than_the_limit_leaves() {
    let mut random = Random::new(5);
    let points = Array2::from_shape_simple_fn((sized(100_000, 20_000), 3), || random.uniform());
    under_limit(sized(16, 1) * MIB, |target| {
        let case = Case::new(&points, clknn::ndarray::aview2(&[[0.5, 0.5, 0.5]]));
        assert!(case.within(0.4).check_on([target]).counts()[0] > points.nrows() / 4);
    });
}

#[test]
fn a_result_of_terabytes_is_refused_from_a_sample() {
    let points = Random::new(6).rows::<f32>(1_000_000, 3);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let give_up = |done: f64| {
            if done < 0.002 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let refused = index.query_self().on_progress(give_up).within(100.0);
        assert_error(refused, ErrorKind::OutOfMemory, &["by a sample", "smaller radius"]);
    }
}

#[test]
fn the_smaller_of_two_radii_applies() {
    let (points, origin) = (array![[2_f32], [1.0], [0.0]], array![[0_f32]]);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let within = |most, radius| index.query(&origin).max_distance(most).within(radius);
        assert_eq!(within(1.0, 5.0).unwrap().indices(), [2, 1]);
        assert_eq!(within(5.0, 1.0).unwrap().indices(), [2, 1]);
        assert_error(within(f64::NAN, 1.0), ErrorKind::InvalidInput, &["NaN"]);
    }
}

#[test]
fn counts_and_pairs_agree_with_the_matches() {
    let n = sized(700, 40);
    let mut random = Random::new(7);
    let (lattice, mask, labels) =
        (random.lattice(n, 3, 6), random.mask(n, 0.5), random.labels(n, 3));
    let case = || Case::graph(&lattice).within(2_f64.sqrt()).with_summaries();
    case().check();
    case().pruned().include_self(true).rows(5..n - 3).check();
    case().pruned().filter(&mask).labels(&labels, &labels, false).check();
    case().pruned().batch(4).check();
    let places = random.places(n);
    for radius in [0.0, 2e6, 2.1e7] {
        Case::graph(&places)
            .metric(Metric::Haversine)
            .pruned()
            .within(radius)
            .with_summaries()
            .check();
    }
}

#[test]
fn each_query_may_have_its_own_radius() {
    let (n, m) = sized((3000, 300), (100, 5));
    let (mut random, (points, queries)) = (Random::new(8), normal::<f32>(9, n, m, 3));
    let mut radii = Vec::from_iter((0..m).map(|_| random.uniform()));
    (radii[0], radii[1]) = (0.0, f64::INFINITY);
    let case = || Case::new(&points, &queries).max_distances(&radii).k(4);
    assert_eq!(case().within(f64::INFINITY).with_summaries().check().counts()[..2], [0, n]);
    case().pruned().rows(2..m).uploaded().within(0.5).check();

    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let query = || index.query(queries.slice(clknn::ndarray::s![..2, ..]));
        for (radii, words) in
            [(&[1.0][..], "1 radii for 2"), (&[1.0, -1.0], "query 1, the radius is -1")]
        {
            assert_error(
                query().max_distances(radii).count(9.0),
                ErrorKind::InvalidInput,
                &[words],
            );
        }
        assert_error(query().pairs(1.0), ErrorKind::InvalidInput, &["query_self"]);
    }
}

#[test]
fn counts_need_no_room_for_the_matches() {
    let points = Random::new(10).rows::<f32>(400, 3);
    under_limit(MIB, |target| {
        let index = target.engine.index(&points).build().unwrap();
        assert_eq!(index.query_self().count(100.0).unwrap().counts(), [399; 400]);
        assert_error(index.query_self().pairs(100.0), ErrorKind::OutOfMemory, &["79800 matches"]);
    });
}
