//! The sum of the absolute differences.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/manhattan.cl"),
    form: RowForm::Coordinates,
    objection: None,
    formula: formula!(|[sum], p, q| [sum + (p - q).abs()], |[sum]| sum),
    scaling: Scaling::None,
    norm: Norm::Sum,
    placed_length: |distance, _| distance,
    sure_length: |distance, _| distance,
    has_tree: true,
};
