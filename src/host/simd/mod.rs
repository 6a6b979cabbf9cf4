//! Vectors of 32-bit words, with a small file for each family of processors. The kernels of the host
//! are written once, on top of [`Lanes`].

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;

use half::f16;

use crate::model::{Element, TOGETHER, half_to_float};

#[cfg(target_arch = "x86_64")]
pub(super) use {avx2::Avx2, avx512::Avx512};

#[cfg(target_arch = "aarch64")]
pub(super) use neon::Neon;
pub(super) use plain::Plain;

/// One set of instructions. A value of it is the proof that the processor has them.
///
/// A lane holds an f32, an i32, or four bytes. The methods are fast only inside [`run`](Self::run),
/// and only if everything between it and them is marked `#[inline(always)]`.
pub(super) trait Lanes: Copy + Send + Sync + 'static {
    type Vector: bytemuck::Pod;
    const COUNT: usize = size_of::<Self::Vector>() / 4;

    /// The vectors of points that fit the registers, beside the sums for six queries.
    const VECTORS: usize;
    /// How many of the two vectors that they are given `add_products` and `add_set_bits` read.
    const BYTE_STEP: usize;
    /// The largest magnitude that `add_products` takes, and what must be added to its first bytes.
    const INT8_LIMIT: u8;
    const INT8_OFFSET: u8;

    /// `None` if the processor lacks these instructions.
    fn new() -> Option<Self>;

    /// Calls `work`, compiled for these instructions.
    fn run<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, word: u32) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn subtract(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn divide(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// a · b + c, rounded once or twice.
    fn multiply_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// Neither may be a NaN.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn to_float(self, integers: Self::Vector) -> Self::Vector;
    /// A bit for each lane in which a ≥ b.
    fn at_least(self, a: Self::Vector, b: Self::Vector) -> u32;
    /// `c` in those lanes, and zero in the others.
    fn where_at_least(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    /// Adds to each lane's integer the products of its four bytes. The second bytes are signed.
    fn add_products(
        self,
        sums: Self::Vector,
        first: [Self::Vector; 2],
        second: [Self::Vector; 2],
    ) -> Self::Vector;

    /// Adds to each lane's integer the number of its bits that are set.
    fn add_set_bits(self, sums: Self::Vector, bits: [Self::Vector; 2]) -> Self::Vector;

    /// Turns four values of each of `COUNT` rows into four columns.
    fn transpose(self, rows: &[&[f32; 4]]) -> [Self::Vector; 4];

    /// Writes the lanes as `COUNT` values of f64.
    fn widen(self, floats: Self::Vector, to: &mut [f64]);

    /// Converts `COUNT` values.
    #[inline(always)]
    fn load_halves(self, halves: &[f16]) -> Self::Vector {
        let mut vector = self.splat(0);
        let floats: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
        floats.iter_mut().zip(halves).for_each(|(to, &half)| *to = half_to_float(half));
        vector
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> Self::Vector {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..Self::COUNT]))
    }

    #[inline(always)]
    fn store(self, vector: Self::Vector, to: &mut [u32]) {
        to[..Self::COUNT].copy_from_slice(bytemuck::cast_slice(&[vector]));
    }
}

/// A type whose values f32 holds exactly.
pub(super) trait Narrow: Element {
    /// Converts `COUNT` of them.
    fn floats<L: Lanes>(lanes: L, values: &[Self]) -> L::Vector;
}

impl Narrow for f32 {
    #[inline(always)]
    fn floats<L: Lanes>(lanes: L, values: &[Self]) -> L::Vector {
        lanes.load(bytemuck::cast_slice(values))
    }
}

impl Narrow for f16 {
    #[inline(always)]
    fn floats<L: Lanes>(lanes: L, values: &[Self]) -> L::Vector {
        lanes.load_halves(values)
    }
}

macro_rules! narrow_bytes {
    ($($type:ty),*) => {$(
        impl Narrow for $type {
            #[inline(always)]
            fn floats<L: Lanes>(lanes: L, values: &[Self]) -> L::Vector {
                let mut words = [0; TOGETHER];
                for (word, &value) in words.iter_mut().zip(&values[..L::COUNT]) {
                    *word = i32::from(value).cast_unsigned();
                }
                lanes.to_float(lanes.load(&words))
            }
        }
    )*};
}
narrow_bytes!(u8, i8);

/// Evaluates `$body` with `$lanes` as the type that stands for these instructions.
macro_rules! with_lanes {
    ($instructions:expr, $lanes:ident => $body:expr) => {{
        use $crate::host::simd;
        macro_rules! with {
            ($type:ty) => {{
                type $lanes = $type;
                $body
            }};
        }
        match $instructions {
            #[cfg(target_arch = "x86_64")]
            $crate::model::Instructions::Avx512 => with!(simd::Avx512<false>),
            #[cfg(target_arch = "x86_64")]
            $crate::model::Instructions::AvxVnni => with!(simd::Avx2<true>),
            #[cfg(target_arch = "x86_64")]
            $crate::model::Instructions::Avx2 => with!(simd::Avx2<false>),
            #[cfg(target_arch = "aarch64")]
            $crate::model::Instructions::NeonDot => with!(simd::Neon<true>),
            #[cfg(target_arch = "aarch64")]
            $crate::model::Instructions::Neon => with!(simd::Neon<false>),
            _ => with!(simd::Plain),
        }
    }};
}
pub(super) use with_lanes;

/// Evaluates `$body`, compiled for instructions that are present, with `$lanes` as their value.
macro_rules! in_lanes {
    ($instructions:expr, $lanes:ident => $body:expr) => {
        $crate::host::simd::with_lanes!($instructions, Own => {
            let $lanes = <Own as $crate::host::simd::Lanes>::new().expect("they are present");
            $crate::host::simd::Lanes::run($lanes, #[inline(always)] || $body)
        })
    };
}
pub(super) use in_lanes;

/// Writes methods that consist of intrinsics, for a type whose values prove that those are there.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` exists only where the processor has the instructions, and memory is
            // reached only through references.
            unsafe { $body }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use intrinsics;
