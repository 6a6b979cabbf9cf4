//! The points as their own queries.

use clknn::ndarray::{Array2, array, s};
use clknn::{ErrorKind, Metric};

use crate::support::data::Random;
use crate::support::{Case, assert_error, sized, targets};

#[test]
fn each_point_leaves_itself_out_unless_asked() {
    for d in sized(vec![8, 32], vec![8]) {
        let n = sized(1100, 40);
        let points = Random::new(1).rows::<f32>(n, d);
        let without = Case::graph(&points).ks([1, 6]).ordinary().check();
        let with = Case::graph(&points).include_self(true).k(7).ordinary().check();
        assert!((0..n).all(|at| with.row(at) == [vec![(at, 0.0)], without.row(at)].concat()));
    }
}

#[test]
fn equal_points_find_the_lowest_other_indices() {
    for n in [9, sized(1000, 40)] {
        let answer = Case::graph(&Array2::from_elem((n, 3), 7_f32)).k(5).check();
        assert_eq!(answer.indices(2), [0, 1, 3, 4, 5]);
        assert_eq!(answer.indices(n - 1), [0, 1, 2, 3, 4]);
    }
}

#[test]
fn copies_among_other_points() {
    let mut points = Random::new(2).rows::<f32>(sized(2000, 50), 3);
    points.slice_mut(s![1..;2, ..]).fill(0.0);
    let answer = Case::graph(&points).ks([4, 1, 3]).check();
    assert_eq!(answer.indices(3), [1, 5, 7, 9]);
}

#[test]
fn a_point_need_not_be_its_own_nearest() {
    let points = Random::new(3).rows::<f32>(sized(500, 30), 8);
    Case::graph(&points).metric(Metric::Dot).k(3).check();
}

#[test]
fn rows_take_the_graph_in_parts() {
    let n = sized(2000, 140);
    let points = Random::new(4).rows::<f32>(n, 8);
    for rows in [0..1, 129..sized(400, 135), n - 3..n] {
        Case::graph(&points).rows(rows).k(5).ordinary().check();
    }
}

#[test]
fn k_and_rows_must_be_among_the_points() {
    let points = array![[0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [3.0, 0.0, 0.0]];
    assert_eq!(Case::graph(&points).k(2).check().row(1), [(0, 1.0), (2, 2.0)]);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        assert_eq!(index.graph(1).unwrap().indices(), array![[1], [0], [1]]);
        assert_error(index.graph(3), ErrorKind::InvalidInput, &["3", "other points, 2"]);
        let part = |rows| index.query_self().rows(rows).nearest(1);
        assert_error(part(2..4), ErrorKind::InvalidInput, &["2..4", "3 queries"]);
        assert_eq!(part(3..3).unwrap().indices().dim(), (0, 1));
    }
}

#[test]
fn a_graph_has_no_clouds_but_those_of_its_index() {
    let points = array![[0_f32], [1.0], [1.5], [9.0]];
    for target in targets() {
        let whole = target.engine.index(&points).build().unwrap();
        for query in [whole.query_self().offsets(&[0, 2, 4]), whole.query_self().batch(2)] {
            assert_error(query.nearest(1), ErrorKind::InvalidInput, &["clouds of the index"]);
        }
        let halves = target.engine.index(&points).offsets(&[0, 2, 4]).build().unwrap();
        let found = halves.query_self().offsets(&[0, 2, 4]).nearest(1).unwrap();
        assert_eq!(found.indices(), array![[1], [0], [3], [2]]);
    }
}
