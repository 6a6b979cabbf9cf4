//! Slices, and slices of arrays, as points and queries.

use clknn::ndarray::array;
use clknn::{Engine, Error, ErrorKind, Input, Points};

const POINTS: [[f32; 2]; 3] = [[6.0, 8.0], [0.0, 1.0], [3.0, 4.0]];
const QUERIES: [[f32; 2]; 2] = [[0.0, 0.0], [6.0, 8.0]];

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

fn assert_finds_the_nearest<'a>(points: impl Into<Input<'a>>, queries: impl Into<Input<'a>>) {
    let found = host().index(points).build().unwrap().search(queries.into(), 2).unwrap();
    assert_eq!(found.indices(), array![[1, 2], [0, 2]]);
    assert_eq!(found.distances(), array![[1.0, 5.0], [0.0, 5.0]]);
}

fn assert_invalid(error: Error, words: &str) {
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn each_inner_array_is_a_row() {
    let (points, queries) = (Vec::from(POINTS), Vec::from(QUERIES));
    assert_finds_the_nearest(&POINTS, &QUERIES);
    assert_finds_the_nearest(&points, &queries);
    assert_finds_the_nearest(points.as_slice(), queries.as_slice());
    assert_finds_the_nearest(&[[6_u8, 8], [0, 1], [3, 4]], &[[0.0, 0.0], [6.0, 8.0]]);
}

#[test]
fn a_flat_slice_lies_row_after_row() {
    let points = Points::from_slice(POINTS.as_flattened(), 2).unwrap();
    let queries = Points::from_slice(QUERIES.as_flattened(), 2).unwrap();
    assert_finds_the_nearest(points, queries);
}

#[test]
fn an_empty_slice_is_no_queries() {
    let index = host().index(&POINTS).build().unwrap();
    assert_eq!(index.search(&QUERIES[..0], 1).unwrap().indices().dim(), (0, 1));
}

#[test]
fn a_slice_must_hold_whole_rows() {
    let refusal = |columns| Points::from_slice(&[0.0_f32; 7], columns).unwrap_err();
    assert_invalid(refusal(3), "7 values do not fill whole rows of 3");
    assert_invalid(refusal(8), "7 values do not fill whole rows of 8");
    assert_invalid(refusal(0), "0 dimensions");
    assert_invalid(refusal(usize::MAX), "dimensions");
    assert_invalid(host().index(&[[0.0_f32; 0]; 2]).build().unwrap_err(), "0 dimensions");
}
