//! Boxes that wrap around.

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Metric};

use crate::support::data::{Random, offsets};
use crate::support::{Case, assert_error, sized, targets};

/// A column of length 0 gets values from -1 to 1.
fn in_box(random: &mut Random, rows: usize, lengths: &[f64]) -> Array2<f32> {
    Array2::from_shape_fn((rows, lengths.len()), |(_, column)| match lengths[column] {
        0.0 => 2.0 * random.uniform() as f32 - 1.0,
        length => ((random.uniform() * length) as f32).next_down().max(0.0),
    })
}

#[test]
fn a_difference_goes_the_shorter_way_round() {
    let (points, query) =
        (array![[1_f32, 0.0, 0.0], [9.5, 0.0, 0.0], [0.5, 9.0, 0.0]], array![[0.25_f32, 0.0, 0.0]]);
    let case = Case::new(&points, &query).periodic(&[10.0, 0.0, 0.0]).metric(Metric::Euclidean);
    assert_eq!(case.k(2).check().row(0), [(0, 0.75), (1, 0.75)]);
}

#[test]
fn each_strategy_finds_what_lies_beyond_a_wall() {
    let (mut random, lengths) = (Random::new(1), [1.1, 0.0, 2.3]);
    let points = in_box(&mut random, sized(3000, 140), &lengths);
    let queries = in_box(&mut random, sized(200, 6), &lengths);
    Case::new(&points, &queries).periodic(&lengths).ks([1, 10, 100]).within(0.3).check();
}

#[test]
fn a_box_goes_with_other_options() {
    let (mut random, lengths, n) = (Random::new(2), [1.0, 3.0, 0.7], sized(1200, 80));
    let points = in_box(&mut random, n, &lengths);
    let (mask, labels, starts) =
        (random.mask(n, 0.3), random.labels(n, 3), offsets(&[n / 2, 0, 5, n / 2 - 5]));
    let case = || Case::graph(&points).periodic(&lengths).pruned();
    case().k(8).check();
    // It is more than half the box, so some points are near both ways round.
    case().within(0.6).check();
    case().k(8).within(0.3).check();
    case().filter(&mask).rows(7..n).k(4).check();
    case().labels(&labels, &labels, true).k(4).check();
    case().offsets(&starts, &starts).k(6).check();
    for metric in [Metric::SqEuclidean, Metric::Manhattan, Metric::Chebyshev] {
        case().metric(metric).k(4).max_distance(0.2).check();
    }
}

/// A tenth is no binary fraction, so equal steps differ in their last bits across a wall.
#[test]
fn a_lattice_ties_across_the_walls() {
    let points = Random::new(3).lattice(sized(1500, 70), 3, 7).mapv(|step| 0.1 * f64::from(step));
    let case = || Case::graph(&points).periodic(&[0.7, 0.7, 0.7]);
    case().ks([1, 20]).check();
    for radius in [0.1, 0.7 - 0.6000000000000001] {
        case().within(radius).check();
    }
}

/// `x % L` gives L itself for an x just below zero.
#[test]
fn a_row_may_lie_on_the_far_wall() {
    let points =
        Random::new(5).lattice(sized(1500, 70), 3, 8).mapv(|step| f64::from(step) / 7.0 * 0.7);
    assert!(points.iter().any(|&value| value == 0.7));
    Case::graph(&points).periodic(&[0.7; 3]).pruned().ks([1, 20]).within(0.1).check();
}

#[test]
fn a_query_may_be_near_many_walls() {
    let (mut random, lengths) = (Random::new(4), [1.0; 64]);
    let [points, queries] = [sized(500, 30), 4].map(|rows| in_box(&mut random, rows, &lengths));
    Case::new(&points, &queries).periodic(&lengths).unforced().k(3).within(2.2).check();
}

#[test]
fn what_does_not_fit_the_box_is_named() {
    let points = array![[0.0_f32, -5.0], [2.0, 5.0]];
    for target in targets() {
        let build = |lengths: &[f64], metric| {
            target.engine.index(&points).periodic(lengths).metric(metric).build()
        };
        for (lengths, metric, words) in [
            (
                &[1.5, 0.0][..],
                Metric::Euclidean,
                "row 1 of the points is outside the box: column 0 is 2",
            ),
            (
                &[3.0, 9.0],
                Metric::Euclidean,
                "row 0 of the points is outside the box: column 1 is -5",
            ),
            (&[3.0], Metric::Euclidean, "1 lengths, and the points have 2"),
            (&[3.0, -1.0], Metric::Euclidean, "length -1 in column 1"),
            (&[f64::NAN, 0.0], Metric::Euclidean, "length NaN in column 0"),
            (&[3.0, 0.0], Metric::Dot, "dot"),
        ] {
            assert_error(build(lengths, metric), ErrorKind::InvalidInput, &[words]);
        }
        let found = build(&[3.0, 0.0], Metric::Euclidean).unwrap().search(&array![[3.5, 0.0]], 1);
        assert_error(found, ErrorKind::InvalidInput, &["row 0 of the queries is outside"]);
    }
}
