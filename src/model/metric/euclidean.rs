//! The straight line.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use super::sqeuclidean::add_square;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/euclidean.cl"),
    form: RowForm::Coordinates,
    objection: None,
    formula: formula!(add_square, |[sum]| sum.sqrt()),
    scaling: Scaling::None,
    norm: Norm::Euclidean,
    placed_length: |distance, _| distance,
    sure_length: |distance, _| distance,
    has_tree: true,
};
