//! An f32 for each row of a group.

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

/// The values of some groups, one after another.
#[inline(always)]
pub(super) fn flat(groups: &[Floats]) -> &[f32] {
    bytemuck::cast_slice(groups)
}

#[inline(always)]
pub(super) fn flat_mut(groups: &mut [Floats]) -> &mut [f32] {
    bytemuck::cast_slice_mut(groups)
}
