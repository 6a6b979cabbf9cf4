//! Arm's NEON, with or without `sdot`.

use std::arch::aarch64::*;

use bytemuck::{cast, cast_slice};

use super::{Lanes, intrinsics};
use crate::model::Instructions;

type Floats = float32x4_t;

#[derive(Clone, Copy)]
pub(in crate::host) struct Neon<const DOT: bool>(());

/// Rust has no stable intrinsic for it.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: Floats, first: Floats, second: Floats) -> Floats {
    // SAFETY: the function has the feature, and the instruction touches only these registers.
    unsafe {
        std::arch::asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums,
            in(vreg) first,
            in(vreg) second,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl<const DOT: bool> Lanes for Neon<DOT> {
    type Vector = Floats;
    const VECTORS: usize = 4;
    const BYTE_STEP: usize = 1;
    const INT8_LIMIT: u8 = 127;
    const INT8_OFFSET: u8 = 0;

    #[inline]
    fn new() -> Option<Self> {
        if DOT { Instructions::NeonDot } else { Instructions::Neon }.can_run().then_some(Self(()))
    }

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "dotprod")]
        fn with_dot<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where the processor has the instructions.
        if DOT { unsafe { with_dot(work) } } else { work() }
    }

    intrinsics! {
        fn splat(word: u32) -> Floats { vdupq_n_f32(f32::from_bits(word)) }
        fn add(a: Floats, b: Floats) -> Floats { vaddq_f32(a, b) }
        fn subtract(a: Floats, b: Floats) -> Floats { vsubq_f32(a, b) }
        fn divide(a: Floats, b: Floats) -> Floats { vdivq_f32(a, b) }
        fn multiply_add(a: Floats, b: Floats, c: Floats) -> Floats { vfmaq_f32(c, a, b) }
        fn min(a: Floats, b: Floats) -> Floats { vminq_f32(a, b) }
        fn max(a: Floats, b: Floats) -> Floats { vmaxq_f32(a, b) }
        fn and(a: Floats, b: Floats) -> Floats { cast(vandq_u32(cast(a), cast(b))) }
        fn xor(a: Floats, b: Floats) -> Floats { cast(veorq_u32(cast(a), cast(b))) }
        fn to_float(integers: Floats) -> Floats { vcvtq_f32_s32(cast(integers)) }

        fn at_least(a: Floats, b: Floats) -> u32 {
            vaddvq_u32(vandq_u32(vcgeq_f32(a, b), cast([1_u32, 2, 4, 8])))
        }

        fn where_at_least(a: Floats, b: Floats, c: Floats) -> Floats {
            cast(vandq_u32(vcgeq_f32(a, b), cast(c)))
        }

        fn add_products(sums: Floats, first: [Floats; 2], second: [Floats; 2]) -> Floats {
            if DOT {
                return sdot(sums, first[0], second[0]);
            }
            // Two products of at most 127 · 127 fit 16 bits.
            let (first, second) = (cast(first[0]), cast(second[0]));
            let low = vmull_s8(vget_low_s8(first), vget_low_s8(second));
            cast(vpadalq_s16(cast(sums), vpaddq_s16(low, vmull_high_s8(first, second))))
        }

        fn add_set_bits(sums: Floats, bits: [Floats; 2]) -> Floats {
            cast(vpadalq_u16(cast(sums), vpaddlq_u8(vcntq_u8(cast(bits[0])))))
        }

        fn widen(floats: Floats, to: &mut [f64]) -> () {
            let halves = [vcvt_f64_f32(vget_low_f32(floats)), vcvt_high_f64_f32(floats)];
            to.copy_from_slice(cast_slice(&halves));
        }

        fn transpose(rows: &[&[f32; 4]]) -> [Floats; 4] {
            let (a, b) = (vld1q_f32(rows[0].as_ptr()), vld1q_f32(rows[1].as_ptr()));
            let (c, d) = (vld1q_f32(rows[2].as_ptr()), vld1q_f32(rows[3].as_ptr()));
            let (low_ac, high_ac) = (vzip1q_f32(a, c), vzip2q_f32(a, c));
            let (low_bd, high_bd) = (vzip1q_f32(b, d), vzip2q_f32(b, d));
            [
                vzip1q_f32(low_ac, low_bd),
                vzip2q_f32(low_ac, low_bd),
                vzip1q_f32(high_ac, high_bd),
                vzip2q_f32(high_ac, high_bd),
            ]
        }
    }
}
