//! Each metric as `docs/metrics.md` defines it. It shares no code with the library.

use std::f64::consts::PI;

use clknn::Metric;

pub const EARTH_RADIUS: f64 = 6_371_008.8;

/// For `haversine`, the rows are those of [`on_sphere`].
pub fn distance(metric: Metric, point: &[f64], query: &[f64]) -> f64 {
    let pairs = || point.iter().zip(query);
    let gaps = || pairs().map(|(point, query)| (point - query).abs());
    let squared = || gaps().fold(0.0, |sum, t| t.mul_add(t, sum));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).fold(0.0, |sum, (a, b)| a.mul_add(*b, sum));
    let bits = |combine: fn(u8, u8) -> u8| {
        f64::from(pairs().map(|(&a, &b)| combine(a as u8, b as u8).count_ones()).sum::<u32>())
    };
    match metric {
        Metric::Euclidean => squared().sqrt(),
        Metric::SqEuclidean => squared(),
        Metric::Cosine => {
            let lengths = (dot(point, point) * dot(query, query)).sqrt();
            (1.0 - dot(point, query) / lengths).clamp(0.0, 2.0)
        }
        Metric::Dot => 0.0 - dot(point, query),
        Metric::Manhattan => gaps().fold(0.0, |sum, gap| sum + gap),
        Metric::Chebyshev => gaps().fold(0.0, f64::max),
        Metric::Hamming => bits(|a, b| a ^ b),
        Metric::Jaccard => bits(|a, b| a ^ b) / bits(|a, b| a | b).max(1.0),
        Metric::Haversine => metres(squared().min(4.0)),
        other => panic!("the oracle does not know {other}"),
    }
}

/// The unit vector of a latitude and a longitude.
pub fn on_sphere(degrees: &[f64]) -> [f64; 3] {
    let ([cos_lat, sin_lat], [cos_lon, sin_lon]) = (on_circle(degrees[0]), on_circle(degrees[1]));
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

fn on_circle(degrees: f64) -> [f64; 2] {
    let turns = (degrees / 90.0).round_ties_even();
    let x = (degrees - 90.0 * turns) * (PI / 180.0);
    let series = |step: f64| {
        let evens = [18.0, 16.0, 14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0];
        evens.iter().fold(1.0, |sum, j| (-(x * x) / (j * (j + step))).mul_add(sum, 1.0))
    };
    let (cos, sin) = (series(-1.0), x * series(1.0));
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][turns.rem_euclid(4.0) as usize]
}

fn metres(squared_chord: f64) -> f64 {
    let halve = |t: f64| t / (1.0 + t.mul_add(t, 1.0).sqrt());
    let t = halve(halve(halve(squared_chord.sqrt() / (2.0 + (4.0 - squared_chord).sqrt()))));
    let odds = [15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    32.0 * EARTH_RADIUS * (t * odds.iter().fold(0.0, |sum, j| (-(t * t)).mul_add(sum, 1.0 / j)))
}
