//! The constants of each error bound. `docs/bounds.md` derives them, and `cl/bound.cl` and
//! `cl/bound_dot.cl` apply them.

use super::format::{Format, Layout};
use super::kernel_file::{KernelFile, kernel_file};
use super::metric::definition::{Norm, Scaling};
use super::space::Space;

/// The unit roundoff of f32.
const ROUNDOFF: f32 = f32::EPSILON / 2.0;

/// How a strategy computes its scores, from the loosest bound to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arithmetic {
    /// Exact integer sums of int8 products.
    IntegerDots,
    /// Exact counts of the bits that two rows share.
    SharedBits,
    /// f16 products, summed in f32 by hardware that truncates.
    TruncatedDots,
    /// f32 products and sums, rounded to nearest.
    RoundedDots,
    /// f32 differences, joined as the norm joins them.
    Differences,
}

impl Arithmetic {
    /// Differences need no frames of their own. In one, they settle the queries that reach several regions.
    pub fn takes_regions(self) -> bool {
        self != Self::Differences
    }

    /// This kind of dot product, if the norm can be had from one.
    pub fn for_norm(self, norm: Norm) -> Option<Self> {
        matches!(norm, Norm::Euclidean | Norm::Product).then_some(self)
    }

    /// How many times the error of one sum its estimates have, for each unit of the squared norms.
    pub fn roundoffs(self) -> f32 {
        match self {
            Self::IntegerDots | Self::SharedBits => 1.0,
            Self::TruncatedDots => 5.0,
            Self::RoundedDots => 2.0,
            Self::Differences => 0.0,
        }
    }

    /// Whether it needs special instructions, and so a probe before it is trusted.
    pub fn needs_probe(self) -> bool {
        self < Self::RoundedDots
    }

    /// Past this, integer sums overflow or the bound is too wide to be of use.
    pub fn max_dimensions(self) -> usize {
        match self {
            Self::IntegerDots | Self::SharedBits => 1 << 14,
            Self::TruncatedDots => 1 << 15,
            Self::RoundedDots | Self::Differences => 1 << 16,
        }
    }
}

/// One arithmetic's bound in one space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bound {
    pub arithmetic: Arithmetic,
    pub space: Space,
}

impl Bound {
    pub fn file(self) -> KernelFile {
        match self.space.norm() {
            Norm::Product => kernel_file!("bound_dot.cl"),
            Norm::Euclidean | Norm::Sum | Norm::Maximum => kernel_file!("bound.cl"),
        }
    }

    /// Whether each count of shared bits is multiplied by its point's weight.
    pub fn scores_shares(self) -> bool {
        self.arithmetic == Arithmetic::SharedBits
            && self.space.metric.definition().scaling == Scaling::UnitLength
    }

    pub fn score_macro(self) -> &'static str {
        match (self.arithmetic, self.space.norm()) {
            _ if self.scores_shares() => "SCORE_SHARES",
            (Arithmetic::SharedBits, _) => "SCORE_COUNTS",
            (_, Norm::Sum) => "SCORE_SUMS",
            (_, Norm::Maximum) => "SCORE_MAXIMA",
            (Arithmetic::Differences, Norm::Euclidean) => "SCORE_SQUARES",
            (_, Norm::Euclidean | Norm::Product) => "SCORE_DOTS",
        }
    }

    fn constants(self, layout: Layout) -> [f32; 8] {
        if self.scores_shares() {
            // Nothing is rounded but the few steps from a score to its square, and no pair has an upper bound.
            return [0.0, 0.0, 0.0, 2_f32.powi(-18), 0.0, 1.0, 0.0, 0.0];
        }
        // The relative error of an f32 sum of so many products, and of the few steps that follow.
        let sum_error = 1.01 * (layout.additions() + 8) as f32 * ROUNDOFF;
        let error_floor = match layout.format {
            Format::I8 { .. } => 2.0,
            Format::Bits { .. } => 2_f32.powi(-18),
            Format::F16 | Format::F32 => 2_f32.powi(-100),
        };
        let (error_per_norm, root) =
            (self.arithmetic.roundoffs() * sum_error, (layout.columns as f32).sqrt());
        let (error_per_distance, likely_share) = match (self.arithmetic, self.space.norm()) {
            (_, Norm::Product) => return self.for_products(layout, error_per_norm, error_floor),
            (_, Norm::Sum | Norm::Maximum) => (2.1 * sum_error, 1.0),
            (Arithmetic::Differences, Norm::Euclidean) => (sum_error, 1.0),
            (_, Norm::Euclidean) => (0.0, (4.0 / root).min(1.0)),
        };
        let (residual_slope, residual_floor) = match layout.format {
            Format::I8 { .. } | Format::Bits { .. } => (0.0, root),
            // Values under 2^-14 become zero, which is this floor times f16's roundoff.
            Format::F16 => (1.0, root / 8.0),
            Format::F32 => (1.0, 2_f32.powi(-28)),
        };
        [
            layout.format.limit(),
            error_per_norm,
            error_per_distance,
            error_floor,
            residual_slope,
            residual_floor,
            likely_share,
            layout.format.knows_leans().into(),
        ]
    }

    fn for_products(self, layout: Layout, error_per_product: f32, error_floor: f32) -> [f32; 8] {
        let length = 1.001 * self.space.longest_query() as f32 * layout.format.gain();
        let root = (self.space.dimensions() as f32).sqrt();
        let (rounding, ceiling) = match layout.format {
            // Values that round at random are off by 0.29 of a step, and the most is half.
            Format::I8 { .. } | Format::Bits { .. } => {
                ((0.29 * root + 0.25).min(0.5 * root), 2_f32.powi(29))
            }
            Format::F16 => (2_f32.powi(-11) * length + 2_f32.powi(-14) * root, 2_f32.powi(100)),
            Format::F32 => (2_f32.powi(-50), 2_f32.powi(100)),
        };
        let residual = 1.01 * rounding + 4.0 * ROUNDOFF * length;
        // A usual point is a little longer than a query, and rounds at random.
        let of_point = if layout.format.is_integer() { 0.4 * root } else { 0.8 * residual };
        let likely_bias = length * (of_point + residual + 1.3 * error_per_product * length);
        let limit = layout.format.limit();
        [length, error_per_product, residual, error_floor, likely_bias, ceiling, limit, 0.0]
    }
}

/// A packed copy of the points, and the bound that holds for its scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Packing {
    pub layout: Layout,
    pub bound: Bound,
    /// Set if it holds the first principal axes of the rows of this space. The bound's own space is then that of the axes.
    pub prefix_of: Option<Space>,
}

impl Packing {
    pub fn new(layout: Layout, bound: Bound) -> Self {
        Self { layout, bound, prefix_of: None }
    }

    /// That of the rows which are packed.
    pub fn space_of_rows(self) -> Space {
        self.prefix_of.unwrap_or(self.bound.space)
    }

    /// What the sums that turn a row may move it by, in packed units. Its values have been clamped at 2.
    pub fn turning_error(self) -> f32 {
        let (columns, width) =
            (self.prefix_of.map_or(0, Space::dimensions), self.bound.space.columns);
        let longest = 2.0 * (columns as f32).sqrt() * self.layout.format.gain();
        1.02 * (columns + 16) as f32 * ROUNDOFF * (width as f32).sqrt() * longest
    }

    /// The `bound` argument of the kernels.
    pub fn constants(self) -> [f32; 8] {
        let mut constants = self.bound.constants(self.layout);
        // A residual has to stay a small multiple of the model's, for the cutoff to hold.
        constants[5] += constants[4] * 2048.0 * self.turning_error();
        constants
    }
}
