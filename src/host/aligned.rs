//! Values that start a cache line. A vector that lies across two lines loads and stores half as fast.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::model::{Result, zeroed_vec};

/// The values of a line.
const LINE: usize = 8;

/// It takes a little more memory and skips the start, since an allocator is slow to align.
pub(super) struct Aligned<T> {
    values: Vec<f64>,
    length: usize,
    _of: PhantomData<T>,
}

impl<T> Default for Aligned<T> {
    fn default() -> Self {
        Self { values: Vec::new(), length: 0, _of: PhantomData }
    }
}

impl<T: Pod> Aligned<T> {
    const VALUES: usize = size_of::<T>() / size_of::<f64>();

    pub fn zeroed(length: usize) -> Self {
        let values = vec![0.0; if length > 0 { length * Self::VALUES + LINE } else { 0 }];
        Self { values, length, _of: PhantomData }
    }

    /// The same for a length that there may be no room for.
    pub fn try_zeroed(length: usize) -> Result<Self> {
        Ok(Self { values: zeroed_vec(length * Self::VALUES + LINE)?, length, _of: PhantomData })
    }

    /// Gives it this length. Its entries stay only if it had that already.
    #[inline]
    pub fn room_for(&mut self, length: usize) -> &mut [T] {
        if length > 0 && self.values.len() < length * Self::VALUES + LINE {
            *self = Self::zeroed(length);
        }
        self.length = length;
        self
    }

    #[inline(always)]
    fn range(&self) -> std::ops::Range<usize> {
        let skipped = self.values.as_ptr().addr().wrapping_neg() / size_of::<f64>() % LINE;
        skipped..skipped + self.length * Self::VALUES
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.values.get(self.range()).map(bytemuck::cast_slice).unwrap_or_default()
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let range = self.range();
        self.values.get_mut(range).map(bytemuck::cast_slice_mut).unwrap_or_default()
    }
}
