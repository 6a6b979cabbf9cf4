//! What strategies need from whoever finishes.

use std::ops::Range;

use crate::compute::{Buffer, Run};
use crate::host::{Originals, Outcome};
use crate::model::Result;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// Scores in f64, orders and writes the results. It is chosen once for a shard's search, so no
/// strategy asks whether the device has fp64.
pub(crate) trait Finish {
    /// Answers from a screen's candidates.
    fn candidates(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome>;

    /// Answers these ascending queries from every point.
    fn all_pairs(&mut self, run: &mut Run<'_>, on: &ShardSearch<'_>, rows: &[u32]) -> Result<()>;

    /// Where a walk writes what it finds.
    fn walk_output(&self) -> WalkOutput<'_>;

    /// Answers a range of queries from what a walk wrote, and returns those that it cannot prove.
    fn walked(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        rows: Range<usize>,
        written: ResultSlots<'_>,
    ) -> Result<Vec<u32>>;

    /// Where kernels may write final results, if the device finishes.
    fn results(&self) -> Option<ResultSlots<'_>>;

    /// The caller's values, if the device does not hold them.
    fn originals(&self) -> Option<Originals<'_>>;
}

/// Buffers with a row of indices and a row of distances for each query.
#[derive(Clone, Copy)]
pub(crate) struct ResultSlots<'a> {
    pub indices: &'a Buffer,
    pub distances: &'a Buffer,
}

#[derive(Clone, Copy)]
pub(crate) enum WalkOutput<'a> {
    /// The walk measures in f64, and writes the results themselves.
    Results(ResultSlots<'a>),
    /// It writes to scratch the rows with the smallest f32 sums, so many more than k.
    Spare(usize),
}
