//! The tiles of `pairwise`, which the planner shapes to each search, and its buckets.

use clknn::Strategy;
use clknn::ndarray::Array2;

use crate::support::data::{Random, normal, offsets};
use crate::support::{Case, MIB, Target, opencl_targets, sized, under_limit};

/// `CLKNN_TEST_REQUIRE` makes sure that some device has it.
fn has_pairwise(target: &&Target) -> bool {
    target.strategies.contains(&Strategy::Pairwise)
}

fn able() -> impl Iterator<Item = &'static Target> {
    opencl_targets().into_iter().filter(has_pairwise)
}

#[test]
fn tiles_of_any_shape() {
    let mut random = Random::new(1);
    for seed in 0..sized(60, 4) {
        let [n, m, d] = sized([700, 700, 300], [40, 20, 40]).map(|most| random.size(most));
        let (points, queries) = normal::<f32>(seed, n, m, d);
        let case = Case::new(&points, &queries).ks([1, random.size(n), n]).label(seed);
        case.only(Strategy::Pairwise).check_on(able());
    }
}

#[test]
fn a_graph_measures_each_pair_once_within_a_launch_and_twice_across_launches() {
    let starts = offsets(&sized([401, 0, 1, 130, 500], [41, 0, 1, 13, 5]));
    let points = Random::new(2).rows::<f32>(starts[5], 21);
    let case = || Case::graph(&points).offsets(&starts, &starts).k(9).only(Strategy::Pairwise);
    case().include_self(true).check_on(able());
    under_limit(4 * MIB, |target| {
        let strategy = if has_pairwise(&target) { Strategy::Pairwise } else { Strategy::Exact };
        case().only(strategy).check_on([target]);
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
        let case = Case::new(&points, &queries).ks(sized(vec![1, 3, 64, 290, n], vec![290]));
        case.label(near).only(Strategy::Pairwise).check_on(able());
    }
}
