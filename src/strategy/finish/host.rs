//! Finishing on the host, for a device without fp64.

use std::collections::BTreeSet;
use std::sync::MutexGuard;

use super::contract::{Finish, ResultSlots};
use super::shortlist::shortlist;
use crate::compute::Run;
use crate::host::{Originals, Outcome, Provenance, search_all_pairs};
use crate::model::{Result, ResultRows};
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

pub(crate) struct OnHost<'a> {
    pub originals: Originals<'a>,
    pub results: ResultRows<'a>,
    /// Keeps a search's other feeder off the device, until this one turns to the host's work.
    pub turn: Option<MutexGuard<'a, ()>>,
}

impl Finish for OnHost<'_> {
    fn candidates(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome> {
        let (first_wave, gain) = (screened.plan.first_wave, screened.format.gain());
        let provenance = Provenance { first_wave, gain, prefers_low_rows: false };
        let (originals, rows) = (self.originals, screened.chunk.rows);
        let shortlists = shortlist(run, on, screened)?;
        self.turn = None;
        let Outcome { mut scored, mut unsettled, .. } = originals.prove_each(
            rows,
            |slot| shortlists.of(slot),
            provenance,
            &mut self.results,
        )?;
        if !unsettled.is_empty() {
            // Ties can outgrow a shortlist, and a metric such as `jaccard` can reach past its radius.
            let left = BTreeSet::from_iter(unsettled.iter().map(|&(row, _)| row));
            let (slots, rows): (Vec<_>, Vec<_>) =
                rows.iter().copied().enumerate().filter(|(_, row)| left.contains(row)).unzip();
            let lists = screened.read_candidates(run, &slots)?;
            let again = originals.prove_each(
                &rows,
                |nth| lists[nth].clone(),
                provenance,
                &mut self.results,
            )?;
            (scored, unsettled) = (scored + again.scored, again.unsettled);
        }
        Ok(Outcome { candidates: shortlists.listed, scored, unsettled })
    }

    fn all_pairs(&mut self, run: &mut Run<'_>, _on: &ShardSearch<'_>, rows: &[u32]) -> Result<()> {
        self.turn = None;
        run.report.rescored += search_all_pairs(self.originals.task, rows, &mut self.results)?;
        Ok(())
    }

    fn on_host(&mut self) -> Option<(Originals<'_>, ResultRows<'_>)> {
        self.turn = None;
        Some((self.originals, self.results.reborrow()))
    }

    fn results(&self) -> Option<ResultSlots<'_>> {
        None
    }

    fn originals(&self) -> Option<Originals<'_>> {
        Some(self.originals)
    }
}
