//! The sum of the absolute differences.

use super::definition::{Definition, Norm, RowForm, Scaling, measure};
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/manhattan.cl"),
    form: RowForm::Coordinates,
    objection: None,
    distances: |columns, query| {
        measure(columns, query, |[sum], p, q| [sum + (p - q).abs()], |[sum]| sum)
    },
    scaling: Scaling::None,
    norm: Norm::Sum,
    placed_length: |distance, _| distance,
    has_tree: true,
};
