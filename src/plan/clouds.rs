//! The clouds of an index, as one shard has them.

use std::ops::Range;

use crate::model::{Clouds, Scatter};

/// The parts of the clouds that lie in one shard.
#[derive(Default)]
pub(crate) struct ShardClouds {
    pub starts: Vec<u32>,
    pub strides: Vec<u32>,
    /// How many have points here, and the most points that one has.
    pub occupied: usize,
    pub largest: usize,
}

impl ShardClouds {
    pub fn new(clouds: &Clouds, rows: Range<usize>) -> Self {
        let starts = clouds.starts_within(rows);
        // Clouds are often of one size, and finding a stride takes many divisions.
        let mut last = (0, Scatter::new(0).stride as u32);
        let stride = |pair: &[u32]| {
            let size = (pair[1] - pair[0]) as usize;
            if size != last.0 {
                last = (size, Scatter::new(size).stride as u32);
            }
            last.1
        };
        let sizes = starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
        let (occupied, largest) =
            (sizes.clone().filter(|&size| size > 0).count(), sizes.max().unwrap_or(0));
        Self { strides: starts.windows(2).map(stride).collect(), starts, occupied, largest }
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
