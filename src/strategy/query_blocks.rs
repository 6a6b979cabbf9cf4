//! Cuts a search's queries into blocks, for kernels in which a work-group has those of one cloud.

use std::ops::Range;

use super::shard_search::ShardSearch;
use crate::system::parallel;

/// The words of a listed block, as `block_of_queries` in `search.cl` reads them.
const BLOCK_WORDS: usize = 4;

pub(super) struct QueryBlocks {
    /// The encoded search, and then the list of blocks if there are several clouds.
    pub words: Vec<u32>,
    /// Where that list starts, or 0.
    pub listed_at: usize,
    pub count: usize,
    size: usize,
    queries: usize,
}

impl QueryBlocks {
    pub fn new(on: &ShardSearch<'_>, size: usize) -> Self {
        let (mut words, queries) = (on.encoded.clone(), on.queries.count);
        if on.query_starts.len() == 2 {
            return Self { words, listed_at: 0, count: queries.div_ceil(size), size, queries };
        }
        for (own, points) in on.query_starts.windows(2).zip(on.points().clouds.starts.windows(2)) {
            for block in parallel::ranges((own[1] - own[0]) as usize, size) {
                let first = own[0] + block.start as u32;
                words.extend([first, block.len() as u32, points[0], points[1] - points[0]]);
            }
        }
        let listed_at = on.encoded.len();
        Self { count: (words.len() - listed_at) / BLOCK_WORDS, words, listed_at, size, queries }
    }

    /// The queries of these blocks.
    pub fn rows(&self, blocks: &Range<usize>) -> Range<usize> {
        let first_of = |block: usize| match self.listed_at {
            _ if block == self.count => self.queries,
            0 => block * self.size,
            at => self.words[at + block * BLOCK_WORDS] as usize,
        };
        first_of(blocks.start)..first_of(blocks.end)
    }
}
