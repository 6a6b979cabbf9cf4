//! Input that breaks the contract gets an error with the figures, and harms nothing.

use clknn::ErrorKind::{InvalidInput, Unsupported};
use clknn::ndarray::{Array2, arr0, array};
use clknn::{Engine, MAX_DIMENSIONS, MAX_POINTS, Strategy, f16};

use crate::support::{assert_error, targets};

fn three_points() -> Array2<f32> {
    array![[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]
}

#[test]
fn a_bad_search_leaves_the_index_usable() {
    let points = three_points();
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        assert_error(index.search(&points, 6), InvalidInput, &["3", "6"]);
        assert_error(index.search(&points, 0), InvalidInput, &["k is 0"]);
        assert_error(index.search(&points, usize::MAX), InvalidInput, &["3"]);
        assert_error(index.search(&Array2::<f32>::zeros((1, 5)), 1), InvalidInput, &["5", "2"]);
        assert_eq!(index.search(&points, 1).unwrap().indices(), array![[0], [1], [2]]);
    }
}

#[test]
fn a_value_that_is_not_finite_is_located() {
    let place = ["row 41", "column 1"];
    for target in targets() {
        let index = target.engine.index(&three_points()).build().unwrap();
        for value in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let mut rows = Array2::<f32>::zeros((50, 2));
            rows[[41, 1]] = value;
            assert_error(target.engine.index(&rows).build(), InvalidInput, &place);
            assert_error(target.engine.upload(&rows), InvalidInput, &place);
            assert_error(index.search(&rows, 1), InvalidInput, &place);
            assert_error(index.search(&rows.mapv(f64::from), 1), InvalidInput, &place);
            assert_error(index.search(&rows.mapv(f16::from_f32), 1), InvalidInput, &place);
            let transposed = target.engine.index(rows.t()).build();
            assert_error(transposed, InvalidInput, &["row 1,", "column 41"]);
        }
    }
}

#[test]
fn shapes_past_the_limits_are_refused_before_any_value_is_read() {
    let one = arr0(1_u8);
    for target in targets() {
        let build =
            |shape: (usize, usize)| target.engine.index(one.broadcast(shape).unwrap()).build();
        assert_error(build((0, 2)), InvalidInput, &["0 points"]);
        assert_error(build((2, 0)), InvalidInput, &["0 dimensions"]);
        assert_error(build((MAX_POINTS + 1, 1024)), InvalidInput, &[&MAX_POINTS.to_string()]);
        assert_error(build((1, MAX_DIMENSIONS + 1)), InvalidInput, &[&MAX_DIMENSIONS.to_string()]);
    }
}

#[test]
fn no_queries_give_an_empty_result() {
    let none = Array2::<f32>::zeros((0, 2));
    for target in targets() {
        let index = target.engine.index(&three_points()).build().unwrap();
        let uploaded = target.engine.upload(&none).unwrap();
        let kept = index.query(&none).nearest_on_device(2).unwrap();
        for found in [index.search(&none, 2), index.search(&uploaded, 2), kept.download()] {
            let found = found.unwrap();
            assert_eq!((found.indices().dim(), found.distances().dim()), ((0, 2), (0, 2)));
        }
    }
}

#[test]
fn a_forced_strategy_is_never_replaced() {
    let points = three_points();
    for target in targets() {
        // No device has both NVIDIA's instructions and x86's.
        let absent = [Strategy::Hopper, Strategy::Vnni].into_iter();
        for strategy in absent.filter(|strategy| !target.strategies.contains(strategy)) {
            let built = target.engine.index(&points).strategy(strategy).build();
            assert_error(built, Unsupported, &[&strategy.to_string()]);
        }
    }
    let host = Engine::new("host".parse().unwrap()).unwrap();
    assert_error(host.index(&points).strategy(Strategy::Tiled).build(), Unsupported, &["host"]);
}
