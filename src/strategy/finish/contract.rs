//! What strategies need from whoever finishes.

use crate::compute::{Buffer, Run};
use crate::host::{Originals, Outcome};
use crate::model::{Result, ResultRows};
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

    /// The caller's values and the rows for the results, if the host finishes.
    fn on_host(&mut self) -> Option<(Originals<'_>, ResultRows<'_>)>;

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
