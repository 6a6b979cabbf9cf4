//! One minus the cosine of the angle.

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::dot::{is_too_long, squared_length};
use super::formula::{Formula, formula};
use crate::model::kernel_file::kernel_file;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/cosine.cl"),
    form: RowForm::Coordinates,
    objection: Some(objection),
    formula: Formula {
        first_sum: Some(&super::dot::DEFINITION.formula),
        ..formula!(add_products, distance_from)
    },
    scaling: Scaling::UnitLength,
    norm: Norm::Euclidean,
    placed_length: chord_above,
    sure_length: chord_below,
    has_tree: false,
};

#[inline(always)]
pub(crate) fn add_products([product, point, query]: [f64; 3], p: f64, q: f64) -> [f64; 3] {
    [p.mul_add(q, product), p.mul_add(p, point), q.mul_add(q, query)]
}

#[inline(always)]
fn distance_from([product, point, query]: [f64; 3]) -> f64 {
    (1.0 - product / (point * query).sqrt()).clamp(0.0, 2.0)
}

/// No less than the distance between the unit vectors, whatever f64 has rounded.
pub(super) fn chord_above(distance: f64, dimensions: usize) -> f64 {
    (2.0 * (distance + (dimensions + 8) as f64 * 2_f64.powi(-50))).sqrt()
}

fn chord_below(distance: f64, dimensions: usize) -> f64 {
    (2.0 * (distance - (dimensions + 8) as f64 * 2_f64.powi(-50)).max(0.0)).sqrt()
}

/// Between these lengths, no product of two squared lengths overflows or vanishes.
fn objection(row: &[f64]) -> Option<String> {
    let fault = match row {
        _ if is_too_long(row) => "is longer than 1e75",
        _ if row.iter().any(|value| value.abs() > 1e-70) => return None,
        _ if squared_length(row) >= 1e-150 => return None,
        _ if row.iter().all(|&value| value == 0.0) => "is zero",
        _ => "is shorter than 1e-75",
    };
    Some(format!("{fault}, so it has no cosine distance"))
}
