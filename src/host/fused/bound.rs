//! Makes a pair's product into an estimate that is never too high. `docs/bounds.md` derives it.
//!
//! An estimate stands for half the squared length, for the cosine distance times the query's norm, or
//! for minus the product.

use crate::host::all_pairs::lanes_where;
use crate::host::floats::Floats;
use crate::host::simd::Lanes;
use crate::model::{Norm, Role, Space};

/// Between these, no sum overflows, and underflow is far below the bound's margin.
const LEAST_SQUARE: f32 = 1.0 / (1_u64 << 60) as f32;
const MOST_SQUARE: f32 = (1_u128 << 100) as f32;

/// It covers the squares that underflow.
const FLOOR: f32 = 1.0 / MOST_SQUARE;

/// More than a length is rounded up by, once that is squared.
const ROUNDING: f32 = 1.0 / (1 << 16) as f32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Squares,
    Angles,
    Products,
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    kind: Kind,
    /// The relative error of a sum, and of the few steps that follow it.
    error: f32,
}

/// What a group of rows brings to its estimates.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Terms {
    pub weights: Floats,
    pub offsets: Floats,
}

/// The point's and the query's terms are each a weight and an offset.
#[inline(always)]
pub(super) fn estimate<L: Lanes>(
    lanes: L,
    products: L::Vector,
    point: [L::Vector; 2],
    query: [L::Vector; 2],
) -> L::Vector {
    lanes.multiply_add(products, point[0], lanes.multiply_add(point[1], query[0], query[1]))
}

impl Terms {
    #[inline(always)]
    pub fn vectors<L: Lanes>(&self, lanes: L, nth: usize) -> [L::Vector; 2] {
        [self.weights.vector(lanes, nth), self.offsets.vector(lanes, nth)]
    }

    /// Those of one row, in every lane.
    #[inline(always)]
    pub fn of_row<L: Lanes>(&self, lanes: L, row: usize) -> [L::Vector; 2] {
        [lanes.splat(self.weights.0[row].to_bits()), lanes.splat(self.offsets.0[row].to_bits())]
    }
}

impl Bound {
    /// No term of a sum passes through more than so many additions.
    pub fn new(space: Space, additions: usize) -> Self {
        let kind = match space.norm() {
            Norm::Product => Kind::Products,
            _ if space.scales(Role::Points) => Kind::Angles,
            _ => Kind::Squares,
        };
        Self { kind, error: 1.01 * (additions + 16) as f32 * (f32::EPSILON / 2.0) }
    }

    /// Whether rows may be taken from any centre.
    pub fn allows_centre(self) -> bool {
        self.kind == Kind::Squares
    }

    /// A bit for each sum of squares whose row has no bound. Any row that a check refuses has none.
    #[inline(always)]
    pub fn suspects(self, squares: &Floats) -> u32 {
        let least = if self.kind == Kind::Angles { LEAST_SQUARE } else { 0.0 };
        lanes_where(|lane| !((squares.0[lane] >= least) & (squares.0[lane] <= MOST_SQUARE)))
    }

    #[inline(always)]
    pub fn terms(self, role: Role, squares: &Floats) -> Terms {
        let (all, error) = (|value| squares.map(|_| value), self.error);
        let norms = || squares.map(|square| at_least(square, LEAST_SQUARE).sqrt());
        let halves = || squares.map(|square| (0.5 - error) * square - FLOOR);
        let (weights, offsets) = match (self.kind, role) {
            (Kind::Squares, Role::Points) => (all(-1.0), halves()),
            (Kind::Squares, Role::Queries) => (all(1.0), halves()),
            (Kind::Angles, Role::Points) => (norms().map(|norm| -1.0 / norm), all(0.0)),
            (Kind::Angles, Role::Queries) => {
                (norms(), norms().map(|own| (1.0 - 2.1 * error) * own))
            }
            (Kind::Products, Role::Points) => (all(-1.0), norms().map(|own| -1.1 * error * own)),
            (Kind::Products, Role::Queries) => (norms(), all(0.0)),
        };
        Terms { weights, offsets }
    }

    /// Proven: a pair with this estimate or a higher one has at least this placed length.
    #[inline(always)]
    pub fn length(self, estimate: f32, query_weight: f32) -> f32 {
        match self.kind {
            Kind::Products => estimate,
            Kind::Squares | Kind::Angles => (2.0 * at_least(estimate, 0.0) / query_weight).sqrt(),
        }
    }

    /// An estimate whose length is this one or more.
    pub fn estimate_at(self, length: f32, query_weight: f32) -> f32 {
        match self.kind {
            Kind::Products => length,
            Kind::Squares | Kind::Angles => {
                (0.5 + ROUNDING) * length * length * query_weight + FLOOR
            }
        }
    }

    /// A guess, which finishing checks: a pair with this estimate is no longer than the one returned
    /// stands for. No point so far has had a lower offset than `least_offset`.
    pub fn widened(self, estimate: f32, [weight, offset]: [f32; 2], least_offset: f32) -> f32 {
        let margin = match self.kind {
            Kind::Squares => 13.0 * self.error * offset.abs(),
            Kind::Angles => 4.3 * self.error * weight,
            Kind::Products => -2.1 * least_offset * weight,
        };
        estimate + (10.0 * self.error + ROUNDING) * estimate.abs() + margin + 8.0 * FLOOR
    }
}

/// It vectorises better than `max`.
#[inline(always)]
fn at_least(value: f32, least: f32) -> f32 {
    if value > least { value } else { least }
}
