//! How a scan scores pairs. A unit is one word of a packed row: an f32, or four bytes.

use crate::host::simd::Lanes;

type Vector<L> = <L as Lanes>::Vector;

pub(super) trait Score {
    /// Whether units hold bytes, of which a step takes `BYTE_STEP` units. Others take one.
    const IS_ON_BYTES: bool = false;

    /// The sums before the first step, given the points' biases.
    #[inline(always)]
    fn start<L: Lanes>(lanes: L, _biases: Vector<L>) -> Vector<L> {
        lanes.splat(0)
    }

    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L>;

    /// The scores in f32, given the query's squared norm too.
    #[inline(always)]
    fn conclude<L: Lanes>(lanes: L, sums: Vector<L>, biases: Vector<L>, _square: f32) -> Vector<L> {
        lanes.subtract(biases, sums)
    }
}

pub(super) struct IntegerDots;
pub(super) struct Dots;
pub(super) struct Squares;
pub(super) struct Sums;
pub(super) struct Maxima;
pub(super) struct DifferingBits;
/// Minus twice the share of the two rows' set bits that differ. A point's bias is its own number.
pub(super) struct DifferingShare;

impl Score for IntegerDots {
    const IS_ON_BYTES: bool = true;

    #[inline(always)]
    fn start<L: Lanes>(_: L, biases: Vector<L>) -> Vector<L> {
        biases
    }

    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        lanes.add_products(sums, query, points)
    }

    #[inline(always)]
    fn conclude<L: Lanes>(lanes: L, sums: Vector<L>, _: Vector<L>, _: f32) -> Vector<L> {
        lanes.to_float(sums)
    }
}

impl Score for Dots {
    #[inline(always)]
    fn start<L: Lanes>(_: L, biases: Vector<L>) -> Vector<L> {
        biases
    }

    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        lanes.multiply_add(points[0], query[0], sums)
    }

    #[inline(always)]
    fn conclude<L: Lanes>(_: L, sums: Vector<L>, _: Vector<L>, _: f32) -> Vector<L> {
        sums
    }
}

impl Score for Squares {
    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        let difference = lanes.subtract(points[0], query[0]);
        lanes.multiply_add(difference, difference, sums)
    }
}

#[inline(always)]
fn gap<L: Lanes>(lanes: L, a: Vector<L>, b: Vector<L>) -> Vector<L> {
    lanes.and(lanes.subtract(a, b), lanes.splat(u32::MAX >> 1))
}

impl Score for Sums {
    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        lanes.add(sums, gap(lanes, points[0], query[0]))
    }
}

impl Score for Maxima {
    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        lanes.max(sums, gap(lanes, points[0], query[0]))
    }
}

impl Score for DifferingBits {
    const IS_ON_BYTES: bool = true;

    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        lanes.add_set_bits(sums, [lanes.xor(points[0], query[0]), lanes.xor(points[1], query[1])])
    }

    #[inline(always)]
    fn conclude<L: Lanes>(lanes: L, sums: Vector<L>, biases: Vector<L>, _: f32) -> Vector<L> {
        lanes.subtract(biases, lanes.to_float(sums))
    }
}

impl Score for DifferingShare {
    const IS_ON_BYTES: bool = true;

    #[inline(always)]
    fn step<L: Lanes>(
        lanes: L,
        sums: Vector<L>,
        points: [Vector<L>; 2],
        query: [Vector<L>; 2],
    ) -> Vector<L> {
        DifferingBits::step(lanes, sums, points, query)
    }

    #[inline(always)]
    fn conclude<L: Lanes>(lanes: L, sums: Vector<L>, biases: Vector<L>, square: f32) -> Vector<L> {
        // Two empty rows then score 0, and padding scores its bias of minus infinity.
        let both = lanes.add(biases, lanes.splat(square.max(1e-30).to_bits()));
        let share = lanes.divide(lanes.to_float(sums), both);
        let floor = lanes.min(biases, lanes.splat(0));
        lanes.multiply_add(share, lanes.splat((-2_f32).to_bits()), floor)
    }
}
