//! Deals the queries of a class to chunks, and those of a chunk to the work-groups of a scan.

use std::ops::Range;

use super::scanner::ScanKernel;
use crate::compute::Resident;
use crate::kernels::LISTED;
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
    /// As in `common.cl`, and the cloud or the home of each. There is no list if the index is one cloud.
    pub list: Vec<[u32; 4]>,
    pub runs: Vec<usize>,
    /// Those of its class.
    pub homes: Option<&'a Resident>,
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
        Blocks { rows, size: self.size, list: Vec::new(), runs: Vec::new(), homes: None }
    }

    /// The same where each block has tiles of its own, given its rows.
    pub fn each_with(self, rows: &[u32], tiles_of: impl Fn(&[u32]) -> Range<u32>) -> Blocks<'_> {
        let block = |(own, first): (&[u32], u32)| {
            let Range { start, end } = tiles_of(own);
            [first, own.len() as u32, start, end - start]
        };
        let list = rows.chunks(self.size).zip((0..).step_by(self.size)).map(block).collect();
        Blocks { list, ..self.unlisted(rows) }
    }

    /// Cuts a class into chunks of listed blocks, given the tiles for each of its runs.
    pub fn listed<'c>(
        self,
        class: &'c Class<'_>,
        most_queries: usize,
        tiles_of: impl Fn(usize) -> Range<u32>,
    ) -> Vec<Blocks<'c>> {
        let Self { size, most_blocks } = self;
        let (mut chunks, mut list, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut start, mut slots) = (0, 0);
        for &(run, mut left) in &class.runs {
            let tiles = tiles_of(run);
            while left > 0 {
                let taken = left.min(size).min(most_queries - slots);
                list.push([slots as u32, taken as u32, tiles.start, tiles.end - tiles.start]);
                runs.push(run);
                (slots, left) = (slots + taken, left - taken);
                let is_full = slots == most_queries || list.len() == most_blocks;
                if is_full || start + slots == class.rows.len() {
                    let rows = &class.rows[start..start + slots];
                    let (list, runs) = (std::mem::take(&mut list), std::mem::take(&mut runs));
                    chunks.push(Blocks { rows, size, list, runs, homes: class.homes.as_ref() });
                    (start, slots) = (start + slots, 0);
                }
            }
        }
        chunks
    }
}
