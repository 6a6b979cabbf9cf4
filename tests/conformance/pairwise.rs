//! The tiles of `pairwise`, which the planner shapes to each search, and its buckets.

use clknn::ndarray::Array2;
use clknn::{Metric, Strategy};

use crate::support::data::{Random, Sample, normal, offsets};
use crate::support::{Case, MIB, Target, opencl_targets, sized, under_limit};

/// A device that lacks it, as one without fp64 does, takes the same cases by the other route that
/// measures every pair. `CLKNN_TEST_REQUIRE` makes sure that some run has it.
fn strategy_of(target: &Target) -> Strategy {
    let has_it = target.strategies.contains(&Strategy::Pairwise);
    if has_it { Strategy::Pairwise } else { Strategy::Exact }
}

#[track_caller]
fn check<'a, T: Sample>(case: impl Fn() -> Case<'a, T, T>) {
    for target in opencl_targets() {
        case().only(strategy_of(target)).check_on([target]);
    }
}

#[test]
fn tiles_of_any_shape() {
    let mut random = Random::new(1);
    for seed in 0..sized(60, 4) {
        let [n, m, d] = sized([700, 700, 300], [40, 20, 40]).map(|most| random.size(most));
        let (points, queries) = normal::<f32>(seed, n, m, d);
        let ks = [1, random.size(n), n];
        check(|| Case::new(&points, &queries).ks(ks).label(seed));
    }
}

/// Some cards sum these with a matrix instruction, in tiles of three sizes.
#[test]
fn products_in_tiles_of_any_shape() {
    let full = vec![[5, 3, 1], [17, 33, 300], [300, 290, 131], [1100, 900, 67], [3, 9001, 40]];
    for [n, m, d] in sized(full, vec![[5, 3, 1], [70, 35, 37]]) {
        let (points, queries) = normal::<f32>(5, n, m, d);
        let (doubles, starts) = (normal::<f64>(6, n, m, d), offsets(&[n / 3, 0, n - n / 3]));
        check(|| Case::new(&points, &queries).metric(Metric::Cosine).ks([1, n]));
        check(|| Case::new(&doubles.0, &doubles.1).metric(Metric::Dot).ks([1, n]));
        check(|| Case::graph(&points).offsets(&starts, &starts).metric(Metric::Cosine).k(1).pad());
    }
}

#[test]
fn a_graph_measures_each_pair_once_within_a_launch_and_twice_across_launches() {
    let starts = offsets(&sized([401, 0, 1, 130, 500], [41, 0, 1, 13, 5]));
    let points = Random::new(2).rows::<f32>(starts[5], 21);
    let case = || Case::graph(&points).offsets(&starts, &starts).k(9);
    check(|| case().include_self(true));
    under_limit(4 * MIB, |target| {
        case().only(strategy_of(target)).check_on([target]);
    });
}

#[test]
fn distances_that_crowd_into_one_bucket_are_sorted() {
    let mut random = Random::new(3);
    for (near, far) in [(1.0, 1e9), (1e-300, 1e-290), (1e150, 1e200)] {
        let mut points = Array2::from_shape_fn((sized(1500, 300), 2), |_| {
            near * (1.0 + random.below(500) as f64 * 1e-12)
        });
        points[[7, 0]] = far;
        let (queries, n) = (Array2::<f64>::zeros((2, 2)), points.nrows());
        let ks = || sized(vec![1, 3, 64, 290, n], vec![290]);
        check(|| Case::new(&points, &queries).ks(ks()).label(near));
    }
}
