//! Takes a chunk's queries through a pass or two, and proves their answers from the candidates.

use super::hit_list::HitList;
use super::packed::{Packed, Region};
use super::packer::Packer;
use super::pass::Pass;
use super::scanner::Scanner;
use super::screening::{Guessing, Screening};
use crate::host::finish::{Candidates, Case, Originals, Provenance};
use crate::host::task::{Assignment, Chunk, Outcome};
use crate::model::{Gauge, Pull, Result, Role};

pub(in crate::host) fn search(
    assignment: &Assignment<'_>,
    scanner: &Scanner,
    packed: &Packed,
) -> Result<Outcome> {
    let screening = Screening::new(assignment.task, scanner, packed);
    screening.share_out(assignment, |chunk| screening.settle(assignment, &chunk))
}

impl Screening<'_> {
    /// A query whose guess was too small gets a second attempt.
    fn settle(&self, assignment: &Assignment<'_>, chunk: &Chunk<'_>) -> Result<Outcome> {
        let originals = Originals { task: self.task, frame: &self.packed.regions[0].frame };
        let gain = self.scanner.packing.layout.format.gain();
        let provenance = Provenance { first_wave: self.k, gain, prefers_low_rows: false };
        let mut outcome = Outcome::default();
        let mut attempt = |queries: &[(u32, f32)], guessing| {
            let (mut cases, overrun): (Vec<_>, Vec<_>) = self
                .screen(chunk, queries, guessing)?
                .into_iter()
                .partition(|case| case.candidates.is_complete);
            let own = originals.prove(&mut cases, provenance, assignment.results)?;
            outcome.unsettled.extend(overrun.iter().map(|case| (case.row, f32::INFINITY)));
            outcome.scored += own.scored;
            Result::Ok(own.unsettled)
        };
        let all = Vec::from_iter(chunk.rows.iter().map(|&row| (row, f32::INFINITY)));
        let (known, unknown): (Vec<_>, Vec<_>) =
            attempt(&all, Guessing::Boldly)?.into_iter().partition(|(_, reach)| reach.is_finite());
        let mut left = Vec::new();
        for (queries, guessing) in [(known, Guessing::Never), (unknown, Guessing::Safely)] {
            if !queries.is_empty() {
                left.extend(attempt(&queries, guessing)?);
            }
        }
        outcome.unsettled.extend(left);
        Ok(outcome)
    }

    /// Finds the candidates of each query, which comes with a radius that holds its answer.
    pub fn screen(
        &self,
        chunk: &Chunk<'_>,
        queries: &[(u32, f32)],
        guessing: Guessing,
    ) -> Result<Vec<Case>> {
        let lists = self.find_hits(chunk, queries, guessing)?;
        let case =
            |(&(row, _), (list, gauge))| Case { row, gauge, candidates: self.select(row, list) };
        Ok(queries.iter().zip(lists).map(case).collect())
    }

    pub fn find_hits(
        &self,
        chunk: &Chunk<'_>,
        queries: &[(u32, f32)],
        guessing: Guessing,
    ) -> Result<Vec<(HitList, Gauge)>> {
        let Self { task, scanner, packed, labels, .. } = self;
        let (search, layout) = (&task.search, scanner.packing.layout);
        let rows = Vec::from_iter(queries.iter().map(|&(row, _)| row));
        let mut bounds = packed.cells.as_ref().map(|cells| cells.bounds(task.queries, &rows));
        // int8 has no room for a query even once it is pulled in, and a radius search takes lengths as they are.
        let may_pull =
            !layout.format.is_integer() && search.harvest.is_none() && Pull::serves(search.space);
        let (frame, listed) = (&packed.regions[0].frame, rows.iter().map(|&row| row as usize));
        let turned = packed
            .turning
            .as_ref()
            .map(|own| own.apply((task.queries, Role::Queries), listed, frame));
        let mut packer = Packer::new(scanner, frame, Role::Queries);
        let mut units = Vec::with_capacity(queries.len() * layout.units());
        let (lists, gauges): (Vec<_>, Vec<_>) = (queries.iter().enumerate())
            .map(|(nth, &(row, radius))| {
                let number =
                    bounds.as_ref().map_or(0, |own| packed.region_of(own.homes[nth] as usize));
                let Region { frame, longest } = &packed.regions[number];
                packer.move_to(frame);
                let (all, at) =
                    turned.as_ref().map_or((task.queries, row as usize), |own| (own.into(), nth));
                let own = packer.pack_among(all, at, may_pull.then_some(*longest));
                units.extend_from_slice(own.units);
                bounds.iter_mut().for_each(|bounds| bounds.regauge(nth, own.gauge));
                let given = own.gauge.length(search.space, search.scanned_radius(row as usize));
                let label =
                    labels.as_ref().map_or(0, |all| all.queries[search.query_index(row as usize)]);
                (HitList::new(&self.ruler, (own.facts, label), radius.min(given)), own.gauge)
            })
            .unzip();

        let pass = Pass { screening: self, chunk, rows, units: &units, guessing };
        Ok(pass.run(lists, bounds)?.into_iter().zip(gauges).collect())
    }

    /// Gives each hit its lower bound.
    fn select(&self, row: u32, mut list: HitList) -> Candidates {
        self.vet(row, &mut list);
        list.prune();
        let HitList { facts, radius, hits, is_overrun, .. } = list;
        let candidates = hits.into_iter().map(|hit| {
            let point = self.packed.origins[hit.position as usize];
            (self.ruler.bound.lower_bound(facts, point.facts, hit.score), point.row)
        });
        Candidates { list: candidates.collect(), radius, is_complete: !is_overrun }
    }
}
