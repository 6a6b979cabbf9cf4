//! Places rows where a plain distance between them bounds the metric, as `space.cl` does.

use crate::{Metric, Points, sphere};

/// The plain distance between placed rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Norm {
    Euclidean,
    Sum,
    Maximum,
    /// Minus the dot product.
    Product,
}

/// A metric, and the length of the rows that are stored for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Space {
    pub metric: Metric,
    pub columns: usize,
}

impl Space {
    pub fn euclidean(columns: usize) -> Self {
        Self { metric: Metric::Euclidean, columns }
    }

    /// The coordinates of a placed row.
    pub fn dimensions(self) -> usize {
        if self.metric.is_on_bits() { self.columns * 8 } else { self.columns }
    }

    pub fn norm(self) -> Norm {
        match self.metric {
            Metric::Manhattan => Norm::Sum,
            Metric::Chebyshev => Norm::Maximum,
            Metric::Dot => Norm::Product,
            _ => Norm::Euclidean,
        }
    }

    /// Writes a placed row, and returns what its coordinates were multiplied by.
    pub fn place(self, rows: Points<'_>, row: usize, is_query: bool, to: &mut [f64]) -> f64 {
        rows.widen_row(row, &mut to[..self.columns]);
        if self.metric.is_on_bits() {
            for at in (0..to.len()).rev() {
                to[at] = f64::from(to[at / 8] as u8 >> (at % 8) & 1);
            }
        }
        let length = || to.iter().map(|value| value * value).sum::<f64>().sqrt();
        let factor = match self.metric {
            Metric::Cosine | Metric::Jaccard => length().max(1e-80).recip(),
            Metric::Dot if is_query => {
                let largest = to.iter().fold(1e-75_f64, |most, value| most.max(value.abs()));
                (length() / self.longest_query()).max(largest).recip()
            }
            _ => return 1.0,
        };
        to.iter_mut().for_each(|value| *value *= factor);
        factor
    }

    /// The greatest length of a placed query of the `dot` metric.
    pub fn longest_query(self) -> f64 {
        ((self.columns as f64).sqrt() / 4.0).max(1.0)
    }

    /// Rows at this distance or less lie at most so far apart once placed.
    pub fn placed_length(self, distance: f64) -> f64 {
        let rounding = (self.dimensions() + 8) as f64 * 2_f64.powi(-50);
        let chord = |cosine_distance: f64| (2.0 * (cosine_distance + rounding)).sqrt();
        match self.metric {
            Metric::SqEuclidean | Metric::Hamming => distance.sqrt(),
            Metric::Cosine => chord(distance),
            Metric::Jaccard if distance < 1.0 => chord(distance / (2.0 - distance)),
            Metric::Jaccard => f64::INFINITY,
            Metric::Haversine => sphere::chord_above(distance),
            _ => distance,
        }
    }

    /// The same in packed units, rounded up.
    pub fn packed_length(self, distance: f64, scale: f64) -> f32 {
        let length = ((self.placed_length(distance) * scale) as f32).max(-(2_f32.powi(120)));
        length * (1.0 + 2_f32.powi(-18).copysign(length)) + 2_f32.powi(-100)
    }
}
