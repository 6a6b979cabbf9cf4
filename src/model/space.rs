//! Places rows where a plain distance between them bounds the metric, as `space.cl` does.

use super::metric::Metric;
use super::metric::definition::{Norm, RowForm, Scaling};
use super::points::Points;

/// Which side of a search some rows are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Points,
    Queries,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Points => "points",
            Self::Queries => "queries",
        }
    }
}

/// A metric, and the length of the rows that are stored for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Space {
    pub metric: Metric,
    pub columns: usize,
}

impl Space {
    pub fn euclidean(columns: usize) -> Self {
        Self { metric: Metric::Euclidean, columns }
    }

    pub fn is_on_bits(self) -> bool {
        self.metric.definition().form == RowForm::Bits
    }

    /// The coordinates of a placed row.
    pub fn dimensions(self) -> usize {
        if self.is_on_bits() { self.columns * 8 } else { self.columns }
    }

    pub fn norm(self) -> Norm {
        self.metric.definition().norm
    }

    /// Writes a placed row, and returns what its coordinates were multiplied by.
    pub fn place(self, rows: Points<'_>, row: usize, role: Role, to: &mut [f64]) -> f64 {
        rows.widen_row(row, &mut to[..self.columns]);
        if self.is_on_bits() {
            for at in (0..to.len()).rev() {
                to[at] = f64::from(to[at / 8] as u8 >> (at % 8) & 1);
            }
        }
        let length = || to.iter().map(|value| value * value).sum::<f64>().sqrt();
        let factor = match self.metric.definition().scaling {
            Scaling::UnitLength => length().max(1e-80).recip(),
            Scaling::ShortQueries if role == Role::Queries => {
                let largest = to.iter().fold(1e-75_f64, |most, value| most.max(value.abs()));
                (length() / self.longest_query()).max(largest).recip()
            }
            Scaling::ShortQueries | Scaling::None => return 1.0,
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
        (self.metric.definition().placed_length)(distance, self.dimensions())
    }

    /// The same in packed units, rounded up.
    pub fn packed_length(self, distance: f64, scale: f64) -> f32 {
        let length = ((self.placed_length(distance) * scale) as f32).max(-(2_f32.powi(120)));
        length * (1.0 + 2_f32.powi(-18).copysign(length)) + 2_f32.powi(-100)
    }
}
