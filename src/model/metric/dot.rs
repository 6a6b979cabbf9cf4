//! Minus the dot product.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/dot.cl"),
    form: RowForm::Coordinates,
    objection: Some(objection),
    formula: formula!(add_product, |[sum]| 0.0 - sum),
    scaling: Scaling::ShortQueries,
    norm: Norm::Product,
    placed_length: |distance, _| distance,
    sure_length: |distance, _| distance,
    has_tree: false,
};

#[inline(always)]
pub(crate) fn add_product([sum]: [f64; 1], p: f64, q: f64) -> [f64; 1] {
    [p.mul_add(q, sum)]
}

fn objection(row: &[f64]) -> Option<String> {
    is_too_long(row).then(|| "is longer than 1e75, so it has no dot distance".to_owned())
}

/// Whether a product of two such squared lengths could overflow.
pub(super) fn is_too_long(row: &[f64]) -> bool {
    // A fold with no early exit vectorises, and the sum does not.
    !row.iter().fold(true, |all, value| all & (value.abs() < 1e70)) && squared_length(row) > 1e150
}

pub(super) fn squared_length(row: &[f64]) -> f64 {
    row.iter().fold(0.0, |sum, &value| value.mul_add(value, sum))
}
