//! Adds up the lengths of lists on the device, to where each starts.

use crate::compute::{Buffer, Groups, Run};
use crate::kernels::{AddUp, SumBlocks, tallies_source};
use crate::model::Result;

const LEAST_BLOCK: usize = 1024;
const MOST_BLOCKS: usize = 1024;

/// A work-group adds up so many blocks sooner than a second launch starts.
const FEW_BLOCKS: usize = 10;

pub(super) const SUMS_BYTES: usize = 16 * MOST_BLOCKS;

/// So many lengths, each of which is word `word` of `stride` words.
pub(super) struct Lengths<'a> {
    pub buffer: &'a Buffer,
    pub stride: usize,
    pub word: usize,
    pub count: usize,
}

/// The total and the greatest length also go to the summary, which is a buffer and a word in it.
pub(super) fn add_up(
    run: &mut Run<'_>,
    Lengths { buffer: lengths, stride, word, count }: Lengths<'_>,
    [sums, starts]: [&Buffer; 2],
    (summary_space, summary_at): (&Buffer, usize),
) -> Result<()> {
    let program = run.program(&tallies_source(run.limits()))?;
    let block = count.div_ceil(MOST_BLOCKS).max(LEAST_BLOCK).min(count);
    let blocks = Groups { count: count.div_ceil(block), entries: block };
    let has_sums = blocks.count > FEW_BLOCKS;
    if has_sums {
        let kernel = SumBlocks { lengths, sums, stride, word, count, block };
        run.launch_groups("offsets", &program, blocks, &kernel)?;
    }
    let kernel = AddUp {
        lengths,
        sums,
        starts,
        summary_space,
        summary_at,
        has_sums,
        stride,
        word,
        count,
        block,
    };
    run.launch_groups("offsets", &program, blocks, &kernel)
}
