//! Finishing on the host, for a device without fp64.

use super::contract::{Finish, ResultSlots};
use crate::compute::Run;
use crate::host::{Originals, Outcome, Provenance, search_all_pairs};
use crate::model::{Result, ResultRows};
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

pub(crate) struct OnHost<'a> {
    pub originals: Originals<'a>,
    pub results: ResultRows<'a>,
}

impl Finish for OnHost<'_> {
    fn candidates(
        &mut self,
        run: &mut Run<'_>,
        _on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome> {
        let (rows, lists) = (screened.chunk.rows, screened.read_candidates(run)?);
        let (first_wave, gain) = (screened.plan.first_wave, screened.format.gain());
        let provenance = Provenance { first_wave, gain, prefers_low_rows: false };
        self.originals.prove_each(rows, lists, provenance, &mut self.results)
    }

    fn all_pairs(&mut self, run: &mut Run<'_>, _on: &ShardSearch<'_>, rows: &[u32]) -> Result<()> {
        run.report.rescored += search_all_pairs(self.originals.task, rows, &mut self.results)?;
        Ok(())
    }

    fn on_host(&mut self) -> Option<(Originals<'_>, ResultRows<'_>)> {
        Some((self.originals, self.results.reborrow()))
    }

    fn results(&self) -> Option<ResultSlots<'_>> {
        None
    }

    fn originals(&self) -> Option<Originals<'_>> {
        Some(self.originals)
    }
}
