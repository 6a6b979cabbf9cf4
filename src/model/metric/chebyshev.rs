//! The largest absolute difference.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/chebyshev.cl"),
    form: RowForm::Coordinates,
    objection: None,
    formula: formula!(|[most], p, q| [most.max((p - q).abs())], |[most]| most),
    scaling: Scaling::None,
    norm: Norm::Maximum,
    placed_length: |distance, _| distance,
    sure_length: |distance, _| distance,
    has_tree: true,
};
