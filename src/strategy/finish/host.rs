//! Finishing on the host, for a device without fp64.

use super::contract::{Finish, ResultSlots};
use crate::compute::Run;
use crate::host::{AllPairs, Originals, Outcome, Prover};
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
        on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome> {
        let (rows, lists) = (screened.chunk.rows, screened.read_candidates(run)?);
        let (first_wave, gain) = (screened.plan.first_wave, screened.format.gain());
        let judge = |prover: &mut Prover<'_>, list| prover.judge_screen(list, first_wave, gain);
        self.originals.prove_each(&on.search, rows, lists, &mut self.results, judge)
    }

    fn all_pairs(&mut self, run: &mut Run<'_>, on: &ShardSearch<'_>, rows: &[u32]) -> Result<()> {
        let Originals { points, offset, queries, .. } = self.originals;
        let all_pairs = AllPairs { points, offset, queries, search: on.search };
        run.report.rescored += all_pairs.run(rows, &mut self.results)?;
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
