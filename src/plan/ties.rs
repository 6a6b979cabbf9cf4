//! How many points a bound cannot tell from the k-th, and whether a list has room for them.

use super::load::Load;
use crate::model::Norm;

/// The points beyond the k-th that `tensor-fused` has to measure in normal data, if a key holds so many positions.
pub(super) fn near_ties(load: &Load, positions: usize) -> f64 {
    let (columns, k) = (load.space.columns as f64, load.k as f64);
    let rounding = if load.element.bytes() > 2 { 1e-3 } else { 0.0 };
    let error = 3.2e-7 * (columns + 28.0) + rounding + positions as f64 * 3e-8;
    // In few dimensions, neighbours are close beside the rows' lengths, to which the error is tied.
    let closeness = match load.space.norm() {
        Norm::Product => 1.0,
        _ => (load.cloud_points as f64 / k).powf(2.0 / columns).max(1.0),
    };
    (k * error * 4.5 * columns.sqrt() * closeness).min(1e3)
}

/// The chance that one of so many lists gets more than `capacity` of the k nearest and their ties.
pub(super) fn overflow((k, ties): (usize, f64), lists: usize, capacity: usize) -> f64 {
    let (share, mean) = ((lists as f64).recip(), ties / lists as f64);
    let ties_fit = |room: usize| {
        let sum = (1..=room).rev().fold(1.0, |later, count| 1.0 + later * mean / count as f64);
        (-mean).exp() * sum
    };
    if lists == 1 {
        return capacity.checked_sub(k).map_or(1.0, |room| (1.0 - ties_fit(room)).max(0.0));
    }
    let (mut binomial, mut fitting) = ((1.0 - share).powi(k as i32), 0.0);
    for count in 0..=capacity.min(k) {
        fitting += binomial * ties_fit(capacity - count);
        binomial *= (k - count) as f64 / (count + 1) as f64 * share / (1.0 - share);
    }
    (1.0 - fitting).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::overflow;

    #[test]
    fn overflows_have_their_known_chances() {
        let is_near = |own: f64, known: f64| (own - known).abs() < 1e-12;
        assert!(is_near(overflow((3, 0.0), 4, 2), 1.0 / 64.0));
        assert!(is_near(overflow((2, 0.5), 1, 3), 1.0 - 1.5 * (-0.5_f64).exp()));
        assert!(is_near(overflow((5, 0.0), 1, 4), 1.0));
    }
}
