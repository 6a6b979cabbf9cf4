//! AVX-512 with VNNI. The first processors that have it cannot count bits in vectors.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice};

use super::{Lanes, intrinsics};
use crate::model::Instructions;

#[derive(Clone, Copy)]
pub(in crate::host) struct Avx512<const POPCOUNT: bool>(());

impl<const POPCOUNT: bool> Avx512<POPCOUNT> {
    intrinsics! {
        fn every_fourth(rows: &[&[f32; 4]]) -> __m512 {
            let one = _mm512_castps128_ps512(_mm_loadu_ps(rows[0].as_ptr()));
            let two = _mm512_insertf32x4::<1>(one, _mm_loadu_ps(rows[4].as_ptr()));
            let three = _mm512_insertf32x4::<2>(two, _mm_loadu_ps(rows[8].as_ptr()));
            _mm512_insertf32x4::<3>(three, _mm_loadu_ps(rows[12].as_ptr()))
        }
    }
}

impl<const POPCOUNT: bool> Lanes for Avx512<POPCOUNT> {
    type Vector = __m512;
    const VECTORS: usize = 4;
    const BYTE_STEP: usize = 1;
    const INT8_LIMIT: u8 = 127;
    const INT8_OFFSET: u8 = 128;

    #[inline]
    fn new() -> Option<Self> {
        let counts = !POPCOUNT || is_x86_feature_detected!("avx512vpopcntdq");
        (Instructions::Avx512.can_run() && counts).then_some(Self(()))
    }

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "popcnt,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn without_popcount<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "popcnt,avx512bw,avx512dq,avx512vl,avx512vnni,avx512vpopcntdq")]
        fn with_popcount<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where the processor has the instructions.
        unsafe { if POPCOUNT { with_popcount(work) } else { without_popcount(work) } }
    }

    intrinsics! {
        fn splat(word: u32) -> __m512 { _mm512_set1_ps(f32::from_bits(word)) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn subtract(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn divide(a: __m512, b: __m512) -> __m512 { _mm512_div_ps(a, b) }
        fn multiply_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn min(a: __m512, b: __m512) -> __m512 { _mm512_min_ps(a, b) }
        fn max(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn and(a: __m512, b: __m512) -> __m512 { _mm512_and_ps(a, b) }
        fn xor(a: __m512, b: __m512) -> __m512 { _mm512_xor_ps(a, b) }
        fn to_float(integers: __m512) -> __m512 { _mm512_cvtepi32_ps(cast(integers)) }
        fn at_least(a: __m512, b: __m512) -> u32 { _mm512_cmp_ps_mask::<_CMP_GE_OQ>(a, b).into() }

        fn where_at_least(a: __m512, b: __m512, c: __m512) -> __m512 {
            _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_GE_OQ>(a, b), c)
        }

        fn add_products(sums: __m512, first: [__m512; 2], second: [__m512; 2]) -> __m512 {
            cast(_mm512_dpbusd_epi32(cast(sums), cast(first[0]), cast(second[0])))
        }

        fn add_set_bits(sums: __m512, bits: [__m512; 2]) -> __m512 {
            let counts = match POPCOUNT {
                true => _mm512_popcnt_epi32(cast(bits[0])),
                false => cast(cast::<_, [u32; 16]>(bits[0]).map(u32::count_ones)),
            };
            cast(_mm512_add_epi32(cast(sums), counts))
        }

        fn load_halves(halves: &[half::f16]) -> __m512 {
            _mm512_cvtph_ps(bytemuck::pod_read_unaligned(cast_slice(&halves[..16])))
        }

        fn widen(floats: __m512, to: &mut [f64]) -> () {
            let halves = [_mm512_castps512_ps256(floats), _mm512_extractf32x8_ps::<1>(floats)];
            to.copy_from_slice(cast_slice(&[_mm512_cvtps_pd(halves[0]), _mm512_cvtps_pd(halves[1])]));
        }

        fn transpose(rows: &[&[f32; 4]]) -> [__m512; 4] {
            let (a, b) = (Self(()).every_fourth(rows), Self(()).every_fourth(&rows[1..]));
            let (c, d) = (Self(()).every_fourth(&rows[2..]), Self(()).every_fourth(&rows[3..]));
            let (low_ab, high_ab) = (_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
            let (low_cd, high_cd) = (_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
            [
                _mm512_shuffle_ps::<0x44>(low_ab, low_cd),
                _mm512_shuffle_ps::<0xee>(low_ab, low_cd),
                _mm512_shuffle_ps::<0x44>(high_ab, high_cd),
                _mm512_shuffle_ps::<0xee>(high_ab, high_cd),
            ]
        }
    }
}
