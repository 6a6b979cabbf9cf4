//! AVX2, with or without AVX-VNNI.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice};

use super::{Lanes, intrinsics};
use crate::model::Instructions;

#[derive(Clone, Copy)]
pub(in crate::host) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    intrinsics! {
        fn set_bits_of_bytes(bits: __m256) -> __m256i {
            let of_nibbles = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
            let (table, nibble) = (_mm256_broadcastsi128_si256(of_nibbles), _mm256_set1_epi8(15));
            let low = _mm256_and_si256(cast(bits), nibble);
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(cast(bits)), nibble);
            _mm256_add_epi8(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high))
        }

        fn add_halves(sums: __m256, halves: __m256i) -> __m256 {
            cast(_mm256_add_epi32(cast(sums), _mm256_madd_epi16(halves, _mm256_set1_epi16(1))))
        }
    }
}

impl<const VNNI: bool> Lanes for Avx2<VNNI> {
    type Vector = __m256;
    const VECTORS: usize = 2;
    const BYTE_STEP: usize = if VNNI { 1 } else { 2 };
    // Without VNNI, four products are summed in 16 bits, and 4 · 127 · 63 just fits.
    const INT8_LIMIT: u8 = if VNNI { 127 } else { 63 };
    const INT8_OFFSET: u8 = Self::INT8_LIMIT + 1;

    #[inline]
    fn new() -> Option<Self> {
        if VNNI { Instructions::AvxVnni } else { Instructions::Avx2 }.can_run().then_some(Self(()))
    }

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,popcnt")]
        fn without_vnni<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,fma,f16c,popcnt,avxvnni")]
        fn with_vnni<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where the processor has the instructions.
        unsafe { if VNNI { with_vnni(work) } else { without_vnni(work) } }
    }

    intrinsics! {
        fn splat(word: u32) -> __m256 { _mm256_set1_ps(f32::from_bits(word)) }
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn subtract(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn divide(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn multiply_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn min(a: __m256, b: __m256) -> __m256 { _mm256_min_ps(a, b) }
        fn max(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn and(a: __m256, b: __m256) -> __m256 { _mm256_and_ps(a, b) }
        fn xor(a: __m256, b: __m256) -> __m256 { _mm256_xor_ps(a, b) }
        fn to_float(integers: __m256) -> __m256 { _mm256_cvtepi32_ps(cast(integers)) }

        fn at_least(a: __m256, b: __m256) -> u32 {
            _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(a, b)).cast_unsigned()
        }

        fn where_at_least(a: __m256, b: __m256, c: __m256) -> __m256 {
            _mm256_and_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(a, b), c)
        }

        fn add_products(sums: __m256, first: [__m256; 2], second: [__m256; 2]) -> __m256 {
            if VNNI {
                return cast(_mm256_dpbusd_avx_epi32(cast(sums), cast(first[0]), cast(second[0])));
            }
            let one = _mm256_maddubs_epi16(cast(first[0]), cast(second[0]));
            let other = _mm256_maddubs_epi16(cast(first[1]), cast(second[1]));
            Self(()).add_halves(sums, _mm256_add_epi16(one, other))
        }

        fn add_set_bits(sums: __m256, bits: [__m256; 2]) -> __m256 {
            let mut counts = Self(()).set_bits_of_bytes(bits[0]);
            if Self::BYTE_STEP == 2 {
                counts = _mm256_add_epi8(counts, Self(()).set_bits_of_bytes(bits[1]));
            }
            Self(()).add_halves(sums, _mm256_maddubs_epi16(counts, _mm256_set1_epi8(1)))
        }

        fn load_halves(halves: &[half::f16]) -> __m256 {
            _mm256_cvtph_ps(bytemuck::pod_read_unaligned(cast_slice(&halves[..8])))
        }

        fn widen(floats: __m256, to: &mut [f64]) -> () {
            let halves = [_mm256_castps256_ps128(floats), _mm256_extractf128_ps::<1>(floats)];
            to.copy_from_slice(cast_slice(&[_mm256_cvtps_pd(halves[0]), _mm256_cvtps_pd(halves[1])]));
        }

        fn transpose(rows: &[&[f32; 4]]) -> [__m256; 4] {
            let a = _mm256_set_m128(_mm_loadu_ps(rows[4].as_ptr()), _mm_loadu_ps(rows[0].as_ptr()));
            let b = _mm256_set_m128(_mm_loadu_ps(rows[5].as_ptr()), _mm_loadu_ps(rows[1].as_ptr()));
            let c = _mm256_set_m128(_mm_loadu_ps(rows[6].as_ptr()), _mm_loadu_ps(rows[2].as_ptr()));
            let d = _mm256_set_m128(_mm_loadu_ps(rows[7].as_ptr()), _mm_loadu_ps(rows[3].as_ptr()));
            let (low_ab, high_ab) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (low_cd, high_cd) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            [
                _mm256_shuffle_ps::<0x44>(low_ab, low_cd),
                _mm256_shuffle_ps::<0xee>(low_ab, low_cd),
                _mm256_shuffle_ps::<0x44>(high_ab, high_cd),
                _mm256_shuffle_ps::<0xee>(high_ab, high_cd),
            ]
        }
    }
}
