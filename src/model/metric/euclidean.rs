//! The straight line.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/euclidean.cl"),
    form: RowForm::Coordinates,
    objection: None,
    formula: formula!(|[sum], p, q| [(p - q).mul_add(p - q, sum)], |[sum]| sum.sqrt()),
    scaling: Scaling::None,
    norm: Norm::Euclidean,
    placed_length: |distance, _| distance,
    sure_length: |distance, _| distance,
    has_tree: true,
};
