//! A screened search on the host: its chunks, their attempts, and the candidates that those leave.

use std::borrow::Cow;

use super::hit_list::{HitList, Ruler};
use super::packed::Packed;
use super::packer::Packer;
use super::pass::Pass;
use super::scan::QUERY_MULTIPLE;
use super::scanner::Scanner;
use crate::host::finish::{Candidates, Case, Originals, Provenance};
use crate::host::task::{Assignment, Chunk, Chunking, Outcome, Task};
use crate::model::{PairBound, Result, Role, Scatter};

/// The units of a chunk of queries, which should stay in the second cache.
const CHUNK_UNITS: usize = 1 << 16;

/// The rows from which the share that a mask allows is guessed.
const SAMPLED_ROWS: usize = 64;

pub(super) struct Screening<'a> {
    pub task: Task<'a>,
    pub scanner: &'a Scanner,
    pub packed: &'a Packed,
    pub biases: Cow<'a, [u32]>,
    /// Whether the hits still have to pass the filters.
    pub vets: bool,
    pub ruler: Ruler,
    /// It counts a query's own point, where that is to be left out.
    pub k: usize,
}

/// How a scan comes by its radii.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guessing {
    /// From the rank that the k-th neighbour is unlikely to beat among the points seen.
    Boldly,
    /// From the k-th hit.
    Safely,
    Never,
}

pub(in crate::host) fn search(
    assignment: &Assignment<'_>,
    scanner: &Scanner,
    packed: &Packed,
) -> Result<Outcome> {
    let screening = Screening::new(assignment.task, scanner, packed);
    screening.share_out(assignment, |chunk| screening.settle(assignment, &chunk))
}

impl<'a> Screening<'a> {
    pub fn new(task: Task<'a>, scanner: &'a Scanner, packed: &'a Packed) -> Self {
        let is_integer = scanner.packing.layout.format.is_integer();
        let floor = if is_integer { -(2_f32.powi(29)) } else { -f32::MAX };
        let ruler = Ruler { bound: PairBound::new(scanner.packing), spread: packed.spread, floor };
        let (mask, rows) = (task.search.mask.map(|mask| &mask[task.offset..]), task.points.rows());
        let is_vetted = mask.is_some_and(|mask| {
            let sample = (0..SAMPLED_ROWS).filter(|&nth| mask[Scatter::roughly(nth, rows)]);
            task.plan(task.queries.rows()).vets_mask(sample.count() as f64 / SAMPLED_ROWS as f64)
        });
        let biases = packed.biases(mask.filter(|_| !is_vetted));
        let vets = is_vetted || task.search.scanned_labels().is_some();
        let k = task.search.k + usize::from(task.search.skips_self);
        Self { task, scanner, packed, biases, vets, ruler, k }
    }

    /// Gives `work` each chunk of the queries. With cells, a chunk's queries lie near each other.
    pub fn share_out(
        &self,
        assignment: &Assignment<'_>,
        work: impl Fn(Chunk<'_>) -> Result<Outcome> + Sync,
    ) -> Result<Outcome> {
        let cells = self.packed.cells.as_ref().filter(|_| assignment.rows.len() > QUERY_MULTIPLE);
        let ordered =
            cells.map(|cells| cells.in_order(self.task.queries, assignment.rows)).transpose()?;
        let rows = ordered.as_deref().unwrap_or(assignment.rows);
        Assignment { rows, ..*assignment }.share_out(self.chunking(), work)
    }

    fn chunking(&self) -> Chunking {
        let fitting = (CHUNK_UNITS / self.scanner.packing.layout.units()).clamp(48, 240);
        Chunking {
            most_queries: fitting.min((1 << 17) / self.k.max(1)).max(QUERY_MULTIPLE),
            multiple: QUERY_MULTIPLE,
            least_points: 1024 + 8 * self.k,
            few_queries: 24,
        }
    }

    /// A query whose guess was too small gets a second attempt.
    fn settle(&self, assignment: &Assignment<'_>, chunk: &Chunk<'_>) -> Result<Outcome> {
        let originals = Originals { task: self.task, frame: &self.packed.frame };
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
        let case = |(&(row, _), (list, scale))| Case { row, scale, candidates: self.select(list) };
        Ok(queries.iter().zip(lists).map(case).collect())
    }

    /// The hits of each, and its scale from placed lengths to packed ones.
    pub fn find_hits(
        &self,
        chunk: &Chunk<'_>,
        queries: &[(u32, f32)],
        guessing: Guessing,
    ) -> Result<Vec<(HitList, f64)>> {
        let (search, layout) = (&self.task.search, self.scanner.packing.layout);
        let mut packer = Packer::new(self.scanner, &self.packed.frame, Role::Queries);
        let mut units = Vec::with_capacity(queries.len() * layout.units());
        let (lists, scales): (Vec<_>, Vec<_>) = (queries.iter())
            .map(|&(row, radius)| {
                let packed = packer.pack(self.task.queries, row as usize);
                units.extend_from_slice(packed.units);
                let own = search.scanned_radius(row as usize);
                let radius = radius.min(search.space.packed_length(own, packed.scale));
                (HitList::new(&self.ruler, packed.facts, radius), packed.scale)
            })
            .unzip();

        let rows = queries.iter().map(|&(row, _)| row).collect();
        let lists = Pass { screening: self, chunk, rows, units: &units, guessing }.run(lists)?;
        Ok(lists.into_iter().zip(scales).collect())
    }

    /// Gives each hit its lower bound.
    fn select(&self, mut list: HitList) -> Candidates {
        list.prune();
        let HitList { facts, radius, hits, is_overrun, .. } = list;
        let candidates = hits.into_iter().map(|hit| {
            let point = self.packed.origins[hit.position as usize];
            (self.ruler.bound.lower_bound(facts, point.facts, hit.score), point.row)
        });
        Candidates { list: candidates.collect(), radius, is_complete: !is_overrun }
    }
}
