//! Rows with a NaN or an infinity, and a k above the number of points.

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Case, assert_error, sized, targets};

fn with_holes(mut rows: Array2<f32>, chance: f64) -> Array2<f32> {
    let mut random = Random::new(rows.nrows() as u64);
    for mut row in rows.rows_mut() {
        if random.uniform() < chance {
            let column = random.below(row.len());
            row[column] = random.pick(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
        }
    }
    rows
}

#[test]
fn holes_match_nothing_and_keep_their_numbers() {
    let points =
        array![[f32::NAN, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, f32::INFINITY], [4.0, 0.0, 0.0]];
    let graph = Case::graph(&points).skip_invalid().k(2).within(9.0).check();
    assert_eq!(
        [0, 1, 2, 3].map(|row| graph.row(row)),
        [vec![], vec![(3, 3.0)], vec![], vec![(1, 3.0)]]
    );
}

#[test]
fn holes_go_with_other_options() {
    let (n, m) = sized((3000, 200), (100, 8));
    let (points, queries) = normal::<f32>(1, n, m, 3);
    let mask = Random::new(2).mask(n, 0.5);
    for chance in [0.2, 0.99, 1.0] {
        let (points, queries) =
            (with_holes(points.clone(), chance), with_holes(queries.clone(), 0.3));
        let case = || Case::new(&points, &queries).skip_invalid().unforced().label(chance);
        case().k(5).within(0.8).check();
        case().filter(&mask).rows(3..m).k(5).check();
        case().batch(2).k(5).check();
        case().metric(Metric::Cosine).k(5).check();
    }
}

#[test]
fn the_error_names_the_option_and_a_refusal_names_its_own_row() {
    let points = array![[f32::NAN, 1.0], [1.0, 1.0], [0.0, 0.0]];
    for target in targets() {
        let builder = || target.engine.index(&points).metric(Metric::Cosine);
        let words = ["row 0, column 0", "skip_invalid", "invalid=\"skip\"", "--skip-invalid"];
        assert_error(builder().build(), ErrorKind::InvalidInput, &words);
        assert_error(builder().skip_invalid(true).build(), ErrorKind::InvalidInput, &["row 2 of"]);
    }
}

#[test]
fn k_may_pass_the_number_of_points_on_request() {
    let (points, queries) = normal::<f32>(3, 5, 3, 3);
    assert_eq!(Case::new(&points, &queries).pad().ks([5, 6, 100]).check().counts(), [5; 3]);
    assert_eq!(Case::graph(&points).pad().k(5).check().counts(), [4; 5]);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        assert_error(index.query_self().pad(true).nearest(0), ErrorKind::InvalidInput, &["k is 0"]);
    }
}
