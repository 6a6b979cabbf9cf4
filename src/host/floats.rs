//! An f32 for each row of a group.

use std::array::from_fn;

use super::simd::Lanes;
use crate::model::TOGETHER;

/// The most vectors that a group fills.
pub(super) const MOST_VECTORS: usize = 4;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Floats(pub [f32; TOGETHER]);

impl Floats {
    #[inline(always)]
    pub fn map(mut self, each: impl Fn(f32) -> f32) -> Self {
        for value in &mut self.0 {
            *value = each(*value);
        }
        self
    }

    #[inline(always)]
    pub fn vector<L: Lanes>(&self, lanes: L, nth: usize) -> L::Vector {
        lanes.load(bytemuck::cast_slice(&self.0[nth * L::COUNT..]))
    }

    #[inline(always)]
    pub fn set_vector<L: Lanes>(&mut self, lanes: L, nth: usize, vector: L::Vector) {
        lanes.store(vector, bytemuck::cast_slice_mut(&mut self.0[nth * L::COUNT..]));
    }
}

/// Joins a group's values by halves, which vectorises. A loop over the halves is not always unrolled.
#[inline(always)]
pub(super) fn by_halves<T: Copy>(values: [T; TOGETHER], join: &impl Fn(T, T) -> T) -> T {
    let eight: [T; 8] = from_fn(|at| join(values[at], values[at + 8]));
    let four: [T; 4] = from_fn(|at| join(eight[at], eight[at + 4]));
    join(join(four[0], four[2]), join(four[1], four[3]))
}

/// The values of some groups, one after another.
#[inline(always)]
pub(super) fn flat(groups: &[Floats]) -> &[f32] {
    bytemuck::cast_slice(groups)
}

#[inline(always)]
pub(super) fn flat_mut(groups: &mut [Floats]) -> &mut [f32] {
    bytemuck::cast_slice_mut(groups)
}
