//! Metres along the Earth. The trigonometry is in basic operations alone, so that every device
//! gives the same bits.

use std::f64::consts::PI;

use super::definition::{Definition, Norm, RowForm, Scaling};
use super::formula::formula;
use crate::model::kernel_file::kernel_file;

const EARTH_RADIUS: f64 = 6_371_008.8;

pub(super) const DEFINITION: Definition = Definition {
    kernel_file: kernel_file!("metrics/haversine.cl"),
    form: RowForm::Degrees,
    objection: Some(objection),
    formula: formula!(|[sum], p, q| [(p - q).mul_add(p - q, sum)], arc_length),
    scaling: Scaling::None,
    norm: Norm::Euclidean,
    placed_length,
    sure_length: chord_below,
    has_tree: true,
};

fn objection(row: &[f64]) -> Option<String> {
    let (latitude, longitude) = (row[0], row[1]);
    if latitude.abs() > 90.0 {
        return Some(format!(
            "has a latitude of {latitude}, outside -90 to 90; if the columns are swapped, put \
             latitude first and longitude second"
        ));
    }
    (longitude.abs() > 360.0)
        .then(|| format!("has a longitude of {longitude}, outside -360 to 360"))
}

/// Whole quarter turns are taken off exactly, and a series does the rest.
fn cosine_and_sine(degrees: f64) -> (f64, f64) {
    let quarters = (degrees / 90.0).round_ties_even();
    let angle = (degrees - 90.0 * quarters) * (PI / 180.0);
    let (square, mut cosine, mut sine) = (angle * angle, 1.0, 1.0);
    for even in (2..=18).rev().step_by(2).map(f64::from) {
        cosine = (-square / (even * (even - 1.0))).mul_add(cosine, 1.0);
        sine = (-square / (even * (even + 1.0))).mul_add(sine, 1.0);
    }
    (0..quarters as i32 & 3).fold((cosine, angle * sine), |(x, y), _| (-y, x))
}

pub(crate) fn unit_vector(latitude: f64, longitude: f64) -> [f64; 3] {
    let ((across, up), (x, y)) = (cosine_and_sine(latitude), cosine_and_sine(longitude));
    [across * x, across * y, up]
}

/// The way along the surface between unit vectors whose squared distance is given.
#[inline(always)]
fn arc_length([squared_chord]: [f64; 1]) -> f64 {
    let square = squared_chord.min(4.0);
    let mut tangent = square.sqrt() / (2.0 + (4.0 - square).sqrt());
    for _ in 0..3 {
        tangent /= 1.0 + tangent.mul_add(tangent, 1.0).sqrt();
    }
    let add_term = |series, odd| (-(tangent * tangent)).mul_add(series, 1.0 / f64::from(odd));
    32.0 * EARTH_RADIUS * (tangent * (1..=15).rev().step_by(2).fold(0.0, add_term))
}

/// No less than the chord of an arc of this length.
fn placed_length(metres: f64, _dimensions: usize) -> f64 {
    let angle = metres / EARTH_RADIUS;
    let square = angle * angle;
    if angle < 3.0 { angle * (1.0 - square / 24.0 * (1.0 - square / 80.0)) } else { f64::INFINITY }
}

/// No more than that chord. The series grows only up to this angle.
fn chord_below(metres: f64, _dimensions: usize) -> f64 {
    let angle = (metres / EARTH_RADIUS).min(2.8);
    angle * (1.0 - angle * angle / 24.0)
}
