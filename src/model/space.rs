//! Places rows where a plain distance between them bounds the metric, as `space.cl` does.

use super::instructions::vectorised;
use super::metric::Metric;
use super::metric::definition::{Norm, RowForm, Scaling};
use super::metric::formula::{Column, TOGETHER};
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Space {
    pub metric: Metric,
    pub columns: usize,
}

/// Adds values to as many sums of squares and largest magnitudes.
#[inline(always)]
fn grow_extent((squares, largest): (&mut Column, &mut Column), values: &Column) {
    for at in 0..TOGETHER {
        squares[at] += values[at] * values[at];
        largest[at] = if values[at].abs() > largest[at] { values[at].abs() } else { largest[at] };
    }
}

#[inline(always)]
pub(super) fn rounded_up(length: f64) -> f32 {
    let length = (length as f32).max(-(2_f32.powi(120)));
    length * (1.0 + 2_f32.powi(-18).copysign(length)) + 2_f32.powi(-100)
}

/// The difference of two values in a column of a periodic box.
#[inline(always)]
pub(crate) fn shorter_way(one: f64, other: f64, length: f64) -> f64 {
    let direct = (one - other).abs();
    if length - direct < direct { length - direct } else { direct }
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
        if !self.scales(role) {
            return 1.0;
        }
        vectorised(
            #[inline(always)]
            |_| {
                let (mut squares, mut largest) = ([0.0; TOGETHER], [0.0; TOGETHER]);
                let (whole, rest) = to.as_chunks::<TOGETHER>();
                let mut last = [0.0; TOGETHER];
                last[..rest.len()].copy_from_slice(rest);
                for values in whole.iter().chain([&last]) {
                    grow_extent((&mut squares, &mut largest), values);
                }
                let factor =
                    self.factor(squares.iter().sum(), largest.into_iter().fold(0.0, f64::max));
                for value in to {
                    *value *= factor;
                }
                factor
            },
        )
    }

    /// Whether placing multiplies these rows by a factor.
    #[inline(always)]
    pub fn scales(self, role: Role) -> bool {
        match self.metric.definition().scaling {
            Scaling::UnitLength => true,
            Scaling::ShortQueries => role == Role::Queries,
            Scaling::None => false,
        }
    }

    /// That factor, for a row with this sum of squares and this largest magnitude.
    #[inline(always)]
    pub fn factor(self, squares: f64, largest: f64) -> f64 {
        match self.metric.definition().scaling {
            Scaling::UnitLength => squares.sqrt().max(1e-80).recip(),
            Scaling::ShortQueries => {
                (squares.sqrt() / self.longest_query()).max(largest).max(1e-75).recip()
            }
            Scaling::None => 1.0,
        }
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
    #[inline]
    pub fn packed_length(self, distance: f64, scale: f64) -> f32 {
        rounded_up(self.placed_length(distance) * scale)
    }

    /// Placed rows that lie at most so far apart are at this distance or less, but for its rounding.
    /// The square of a greater distance could overflow.
    pub fn sure_length(self, distance: f64) -> f64 {
        (self.metric.definition().sure_length)(distance.min(1e150), self.dimensions())
    }

    /// The same in packed units, rounded down.
    pub fn packed_sure_length(self, distance: f64, scale: f64) -> f32 {
        let length = ((self.sure_length(distance) * scale) as f32).min(2_f32.powi(100));
        length * (1.0 - 2_f32.powi(-18).copysign(length)) - 2_f32.powi(-100)
    }

    /// [`packed_length`](Self::packed_length) for distances side by side, at a scale of 1.
    #[inline(always)]
    pub fn packed_lengths(self, distances: &Column) -> [f32; TOGETHER] {
        let (placed_length, dimensions) =
            (self.metric.definition().placed_length, self.dimensions());
        let placed = distances.map(|distance| placed_length(distance, dimensions));
        let mut lengths = [0.0; TOGETHER];
        for (at, length) in lengths.iter_mut().enumerate() {
            *length = rounded_up(placed[at]);
        }
        lengths
    }
}
