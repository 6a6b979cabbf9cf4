//! The clouds of an index, as one shard has them.

use std::ops::Range;

use crate::model::{Clouds, Scatter};

/// The parts of the clouds that lie in one shard.
#[derive(Default)]
pub(crate) struct ShardClouds {
    pub starts: Vec<u32>,
    pub strides: Vec<u32>,
}

impl ShardClouds {
    pub fn new(clouds: &Clouds, rows: Range<usize>) -> Self {
        let starts = clouds.starts_within(rows);
        let stride = |pair: &[u32]| Scatter::new((pair[1] - pair[0]) as usize).stride as u32;
        Self { strides: starts.windows(2).map(stride).collect(), starts }
    }

    pub fn count(&self) -> usize {
        self.strides.len()
    }

    pub fn size(&self, cloud: usize) -> usize {
        (self.starts[cloud + 1] - self.starts[cloud]) as usize
    }

    /// Where each cloud starts if each starts a tile, and then where the last tile ends.
    pub fn positions(&self, tile: usize) -> Vec<u32> {
        let mut end = 0;
        let ends = (0..self.count()).map(|cloud| {
            end += self.size(cloud).next_multiple_of(tile) as u32;
            end
        });
        std::iter::once(0).chain(ends).collect()
    }
}
