//! The error bound as the host applies it. It has the functions of `cl/bound.cl` and
//! `cl/bound_dot.cl`, on the same constants. All lengths are in packed units.

use super::bound::{Arithmetic, Packing};
use super::metric::definition::Norm;

const ROUND_UP: f32 = 1.0 + 1.0 / (1 << 18) as f32;
pub(crate) const ROUND_DOWN: f32 = 1.0 - 1.0 / (1 << 18) as f32;

/// What packing measures of a row.
#[derive(Clone, Copy, Debug, Default, bytemuck::Zeroable)]
pub(crate) struct RowFacts {
    /// The square of the stored row's norm.
    pub square: f32,
    /// How far rounding has moved it, at most.
    pub residual: f32,
    /// The length that was clamped off.
    pub lost: f32,
}

impl RowFacts {
    /// The framed row is at most so long.
    pub fn greatest_length(self) -> f32 {
        (length_above(self.square) + self.residual + self.lost) * ROUND_UP
    }

    /// From the squared norms of the stored values, of their rounding errors and of what was lost.
    #[inline(always)]
    pub fn from_squares([square, errors, lost]: [f32; 3]) -> Self {
        let of_framing = 2_f32.powi(-22) * length_above(square) + 2_f32.powi(-50);
        Self { square, residual: length_above(errors) + of_framing, lost: length_above(lost) }
    }
}

#[inline(always)]
fn length_above(square: f32) -> f32 {
    square.sqrt() * 1.01
}

