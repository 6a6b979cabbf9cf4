//! The share of the set bits that differ.

use super::cosine::chord_above;
use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/jaccard.cl"),
    form: RowForm::Bits,
    objection: None,
    formula: formula!(add_column, |[differing, set]| differing / set.max(1.0)),
    scaling: Scaling::UnitLength,
    norm: Norm::Euclidean,
    placed_length,
    sure_length: |_, _| f64::NEG_INFINITY,
    has_tree: false,
};

#[inline(always)]
fn add_column([differing, set]: [f64; 2], p: f64, q: f64) -> [f64; 2] {
    let (p, q) = (p as u8, q as u8);
    [differing + f64::from((p ^ q).count_ones()), set + f64::from((p | q).count_ones())]
}

/// The cosine of two rows of bits is at least Dice's coefficient.
fn placed_length(distance: f64, dimensions: usize) -> f64 {
    if distance < 1.0 {
        chord_above(distance / (2.0 - distance), dimensions)
    } else {
        f64::INFINITY
    }
}
