//! Equal distances go by the lower index.

use clknn::Metric;
use clknn::ndarray::{Array2, Axis, array, s};

use crate::support::data::Random;
use crate::support::{Case, sized};

#[test]
fn each_k_is_a_prefix_of_the_next() {
    let points = array![[1_f32, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];
    let answer = Case::new(&points, &array![[0_f32, 0.0]]).ks(1..=4).check();
    assert_eq!(answer.row(0), [(0, 1.0), (1, 1.0), (2, 1.0), (3, 1.0)]);
}

#[test]
fn all_points_equal() {
    for n in [9, sized(5000, 300)] {
        let points = Array2::from_elem((n, 3), 7_f32);
        let answer = Case::new(&points, points.slice(s![..9, ..])).k(5).check();
        assert_eq!(answer.row(8), [0, 1, 2, 3, 4].map(|index| (index, 0.0)));
    }
}

#[test]
fn thousands_of_copies_among_other_points() {
    let (n, m) = sized((20_000, 200), (900, 24));
    let mut points = Random::new(1).rows::<f32>(n, 3);
    points.slice_mut(s![1..;2, ..]).fill(0.0);
    // The second search finds the copies already known.
    Case::new(&points, points.slice(s![..m, ..])).ks([10, 1, sized(300, 10)]).check();
}

#[test]
fn a_few_distinct_rows_repeated() {
    let mut random = Random::new(2);
    let distinct = random.rows::<u8>(5, sized(33, 5));
    let picks: Vec<usize> = (0..sized(10_000, 400)).map(|_| random.below(5)).collect();
    let queries = random.rows::<u8>(sized(40, 10), distinct.ncols());
    Case::new(&distinct.select(Axis(0), &picks), &queries).ks([3, sized(2500, 100)]).check();
}

#[test]
fn a_lattice_ties_at_every_rank() {
    let mut random = Random::new(3);
    for (d, end) in sized(vec![(3, 12), (16, 2)], vec![(3, 4)]) {
        let points = random.lattice(sized(4000, 200), d, end);
        Case::new(&points, &random.lattice(sized(70, 4), d, end)).ks([1, 30]).check();
    }
}

#[test]
fn squares_that_differ_may_tie_after_the_root() {
    let points = array![[1.0, f64::EPSILON.sqrt()], [1.0, 0.0], [2.0, 0.0]];
    let origin = array![[0_f64, 0.0]];
    let first = |metric| Case::new(&points, &origin).metric(metric).ks([1, 2]).check().row(0)[0];
    assert_eq!(first(Metric::Euclidean), (0, 1.0));
    assert_eq!(first(Metric::SqEuclidean), (1, 1.0));
}

#[test]
fn negative_zero_equals_zero() {
    let points = array![[-0_f32, 0.0], [0.0, -0.0], [0.0, 0.0]];
    let answer = Case::new(&points, &points).k(3).check();
    assert_eq!(answer.row(2), [(0, 0.0), (1, 0.0), (2, 0.0)]);
}

#[test]
fn a_point_whose_square_underflows_ties_with_equal_ones() {
    let own = 2_f64.powi(-487);
    // Framed, the first row then rounds to another f32 than the query does.
    let mut points = Array2::from_elem((100, 1), -f64::from_bits(0x24d8_0000_7588_2da2));
    points.slice_mut(s![..10, ..]).fill(own);
    points[[0, 0]] = own.next_up();
    assert_eq!(Case::new(&points, &array![[own]]).k(1).check().row(0), [(0, 0.0)]);
}
