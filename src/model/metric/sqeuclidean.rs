//! The square of the straight line.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/sqeuclidean.cl"),
    form: RowForm::Coordinates,
    objection: None,
    formula: formula!(add_square, |[sum]| sum),
    scaling: Scaling::None,
    norm: Norm::Euclidean,
    placed_length: |distance, _| distance.sqrt(),
    sure_length: |distance, _| distance.sqrt(),
    has_tree: true,
};

#[inline(always)]
pub(crate) fn add_square([sum]: [f64; 1], p: f64, q: f64) -> [f64; 1] {
    [(p - q).mul_add(p - q, sum)]
}
