//! Finishing on the host, for a device without fp64.

use std::ops::Range;

use super::contract::{Finish, ResultSlots, WalkOutput};
use crate::compute::Run;
use crate::host::{AllPairs, Originals, Outcome, Prover};
use crate::model::{Result, ResultRows};
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// How many more than k a walk in f32 finds, so that the k best among them can be proven.
const SPARE_MATCHES: usize = 8;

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

    fn walk_output(&self) -> WalkOutput<'_> {
        WalkOutput::Spare(SPARE_MATCHES)
    }

    fn walked(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        rows: Range<usize>,
        written: ResultSlots<'_>,
    ) -> Result<Vec<u32>> {
        let rows: Vec<u32> = (rows.start as u32..rows.end as u32).collect();
        let each = on.search.k + SPARE_MATCHES;
        let found: Vec<u32> = run.read(written.indices, rows.len() * each)?;
        let sums: Vec<f32> = run.read(written.distances, rows.len() * each)?;
        let lists = found.chunks(each).zip(sums.chunks(each)).collect();
        let judge = |prover: &mut Prover<'_>, (found, sums)| prover.judge_walk(found, sums);
        let outcome =
            self.originals.prove_each(&on.search, &rows, lists, &mut self.results, judge)?;
        run.report.rescored += found.len() as u64;
        Ok(outcome.unsettled.into_iter().map(|(row, _)| row).collect())
    }

    fn results(&self) -> Option<ResultSlots<'_>> {
        None
    }

    fn originals(&self) -> Option<Originals<'_>> {
        Some(self.originals)
    }
}
