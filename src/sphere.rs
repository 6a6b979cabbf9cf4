//! The trigonometry of `haversine`, in basic operations alone, so that `prepare.cl` and `metric.cl`
//! can give the same bits on every device.

use std::f64::consts::PI;

const EARTH_RADIUS: f64 = 6_371_008.8;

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
#[inline]
pub(crate) fn arc_length(squared_chord: f64) -> f64 {
    let square = squared_chord.min(4.0);
    let mut tangent = square.sqrt() / (2.0 + (4.0 - square).sqrt());
    for _ in 0..3 {
        tangent /= 1.0 + tangent.mul_add(tangent, 1.0).sqrt();
    }
    let add_term = |series, odd| (-(tangent * tangent)).mul_add(series, 1.0 / f64::from(odd));
    32.0 * EARTH_RADIUS * (tangent * (1..=15).rev().step_by(2).fold(0.0, add_term))
}

/// No less than the chord of an arc of this length.
pub(crate) fn chord_above(metres: f64) -> f64 {
    let angle = metres / EARTH_RADIUS;
    let square = angle * angle;
    if angle < 3.0 { angle * (1.0 - square / 24.0 * (1.0 - square / 80.0)) } else { f64::INFINITY }
}
