//! Any strides give what a copy would.

use clknn::ndarray::{Array2, s};

use crate::support::data::{Sample, normal};
use crate::support::{Case, sized};

fn standard<T: Sample>() -> (Array2<T>, Array2<T>) {
    normal(1, sized(900, 90), sized(60, 6), 8)
}

#[test]
fn dimension_major() {
    let (points, queries) = standard::<f32>();
    let [points, queries] = [points, queries].map(|rows| rows.t().as_standard_layout().to_owned());
    Case::new(points.t(), queries.t()).k(5).check();
}

#[test]
fn stepped() {
    let (points, queries) = standard::<f64>();
    Case::new(points.slice(s![1..;3, ..;2]), queries.slice(s![..;2, 1..5])).k(5).check();
}

#[test]
fn reversed() {
    let (points, queries) = standard::<f32>();
    Case::new(points.slice(s![..;-1, ..]), queries.slice(s![.., ..;-1])).k(5).check();
    Case::new(points.slice(s![..;-1, ..;-1]), queries.slice(s![..;-2, ..])).k(5).check();
}

#[test]
fn broadcast() {
    let (points, queries) = standard::<f32>();
    let row = queries.row(0);
    Case::new(&points, row.broadcast((4, 8)).unwrap()).k(5).check();
    Case::new(row.broadcast((40, 8)).unwrap(), &queries).k(5).check();
}

#[test]
fn bytes_at_an_odd_address() {
    let (points, queries) = normal::<u8>(2, sized(900, 90), sized(60, 6), 7);
    Case::new(points.slice(s![1.., ..]), queries.slice(s![3.., ..])).k(5).check();
}