/// How a score stands for the square of a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Score {
    Dots,
    MinusSquare,
    MinusLength,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LengthBound {
    score: Score,
    limit: f32,
    error_per_norm: f32,
    error_per_distance: f32,
    error_floor: f32,
    residual_slope: f32,
    residual_floor: f32,
    likely_share: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ProductBound {
    query_length: f32,
    error_per_product: f32,
    query_residual: f32,
    error_floor: f32,
    likely_bias: f32,
    /// The bias of a point that has no bound, and always passes.
    ceiling: f32,
}

impl ProductBound {
    /// What a score may lack for each unit of the point's length.
    #[inline(always)]
    fn excess(&self, query: RowFacts) -> f32 {
        1.05 * (query.residual - self.query_residual).max(0.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PairBound {
    Lengths(LengthBound),
    Products(ProductBound),
}

impl LengthBound {
    #[inline(always)]
    fn residual_model(&self, norm: f32) -> f32 {
        self.residual_slope * norm + self.residual_floor
    }

    #[inline(always)]
    fn estimated_square(&self, query: RowFacts, score: f32) -> f32 {
        match self.score {
            Score::Dots => (query.square - 2.0 * score).max(0.0),
            Score::MinusSquare => -score,
            Score::MinusLength => score * score,
        }
    }

    /// How far an estimate can be from the squared distance of the packed rows.
    #[inline(always)]
    fn arithmetic_error(&self, both_norms: f32, square: f32) -> f32 {
        self.error_per_norm * both_norms * both_norms
            + self.error_per_distance * square
            + self.error_floor
    }
}

impl PairBound {
    pub fn new(packing: Packing) -> Self {
        let [a, b, c, d, e, f, g, _] = packing.constants();
        let score = match (packing.bound.arithmetic, packing.bound.space.norm()) {
            (_, Norm::Product) => {
                return Self::Products(ProductBound {
                    query_length: a,
                    error_per_product: b,
                    query_residual: c,
                    error_floor: d,
                    likely_bias: e,
                    ceiling: f,
                });
            }
            (_, Norm::Sum | Norm::Maximum) => Score::MinusLength,
            (Arithmetic::Differences, Norm::Euclidean) => Score::MinusSquare,
            (_, Norm::Euclidean) => Score::Dots,
        };
        Self::Lengths(LengthBound {
            score,
            limit: a,
            error_per_norm: b,
            error_per_distance: c,
            error_floor: d,
            residual_slope: e,
            residual_floor: f,
            likely_share: g,
        })
    }

    /// The value at which a point's scores start.
    pub fn point_bias(&self, point: RowFacts) -> f32 {
        match self {
            Self::Lengths(own) if own.score == Score::Dots => -0.5 * point.square,
            Self::Lengths(_) => 0.0,
            Self::Products(own) => {
                let longest_query = own.query_length + own.query_residual;
                let per_length = own.query_residual + own.error_per_product * longest_query;
                let error = own.query_length * (point.residual + point.lost)
                    + per_length * length_above(point.square);
                let bias = error * 1.02 + own.error_floor;
                if bias < own.ceiling / 4.0 { bias } else { own.ceiling }
            }
        }
    }

    /// A point's residual as a multiple of the model's, or for products its length. An index's spread is the largest.
    pub fn point_spread(&self, point: RowFacts) -> f32 {
        let Self::Lengths(own) = self else { return length_above(point.square) };
        point.residual / own.residual_model(length_above(point.square)) * ROUND_UP
    }

    /// Proven: the true length of the pair is at least this.
    #[inline(always)]
    pub fn lower_bound(&self, query: RowFacts, point: RowFacts, score: f32) -> f32 {
        match self {
            Self::Products(own) if score < own.ceiling / 2.0 => {
                -score - own.excess(query) * length_above(point.square)
            }
            Self::Products(_) => f32::NEG_INFINITY,
            Self::Lengths(own) => {
                let square = own.estimated_square(query, score);
                let norms = length_above(query.square) + length_above(point.square);
                let packed = (square - own.arithmetic_error(norms, square)).max(0.0).sqrt();
                (packed * ROUND_DOWN - (query.residual + point.residual) * ROUND_UP).max(0.0)
            }
        }
    }

    /// Proven: it is at most this.
    #[inline(always)]
    pub fn upper_bound(&self, query: RowFacts, point: RowFacts, score: f32) -> f32 {
        match self {
            // A score can be as much too high as too low, and has started at that much.
            Self::Products(own) => match self.point_bias(point) {
                bias if bias < own.ceiling => {
                    let error = 2.02 * bias + own.excess(query) * length_above(point.square);
                    error + own.error_floor + 2_f32.powi(-21) * score.abs() - score
                }
                _ => f32::INFINITY,
            },
            Self::Lengths(own) => {
                let square = own.estimated_square(query, score);
                let norms = length_above(query.square) + length_above(point.square);
                let packed = (square + own.arithmetic_error(norms, square)).sqrt();
                (packed + query.residual + point.residual + query.lost + point.lost) * ROUND_UP
            }
        }
    }

    /// Proven: every point within `radius` of the query scores at least this.
    #[inline(always)]
    pub fn cutoff_score(&self, spread: f32, query: RowFacts, radius: f32) -> f32 {
        let own = match self {
            Self::Products(own) => {
                return (-radius - own.excess(query) * spread)
                    .max(-f32::MAX)
                    .min(own.ceiling / 2.0);
            }
            Self::Lengths(own) => own,
        };
        let norm = length_above(query.square);
        // A point that near has a norm, and so a residual, that the query's own norm limits.
        let reach = (radius + query.residual + spread * own.residual_model(1.02 * norm))
            / (1.0 - 1.02 * spread * own.residual_slope)
            * ROUND_UP;
        let square = reach * reach;
        let estimate = (square + own.arithmetic_error(2.0 * norm + reach, square)) * ROUND_UP;
        match own.score {
            // An infinite radius still has to leave out padding, which scores minus infinity.
            _ if !estimate.is_finite() => -f32::MAX,
            Score::Dots => 0.5 * (query.square - estimate),
            Score::MinusSquare => -estimate,
            Score::MinusLength => -estimate.sqrt() * ROUND_UP,
        }
    }

    /// A guess: a point with this score is very likely within the radius. Finishing checks it.
    pub fn likely_radius(&self, spread: f32, query: RowFacts, score: f32) -> f32 {
        let own = match self {
            Self::Products(own) => {
                return own.likely_bias + own.excess(query) * own.query_length - score;
            }
            Self::Lengths(own) => own,
        };
        let (norm, square) = (length_above(query.square), own.estimated_square(query, score));
        let packed = (square + own.arithmetic_error(2.0 * norm + square.sqrt(), square)).sqrt();
        if !packed.is_finite() {
            return f32::INFINITY;
        }
        let residuals = query.residual + spread * own.residual_model(norm + packed);
        // What was clamped off lengthens one coordinate, in which a near point is on the query's side.
        let widening = residuals * (2.0 * own.likely_share * packed + residuals)
            + query.lost * (2.0 * packed.min(own.limit) + query.lost);
        (packed * packed + widening).sqrt() * (1.0 + 2_f32.powi(-14))
    }
}
