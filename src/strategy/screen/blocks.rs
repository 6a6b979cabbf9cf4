//! Deals the queries of a class to chunks, and those of a chunk to the work-groups of a scan.

use super::scanner::ScanKernel;
use crate::index::Homed;
use crate::kernels::LISTED;
use crate::plan::ShardClouds;
use crate::strategy::classes::Class;

/// The size of a block of queries, and how many a chunk may have.
#[derive(Clone, Copy)]
pub(super) struct Blocking {
    pub size: usize,
    pub most_blocks: usize,
}

/// The queries of one chunk, in blocks.
pub(super) struct Blocks<'a> {
    pub rows: &'a [u32],
    pub size: usize,
    /// As in `common.cl`, but by cells with a region in the place of the first tile. There is no list if the index is one cloud.
    pub list: Vec<[u32; 4]>,
    /// By cells, the queries of its class, and how many of those come before it.
    pub homed: Option<(&'a Homed, usize)>,
}

impl Blocks<'_> {
    pub fn count(&self) -> usize {
        if self.list.is_empty() { self.rows.len().div_ceil(self.size) } else { self.list.len() }
    }

    /// The `query_count` argument.
    pub fn query_count(&self) -> u32 {
        if self.list.is_empty() { self.rows.len() as u32 } else { LISTED }
    }
}

impl Blocking {
    /// Blocks no larger than the kernel's, and as even as it allows, for chunks of so many queries.
    pub fn new(kernel: &ScanKernel, class: &Class<'_>, queries: usize) -> Self {
        let counts = || class.runs.iter().map(|&(_, count)| count);
        let longest = counts().max().unwrap_or(1).min(queries);
        let size = Self::of_one_cloud(kernel, longest).size;
        let all_blocks: usize = counts().map(|count| count.div_ceil(size)).sum();
        Self { size, most_blocks: (all_blocks * queries).div_ceil(class.rows.len()) }
    }

    /// The same where all the queries are of one cloud.
    pub fn of_one_cloud(kernel: &ScanKernel, queries: usize) -> Self {
        let size =
            queries.div_ceil(kernel.shape.blocks(queries)).next_multiple_of(kernel.query_tile);
        Self { size, most_blocks: queries.div_ceil(size) }
    }

    /// A chunk of an index that is one cloud.
    pub fn unlisted(self, rows: &[u32]) -> Blocks<'_> {
        Blocks { rows, size: self.size, list: Vec::new(), homed: None }
    }

    /// Cuts a class into chunks, for points that are packed in tiles of this size.
    pub fn chunks<'c>(
        self,
        class: &'c Class<'_>,
        most_queries: usize,
        clouds: &ShardClouds,
        tile: usize,
    ) -> Vec<Blocks<'c>> {
        let Self { size, most_blocks } = self;
        if clouds.count() == 1 && class.homed.is_none() {
            return class.rows.chunks(most_queries).map(|rows| self.unlisted(rows)).collect();
        }
        let positions = clouds.positions(tile);
        let (mut chunks, mut list, mut start, mut slots) = (Vec::new(), Vec::new(), 0, 0);
        for &(cloud, mut left) in &class.runs {
            let (first_tile, tiles) = match class.homed.is_none() {
                true => (positions[cloud] as usize / tile, clouds.size(cloud).div_ceil(tile)),
                false => (cloud, 0),
            };
            while left > 0 {
                let taken = left.min(size).min(most_queries - slots);
                list.push([slots, taken, first_tile, tiles].map(|value| value as u32));
                (slots, left) = (slots + taken, left - taken);
                let is_full = slots == most_queries || list.len() == most_blocks;
                if is_full || start + slots == class.rows.len() {
                    let rows = &class.rows[start..start + slots];
                    let homed = class.homed.as_ref().map(|homed| (homed, start));
                    chunks.push(Blocks { rows, size, list: std::mem::take(&mut list), homed });
                    (start, slots) = (start + slots, 0);
                }
            }
        }
        chunks
    }
}
