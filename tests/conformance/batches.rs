//! Many clouds in one call.

use clknn::ErrorKind;
use clknn::ndarray::{Array3, s};

use crate::support::data::{Random, normal, offsets};
use crate::support::{Case, assert_error, sized, targets};

#[test]
fn equal_clouds_count_indices_from_their_own_start() {
    let (clouds, n, m) = sized((7, 300, 70), (3, 20, 2));
    for d in sized([8, 64], [3, 17]) {
        let (points, queries) = normal::<f32>(1, clouds * n, clouds * m, d);
        Case::new(&points, &queries).batch(clouds).ks([1, 9]).ordinary().check();
        let answer = Case::graph(&points).batch(clouds).k(4).ordinary().check();
        assert!(answer.indices(clouds * n - 1).iter().all(|&index| index < n - 1));
    }
}

#[test]
fn a_short_cloud_gives_a_short_row() {
    let (points, queries) = normal::<f32>(2, 231, 2, 3);
    let answer = Case::new(&points, &queries).offsets(&[0, 31, 231], &[0, 1, 2]).k(32).check();
    assert_eq!(answer.counts(), [31, 32]);
    assert!(answer.indices(0).iter().all(|&index| index < 31));
    assert!(answer.indices(1).iter().all(|&index| index >= 31));
}

#[test]
fn empty_and_very_unequal_clouds() {
    let of_points = offsets(&[0, 1, sized(5000, 150), 0, 0, 2, 129, 40, 0]);
    let of_queries = offsets(&[2, 1, 3, 0, 1, sized(200, 5), 0, sized(65, 2), 1]);
    for d in sized(vec![3, 64], vec![3]) {
        let (points, queries) = normal::<f32>(3, of_points[9], of_queries[9], d);
        let case = || Case::new(&points, &queries).offsets(&of_points, &of_queries);
        assert_eq!(case().ks([1, 50]).check().counts()[..8], [0, 0, 1, 50, 50, 50, 0, 2]);
        case().within((d as f64).sqrt()).rows(1..of_queries[8] - 1).check();
    }
}

#[test]
fn a_graph_of_many_tiny_clouds() {
    let mut random = Random::new(4);
    let sizes: Vec<usize> = (0..sized(300, 8)).map(|_| random.below(7)).collect();
    let starts = offsets(&sizes);
    let points = random.lattice(starts[sizes.len()], 3, 3);
    Case::graph(&points).offsets(&starts, &starts).k(4).check();
}

#[test]
fn k_may_pass_the_size_of_every_cloud() {
    let points = Random::new(5).rows::<f32>(6, 3);
    assert_eq!(Case::graph(&points).batch(2).k(10).check().counts(), [2; 6]);
    assert_eq!(Case::graph(&points).batch(6).k(1).check().counts(), [0; 6]);
}

#[test]
fn clouds_far_from_each_other() {
    let (clouds, n) = sized((4, 300), (2, 20));
    let mut points = Random::new(6).rows::<f32>(clouds * n, 3);
    points.indexed_iter_mut().for_each(|((row, _), value)| *value += (row / n) as f32 * 1e4);
    Case::graph(&points).batch(clouds).k(5).within(0.4).check();
}

#[test]
fn a_strided_3d_array_equals_its_copy() {
    let mut random = Random::new(7);
    let whole = Array3::from_shape_simple_fn((3, 20, 4), || random.normal() as f32);
    let view = whole.slice(s![.., ..;2, ..]).reversed_axes();
    let copy = view.as_standard_layout();
    for target in targets() {
        let graph = |clouds| target.engine.index(clouds).build().unwrap().graph(3).unwrap();
        assert_eq!(graph(view.view()).into_arrays(), graph(copy.view()).into_arrays());
    }
}

#[test]
fn bad_offsets_are_refused() {
    let points = Random::new(8).rows::<f32>(10, 3);
    for engine in targets().iter().map(|target| &target.engine) {
        let index = engine.index(&points).offsets(&[0, 4, 10]).build().unwrap();
        for (offsets, word) in [
            (&[0, 7, 4, 10][..], "descend from 7 to 4"),
            (&[0, 4, 11], "end at 11"),
            (&[0, 4, 9], "end at 9"),
            (&[1, 4, 10], "start with 0"),
            (&[], "start with 0"),
        ] {
            let built = engine.index(&points).offsets(offsets).build();
            assert_error(built, ErrorKind::InvalidInput, &["points", word]);
            let found = index.query(&points).offsets(offsets).nearest(1);
            assert_error(found, ErrorKind::InvalidInput, &["queries", word]);
        }
        for clouds in [0, 3] {
            let built = engine.index(&points).batch(clouds).build();
            assert_error(built, ErrorKind::InvalidInput, &["10 points", "equal clouds"]);
        }
        let found = index.query(&points).batch(5).nearest(1);
        assert_error(found, ErrorKind::InvalidInput, &["2 clouds", "5"]);
    }
}
