//! The five element types, alone and mixed, under each metric.

use clknn::ndarray::array;
use clknn::{Metric, f16};

use crate::support::data::{Random, Sample, normal};
use crate::support::{Case, sized};

fn check_ordinary<T: Sample>() {
    // An odd width leaves rows of the narrow types unaligned, and 8 reaches every strategy.
    for (metric, d) in [(Metric::Euclidean, sized(33, 5)), (Metric::SqEuclidean, 8)] {
        let (points, queries) = normal::<T>(1, sized(2000, 140), sized(70, 3), d);
        Case::new(&points, &queries).k(7).metric(metric).ordinary().check();
    }
}

fn check_mixed<P: Sample, Q: Sample>() {
    let mut random = Random::new(2);
    let points = random.rows::<P>(sized(1000, 70), 7);
    Case::new(&points, &random.rows::<Q>(sized(40, 3), 7)).k(7).check();
}

#[test]
fn f32_points() {
    check_ordinary::<f32>();
}

#[test]
fn f64_points() {
    check_ordinary::<f64>();
}

#[test]
fn f16_points() {
    check_ordinary::<f16>();
}

#[test]
fn u8_points() {
    check_ordinary::<u8>();
}

#[test]
fn i8_points() {
    check_ordinary::<i8>();
}

#[test]
fn queries_may_differ_in_type_from_the_points() {
    check_mixed::<f32, f64>();
    check_mixed::<f64, f16>();
    check_mixed::<u8, f32>();
    check_mixed::<i8, u8>();
}

#[test]
fn each_type_reaches_its_extremes() {
    fn check<T: Sample>([low, small, high]: [T; 3]) {
        let rows = array![[low, low], [high, high], [low, high], [small, small], [small, low]];
        Case::new(&rows, &rows).ks([1, 5]).check();
    }
    check([u8::MIN, 1, u8::MAX]);
    check([i8::MIN, -1, i8::MAX]);
    check([f16::MIN, f16::MIN_POSITIVE_SUBNORMAL, f16::MAX]);
    check([f32::MIN, f32::from_bits(1), f32::MAX]);
    check([-1e150, f64::from_bits(1), 1e150]);
}

#[test]
fn f64_points_that_f32_cannot_tell_apart() {
    let (points, queries) = normal::<f64>(3, sized(2000, 140), sized(40, 3), 3);
    let [points, queries] = [points, queries].map(|rows| rows * 1e-9 + 1.0);
    Case::new(&points, &queries).k(5).check();
}
