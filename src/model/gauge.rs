//! What turns one query's distances into packed lengths. `docs/bounds.md` derives the offset, under "Far queries".

use super::metric::definition::{Norm, RowForm, Scaling};
use super::space::{Space, rounded_up};

/// A query that is pulled in keeps at least so many times the longest point's length, and less than twice that. As in `pack.cl`.
const LEAST_KEPT: f64 = 20.0;

/// A longer query may have been clamped in the frame.
const GREATEST_SQUARE: f64 = (1_u128 << 78) as f64;

/// As `gauged_length` in `metric.cl` reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gauge {
    pub scale: f64,
    /// It is 0 unless the query has been pulled in.
    pub offset: f64,
}

/// How a far query is moved towards the frame's centre.
#[derive(Clone, Copy)]
pub(crate) struct Pull {
    /// The power of two that it is multiplied by.
    pub share: f64,
    offset: f64,
}

impl Pull {
    /// Whether a metric's distances are the very lengths of its rows, or their squares.
    pub fn serves(space: Space) -> bool {
        let own = space.metric.definition();
        (own.norm, own.form, own.scaling) == (Norm::Euclidean, RowForm::Coordinates, Scaling::None)
    }

    /// For a framed query with this square, among framed points that are at most so long.
    pub fn of(square: f64, dimensions: usize, longest: f64) -> Option<Self> {
        let excess = square.sqrt() / (LEAST_KEPT * longest.max(1.0));
        (excess >= 2.0 && square < GREATEST_SQUARE).then(|| {
            let share = f64::from_bits(excess.to_bits() & 0x7ff << 52).recip();
            let square = square * (1.0 - 2_f64.powi(-50) * (dimensions + 32) as f64);
            Self { share, offset: share * (1.0 - share) * square - longest * longest }
        })
    }

    /// For a frame of this scale.
    pub fn gauge(self, scale: f64) -> Gauge {
        Gauge { scale: scale * self.share.sqrt(), offset: self.offset }
    }
}

impl Gauge {
    pub fn of_scale(scale: f64) -> Self {
        Self { scale, offset: 0.0 }
    }

    /// The packed length of a placed one. It grows with that.
    #[inline]
    pub fn packed(self, placed: f64) -> f64 {
        let length = placed * self.scale;
        if self.offset == 0.0 { length } else { (length * length - self.offset).max(0.0).sqrt() }
    }

    /// A point at this distance or less lies at most so far from the packed query.
    #[inline]
    pub fn length(self, space: Space, distance: f64) -> f32 {
        rounded_up(self.packed(space.placed_length(distance)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gauge_holds_every_point_unless_it_leaves_out_the_longest() {
        let holds = |longest: f64| {
            let pull = Pull::of(1e12, 1, longest).unwrap();
            let is_held =
                |point: f64| 1e6 * pull.share - point <= pull.gauge(1.0).packed(1e6 - point);
            [-3.0, -1.0, 0.0, 2.0, 3.0].into_iter().all(is_held)
        };
        assert_eq!([holds(3.0), holds(2.9)], [true, false]);
    }
}
