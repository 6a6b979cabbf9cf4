//! The constants of each error bound. `docs/bounds.md` derives them and `cl/bound.cl` applies them.

/// The unit roundoff of f32.
const ROUNDOFF: f32 = f32::EPSILON / 2.0;

/// How a strategy computes its scores, from the loosest bound to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arithmetic {
    /// Exact integer sums of int8 products.
    IntegerDots,
    /// f16 products, summed in f32 by hardware that truncates.
    TruncatedDots,
    /// f32 products and sums, rounded to nearest.
    RoundedDots,
    /// f32 differences, squared and summed.
    Differences,
}

impl Arithmetic {
    /// Whether it needs special instructions, and so a probe before it is trusted.
    pub fn needs_probe(self) -> bool {
        self < Self::RoundedDots
    }

    /// Past this, integer sums overflow or the bound is too wide to be of use.
    pub fn max_dimensions(self) -> usize {
        if self.needs_probe() { 1 << 13 } else { 1 << 16 }
    }

    /// The arithmetic error of a squared distance, as a share of `(|point| + |query|)²`.
    pub fn error_per_norm(self, columns: usize) -> f32 {
        let roundoffs = match self {
            Self::IntegerDots => 1.0,
            Self::TruncatedDots => 5.0,
            Self::RoundedDots => 2.0,
            Self::Differences => 0.0,
        };
        roundoffs * sum_error(columns)
    }

    /// The `bound` argument of the kernels, for rows padded to `columns`.
    pub fn constants(self, columns: usize) -> [f32; 8] {
        let root = (columns as f32).sqrt();
        let (norm_weight, error_per_distance) = match self {
            Self::Differences => (0.0, sum_error(columns)),
            _ => (1.0, 0.0),
        };
        let tiny = 2_f32.powi(-100);
        let (error_floor, residual_slope, residual_floor) = match self {
            Self::IntegerDots => (2.0, 0.0, root),
            // Values under 2^-14 become zero, which is this floor times f16's roundoff.
            Self::TruncatedDots => (tiny, 1.0, root / 8.0),
            Self::RoundedDots | Self::Differences => (tiny, 1.0, 2_f32.powi(-28)),
        };
        [
            norm_weight,
            self.error_per_norm(columns),
            error_per_distance,
            error_floor,
            residual_slope,
            residual_floor,
            (4.0 / root).min(1.0),
            0.0,
        ]
    }
}

/// The relative error of an f32 sum of so many products, and of the few operations that follow it.
fn sum_error(columns: usize) -> f32 {
    1.01 * (columns + 8) as f32 * ROUNDOFF
}
