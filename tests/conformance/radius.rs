//! All points within a distance, and the nearest within it.

use std::ops::ControlFlow;

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Metric, NO_MATCH};

use crate::support::data::{Random, normal, offsets};
use crate::support::{Answer, Case, MIB, assert_error, sized, targets, under_limit};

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
    for radius in sized(vec![0.0, 2_f64.sqrt()], vec![1.0]) {
        Case::graph(&points).k(10).within(radius).check();
    }
}

#[test]
fn every_metric_has_every_consumer() {
    let mut random = Random::new(11);
    let points = random.lattice(sized(400, 40), sized(24, 5), 3) + 1.0;
    for metric in
        [Metric::SqEuclidean, Metric::Cosine, Metric::Dot, Metric::Manhattan, Metric::Chebyshev]
    {
        let radius = Answer::brute_force(points.view(), points.view(), 4, metric).row(0)[3].1;
        Case::graph(&points).metric(metric).within(radius).check();
    }
    let bits = Array2::from_shape_simple_fn((sized(400, 40), 4), || random.bits() as u8);
    for (metric, radius) in [(Metric::Hamming, 9.0), (Metric::Jaccard, 0.4)] {
        Case::graph(&bits).metric(metric).within(radius).check();
    }
}

/// Whole boxes are then within the radius, and their points within the radius of each other.
#[test]
fn heaps_of_points_are_taken_whole() {
    let (mut random, n) = (Random::new(12), sized(1500, 90));
    let noise = random.rows::<f64>(n, 3);
    let heaps = Array2::from_shape_fn((n, 3), |(row, column)| match row % 10 {
        0 => 3.0 * noise[[row, column]],
        1..4 => 0.5,
        heap => (heap % 3) as f64 + 0.01 * noise[[row, column]],
    });
    let mask = random.mask(n, 0.7);
    for radius in sized(vec![0.0, 0.2, 1.75], vec![0.2]) {
        Case::graph(&heaps).pruned().within(radius).check();
        Case::graph(&heaps).pruned().include_self(true).within(radius).check();
    }
    Case::graph(&heaps).pruned().filter(&mask).within(0.2).check();
}

#[test]
fn a_border_point_joins_its_nearest_core_and_the_lower_one_in_a_tie() {
    let line = [9.0, 3.0, 3.5, 4.0, 2.0, 0.0, 0.5, 1.0, 4.0, 0.0, f64::NAN];
    let points = Array2::from_shape_fn((line.len(), 1), |(row, _)| line[row]);
    for target in targets() {
        let index = target.engine.index(&points).skip_invalid(true).build().unwrap();
        let labels = |min_points| index.query_self().clusters(1.0, min_points).unwrap().into_vec();
        assert_eq!(labels(1), [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, NO_MATCH]);
        assert_eq!(labels(4), [NO_MATCH, 1, 1, 1, 1, 5, 5, 5, 1, 5, NO_MATCH]);
        assert_eq!(labels(usize::MAX), [NO_MATCH; 11]);
    }
}

#[test]
fn what_is_wrong_with_bins_or_clusters_is_named() {
    let points = array![[0_f32], [1.0]];
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        for (radii, words) in
            [(&[][..], "no radii"), (&[2.0, 1.0], "descend"), (&[f64::NAN], "NaN")]
        {
            assert_error(index.query_self().pair_counts(radii), ErrorKind::InvalidInput, &[words]);
        }
        for (found, words) in [
            (index.query_self().clusters(1.0, 0), "min_points is 0"),
            (index.query_self().rows(0..1).clusters(1.0, 1), "all the points"),
            (index.query(&points).clusters(1.0, 1), "query_self"),
        ] {
            assert_error(found, ErrorKind::InvalidInput, &[words]);
        }
    }
}

#[test]
fn there_may_be_any_number_of_bins() {
    let points = Array2::from_shape_fn((sized(300, 20), 1), |(row, _)| row as f32);
    let (n, radii) = (points.nrows(), Vec::from_iter((0..300).map(f64::from)));
    let within = |gap: usize| n + (1..=gap).map(|own| 2 * n.saturating_sub(own)).sum::<usize>();
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let found = index.query(&points).pair_counts(&radii).unwrap();
        assert_eq!(found.counts(), Vec::from_iter((0..300).map(within)));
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
fn a_result_of_terabytes_is_refused_early() {
    let points = Random::new(6).rows::<f32>(1_000_000, 3);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let give_up = |done: f64| {
            if done < 0.002 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let refused = index.query_self().on_progress(give_up).within(100.0);
        assert_error(refused, ErrorKind::OutOfMemory, &["at least", "smaller radius"]);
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
fn every_consumer_goes_with_other_options() {
    let n = sized(700, 40);
    let mut random = Random::new(7);
    let (lattice, mask, labels) =
        (random.lattice(n, 3, 6), random.mask(n, 0.5), random.labels(n, 3));
    let case = || Case::graph(&lattice).within(2_f64.sqrt());
    case().check();
    case().pruned().include_self(true).rows(5..n - 3).check();
    case().pruned().filter(&mask).labels(&labels, &labels, false).check();
    case().pruned().batch(4).check();
    case().filter(&mask).check();
    case().labels(&labels, &labels, true).check();
    let starts = offsets(&[n / 2, 0, 5, 1, n / 2 - 6]);
    case().offsets(&starts, &starts).check();
    let places = random.places(n);
    for radius in [0.0, 2e6, 2.1e7] {
        Case::graph(&places).metric(Metric::Haversine).pruned().within(radius).check();
    }
}

#[test]
fn each_query_may_have_its_own_radius() {
    let (n, m) = sized((3000, 300), (100, 5));
    let (mut random, (points, queries)) = (Random::new(8), normal::<f32>(9, n, m, 3));
    let mut radii = Vec::from_iter((0..m).map(|_| random.uniform()));
    (radii[0], radii[1]) = (0.0, f64::INFINITY);
    let case = || Case::new(&points, &queries).max_distances(&radii).k(4);
    assert_eq!(case().within(f64::INFINITY).check().counts()[..2], [0, n]);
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
fn counts_and_clusters_need_no_room_for_the_matches() {
    let points = Random::new(10).rows::<f32>(400, 3);
    under_limit(MIB, |target| {
        let index = target.engine.index(&points).build().unwrap();
        assert_eq!(index.query_self().count(100.0).unwrap().counts(), [399; 400]);
        assert_eq!(index.query_self().clusters(100.0, 400).unwrap().labels(), [0; 400]);
        assert_error(index.query_self().pairs(100.0), ErrorKind::OutOfMemory, &["79800 matches"]);
    });
}
