//! The number of bits that differ.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/hamming.cl"),
    form: RowForm::Bits,
    objection: None,
    formula: formula!(add_column, |[sum]| sum),
    scaling: Scaling::None,
    norm: Norm::Euclidean,
    placed_length: |distance, _| distance.sqrt(),
    sure_length: |distance, _| (distance.floor() + 0.5).sqrt(),
    has_tree: false,
};

#[inline(always)]
fn add_column([sum]: [f64; 1], p: f64, q: f64) -> [f64; 1] {
    [sum + f64::from((p as u8 ^ q as u8).count_ones())]
}
