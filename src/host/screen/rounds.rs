//! A screened search on the host. The scan goes through the points in rounds of growing length. What
//! it has seen so far is a fair sample, so after each round it guesses a smaller radius from the
//! hits. Finishing then checks the last guess.

use std::borrow::Cow;
use std::ops::Range;

use super::hit_list::{HitList, Ruler};
use super::packed::Packed;
use super::packer::Packer;
use super::scan::{QUERY_MULTIPLE, Scan};
use super::scanner::Scanner;
use crate::host::finish::{Candidates, Case, Originals, Provenance};
use crate::host::task::{Assignment, Chunk, Chunking, Outcome, Task};
use crate::model::{PairBound, Result, Role, Scatter};
use crate::system::parallel;

const GROWTH: usize = 4;

/// The most units, and the most points, between two looks at the lists and the progress callback.
const UNITS_PER_LOOK: usize = 1 << 27;
const POINTS_PER_LOOK: usize = 1 << 14;

/// The units of a chunk of queries, which should stay in the second cache.
const CHUNK_UNITS: usize = 1 << 16;

/// The rows from which the share that a mask allows is guessed.
const SAMPLED_ROWS: usize = 64;

pub(super) struct Screening<'a> {
    pub task: Task<'a>,
    scanner: &'a Scanner,
    pub packed: &'a Packed,
    biases: Cow<'a, [u32]>,
    /// Whether the hits still have to pass the filters.
    vets: bool,
    pub ruler: Ruler,
    /// It counts a query's own point, where that is to be left out.
    k: usize,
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
    assignment.share_out(screening.chunking(), |chunk| screening.settle(assignment, &chunk))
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

    pub fn chunking(&self) -> Chunking {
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

        let all = self.packed.positions(chunk.cloud);
        let length = all.len().div_ceil(chunk.threads).next_multiple_of(layout.tile);
        let parts = parallel::ranges(all.len(), length);
        let parts = parts.map(|part| all.start + part.start..all.start + part.end).collect();
        let pass = Pass { screening: self, chunk, queries, units: &units, guessing };
        let mut found = parallel::map(parts, |part| pass.scan(part, lists.clone())).into_iter();
        let mut lists = found.next().unwrap_or(Ok(lists))?;
        for others in found {
            lists.iter_mut().zip(others?).for_each(|(list, other)| list.absorb(other));
        }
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

/// One attempt for some queries of a chunk.
struct Pass<'a> {
    screening: &'a Screening<'a>,
    chunk: &'a Chunk<'a>,
    queries: &'a [(u32, f32)],
    units: &'a [u32],
    guessing: Guessing,
}

impl Pass<'_> {
    fn scan(&self, part: Range<usize>, mut lists: Vec<HitList>) -> Result<Vec<HitList>> {
        let Screening { task, scanner, packed, biases, vets, ruler, k } = self.screening;
        let (layout, size) = (scanner.packing.layout, self.chunk.points.len());
        let (units, end_of_points) =
            (layout.units(), packed.positions(self.chunk.cloud).start + size);
        let per_look = (UNITS_PER_LOOK / self.units.len()).clamp(1, POINTS_PER_LOOK);
        // Past this, measuring the candidates costs more than a more precise scan.
        let is_within = task.search.harvest.is_some();
        let most_hits = match is_within {
            true => (size / 6).clamp(1 << 12, 1 << 16),
            false => (size / 16).clamp(256, 1 << 14) + 8 * k,
        };
        let (mut seen, mut round_end, mut scratch) =
            (0, 16_usize.next_multiple_of(layout.tile), Vec::new());
        lists.iter_mut().for_each(|list| list.hits.reserve(size.min(128 + 4 * k)));

        while seen < part.len() {
            let end = round_end.min(seen + per_look.next_multiple_of(layout.tile)).min(part.len());
            let positions = part.start + seen..part.start + end;
            if lists.iter().any(|list| !list.is_overrun) {
                let (tiles, biases) = (packed.tiles(positions.clone()), &biases[positions.clone()]);
                let (first_position, queries, lists) =
                    (positions.start, self.units, &mut lists[..]);
                (scanner.scan)(Scan { tiles, biases, first_position, queries, lists, units });
            }
            seen = end;
            let (ends_round, rank) = (seen == round_end || seen == part.len(), self.rank(seen));
            for (list, &(row, _)) in lists.iter_mut().zip(self.queries) {
                if !ends_round && list.hits.len() <= most_hits {
                    continue;
                }
                if *vets {
                    list.vet(|position| {
                        task.admits(row, packed.origins[position as usize].row as usize)
                    });
                }
                let is_crowded = list.hits.len() > most_hits;
                if self.guessing != Guessing::Never && (is_crowded || seen < part.len()) {
                    list.tighten(ruler, rank, &mut scratch);
                }
                if is_crowded {
                    list.prune();
                    if list.hits.len() > most_hits * 3 / 4 {
                        list.give_up();
                    }
                }
            }
            round_end *= if seen == round_end { GROWTH } else { 1 };
            // Padding is no progress, and neither is a second attempt.
            let points = positions.end.min(end_of_points) - positions.start;
            let is_first = is_within || self.guessing == Guessing::Boldly;
            task.search.progress.advance(lists.len(), points * usize::from(is_first))?;
        }
        Ok(lists)
    }

    /// The number of the k nearest among so many points is binomial, and seldom reaches this.
    fn rank(&self, seen: usize) -> usize {
        let k = self.screening.k;
        let share = (seen as f64 / self.chunk.points.len() as f64).min(1.0);
        let (mean, own) = (k as f64 * share, usize::from(self.screening.task.search.skips_self));
        match self.guessing {
            Guessing::Boldly => {
                k.min((mean + 3.5 * (mean * (1.0 - share)).sqrt()) as usize + 3 + own)
            }
            Guessing::Safely | Guessing::Never => k,
        }
    }
}
