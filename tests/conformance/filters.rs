//! Masks and labels.

use clknn::ndarray::{Array2, ArrayView1, array, s};
use clknn::{ErrorKind, Strategy};

use crate::support::data::{Random, normal};
use crate::support::{Case, assert_error, sized, targets};

fn standard() -> impl Iterator<Item = (Array2<f32>, Array2<f32>)> {
    let dimensions = sized(vec![8, 64], vec![8]);
    dimensions.into_iter().map(|d| normal(1, sized(10_000, 300), sized(70, 4), d))
}

#[test]
fn each_strategy_applies_a_mask_itself() {
    for (points, queries) in standard() {
        for chance in [0.5, 0.01, 0.0] {
            let mask = Random::new(2).mask(points.nrows(), chance);
            let case = Case::new(&points, &queries).filter(&mask).label(chance);
            let allowed = mask.iter().filter(|&&is| is).count();
            assert_eq!(case.k(10).ordinary().check().counts()[0], allowed.min(10));
        }
    }
}

#[test]
fn a_few_queries_heed_a_mask_that_leaves_out_all_around_them() {
    let (points, queries) = normal::<f32>(5, sized(10_000, 300), 2, 8);
    let is_far = |row: ArrayView1<'_, f32>| row.dot(&queries.row(0)) < 1.0;
    let mask = Vec::from_iter(points.rows().into_iter().map(is_far));
    Case::new(&points, &queries).filter(&mask).searches([(1, 10), (2, 1)]).check();
}

#[test]
fn each_strategy_applies_labels_itself() {
    let mut random = Random::new(3);
    for (points, queries) in standard() {
        let (theirs, mut own) =
            (random.labels(points.nrows(), 5), random.labels(queries.nrows(), 5));
        own[1] = u32::MAX;
        let case = |are_same| Case::new(&points, &queries).labels(&theirs, &own, are_same).k(10);
        assert_eq!(case(true).label("same").ordinary().check().counts()[..2], [10, 0]);
        assert_eq!(case(false).label("other").ordinary().check().counts()[..2], [10, 10]);
    }
}

#[test]
fn the_allowed_points_are_the_farthest() {
    let n = sized(3000, 140);
    let (mut points, queries) = normal::<f32>(4, n, sized(70, 3), 8);
    points.slice_mut(s![n / 2.., ..]).mapv_inplace(|value| value + 20.0);
    let mask: Vec<bool> = (0..n).map(|row| row >= n / 2).collect();
    Case::new(&points, &queries).filter(&mask).k(5).avoiding_exact().check();
    let (theirs, own) =
        (Vec::from_iter(mask.iter().map(|&is| is.into())), vec![0; queries.nrows()]);
    Case::new(&points, &queries).labels(&theirs, &own, false).k(5).check();
}

#[test]
fn a_copy_is_found_where_the_first_is_left_out() {
    let (n, m) = sized((3000, 40), (200, 10));
    let (points, mask) =
        (Array2::from_elem((n, 3), 7_f32), Vec::from_iter((0..n).map(|at| at > 99)));
    let case = Case::new(&points, points.slice(s![..m, ..])).filter(&mask).k(3);
    assert_eq!(case.check().indices(0), [100, 101, 102]);
}

#[test]
fn a_filter_leaves_no_trace_in_the_index() {
    let (points, origin) = (array![[0_f32], [1.0], [2.0]], array![[0_f32]]);
    let strided = array![false, true, false, true, true];
    for target in targets() {
        for &strategy in &target.strategies {
            let index = target.engine.index(&points).strategy(strategy).build().unwrap();
            let first = |query: clknn::Query<'_>| query.nearest(1).unwrap().indices()[[0, 0]];
            assert_eq!(first(index.query(&origin).filter(strided.slice(s![..;2]))), 2);
            assert_eq!(first(index.query(&origin).filter(&[false, true, true])), 1);
            assert_eq!(first(index.query(&origin)), 0);
        }
    }
}

#[test]
fn a_filter_of_the_wrong_length_is_refused() {
    let (points, queries) = normal::<f32>(5, 3, 2, 3);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        for (query, words) in [
            (index.query(&queries).filter(&[true; 2]), "2 entries in the mask for 3 points"),
            (index.query(&queries).same_label(&[0; 4], &[0; 2]), "4 point labels for 3 points"),
            (index.query(&queries).other_labels(&[0; 3], &[0; 3]), "3 query labels for 2 queries"),
        ] {
            assert_error(query.nearest(1), ErrorKind::InvalidInput, &[words]);
        }
    }
}

#[test]
fn both_kinds_of_labels_apply_together() {
    let mut random = Random::new(6);
    for (points, queries) in standard() {
        let [tenants, classes] = [3, 4].map(|kinds| random.labels(points.nrows(), kinds));
        let [own_tenants, own_classes] = [3, 4].map(|kinds| random.labels(queries.nrows(), kinds));
        let expected = |query: usize| {
            let is_allowed = |point: usize| {
                tenants[point] == own_tenants[query] && classes[point] != own_classes[query]
            };
            let mask = Vec::from_iter((0..points.nrows()).map(is_allowed));
            let case = Case::new(&points, queries.slice(s![query..=query, ..])).filter(&mask);
            case.k(5).check_on(&targets()[..1]).indices(0)
        };
        let expected = [0, 1, 2, 3].map(expected);
        for target in targets() {
            for &strategy in &target.strategies {
                let Ok(index) = target.engine.index(&points).strategy(strategy).build() else {
                    assert_eq!((strategy, points.ncols()), (Strategy::Pruned, 64));
                    continue;
                };
                let query = index.query(&queries).same_label(&tenants, &own_tenants);
                let found = query.other_labels(&classes, &own_classes).nearest(5).unwrap();
                for (row, expected) in found.indices().rows().into_iter().zip(&expected) {
                    assert_eq!(&row.to_vec(), expected, "{strategy} on {target}");
                }
            }
        }
    }
}
