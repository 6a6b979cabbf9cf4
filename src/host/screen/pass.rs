//! One attempt for some queries of a chunk. The scan goes through its first points in rounds of growing
//! length. What it has seen so far is a fair sample, so after each round it guesses a smaller radius from the
//! hits. Finishing then checks the last guess.

use std::ops::Range;

use super::cells::Bounds;
use super::hit_list::HitList;
use super::scan::Scan;
use super::screening::{Guessing, Screening};
use crate::host::ranks::MOST_COMPARED;
use crate::host::task::Chunk;
use crate::model::{Result, TOGETHER};
use crate::system::parallel;

const GROWTH: usize = 4;

/// About the units that an opening scores for each query. Its points come in steps, which every tile divides.
const OPENING_UNITS: usize = 1 << 13;
const OPENING_STEP: usize = 64;

/// The most units, and the most points, between two looks at the lists and the progress callback.
const UNITS_PER_LOOK: usize = 1 << 27;
const POINTS_PER_LOOK: usize = 1 << 14;

/// So many pairs of small cells are reported together.
const PAIRS_PER_REPORT: usize = 1 << 18;

pub(super) struct Pass<'a> {
    pub screening: &'a Screening<'a>,
    pub chunk: &'a Chunk<'a>,
    /// The queries, and their packed rows.
    pub rows: Vec<u32>,
    pub units: &'a [u32],
    pub guessing: Guessing,
}

/// Whole tiles that are scanned in one go.
pub(super) struct Stretch {
    pub positions: Range<usize>,
    /// So many of those hold a point, and the others padding.
    pub points: usize,
    /// If they are the first that the queries meet, the number of points of which they are a fair sample.
    pub sample_of: Option<usize>,
    /// Whether the queries meet no more after them.
    pub is_last: bool,
}

/// What one thread has found so far.
#[derive(Default)]
pub(super) struct Findings {
    pub lists: Vec<HitList>,
    /// The pairs that it has met, and those that it has reported.
    pub met: usize,
    pub reported: usize,
    scratch: Vec<f32>,
}

impl Findings {
    pub fn new(lists: Vec<HitList>) -> Self {
        Self { lists, ..Self::default() }
    }

    /// The start for another thread, which scans other points.
    pub fn fork(&self) -> Self {
        Self::new(self.lists.iter().map(HitList::without_hits).collect())
    }

    fn absorb(mut self, other: Self) -> Self {
        self.lists.iter_mut().zip(other.lists).for_each(|(list, other)| list.absorb(other));
        Self { reported: self.reported + other.reported, ..self }
    }
}

impl Pass<'_> {
    /// Gives each list the hits of all the points that its radius may hold.
    pub fn run(&self, lists: Vec<HitList>, bounds: Option<Bounds>) -> Result<Vec<HitList>> {
        let (packed, size) = (self.screening.packed, self.chunk.points.len());
        let found = match packed.cells.as_ref().zip(bounds) {
            Some((cells, bounds)) => cells.visit(self, bounds, Findings::new(lists))?,
            None => self.meet_all(Findings::new(lists))?,
        };
        self.report(self.rows.len() * size - found.reported)?;
        Ok(found.lists)
    }

    fn meet_all(&self, findings: Findings) -> Result<Findings> {
        let Screening { task, scanner, packed, .. } = self.screening;
        let (tile, least) = (scanner.packing.layout.tile, task.search.least_point(&self.rows));
        let all = packed.positions_from(self.chunk.cloud, least.saturating_sub(task.offset), tile);
        let passed = all.start - packed.positions(self.chunk.cloud).start;
        let size = self.chunk.points.len().saturating_sub(passed);
        let length = all.len().div_ceil(self.chunk.threads).next_multiple_of(tile);
        let members = Vec::from_iter(0..self.rows.len() as u32);
        self.share(findings, parallel::ranges(all.len(), length).collect(), |part, findings| {
            let positions = all.start + part.start..all.start + part.end;
            let points = part.end.min(size) - part.start;
            self.meet(
                Stretch { positions, points, sample_of: Some(size), is_last: true },
                &members,
                findings,
            )
        })
    }

    /// Does each job on a thread with findings of its own, and joins those.
    pub fn share<J: Send>(
        &self,
        mut findings: Findings,
        jobs: Vec<J>,
        work: impl Fn(J, &mut Findings) -> Result<()> + Sync,
    ) -> Result<Findings> {
        if jobs.len() <= 1 {
            return jobs
                .into_iter()
                .try_for_each(|job| work(job, &mut findings))
                .map(|()| findings);
        }
        let forks = Vec::from_iter((1..jobs.len()).map(|_| findings.fork()));
        let jobs = jobs.into_iter().zip([findings].into_iter().chain(forks)).collect();
        let found = parallel::map(jobs, |(job, mut own)| work(job, &mut own).map(|()| own));
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().reduce(Findings::absorb).unwrap_or_default())
    }

    /// Scans a stretch for those of the lists that are `members`.
    pub fn meet(&self, stretch: Stretch, members: &[u32], findings: &mut Findings) -> Result<()> {
        let Screening { scanner, k, .. } = self.screening;
        let (layout, Stretch { positions: part, points, sample_of, is_last }) =
            (scanner.packing.layout, stretch);
        let per_look = (UNITS_PER_LOOK / self.units.len()).clamp(1, POINTS_PER_LOOK);
        let first_round = sample_of.map_or(part.len(), |size| {
            let opened = self.open(part.clone(), size, members, findings);
            (GROWTH * opened).max(16).next_multiple_of(layout.tile)
        });
        let (mut seen, mut round_end) = (0, first_round);
        for &member in members.iter().filter(|_| sample_of.is_some()) {
            findings.lists[member as usize].hits.reserve(self.chunk.points.len().min(128 + 4 * k));
        }
        while seen < part.len() {
            let end = round_end.min(seen + per_look.next_multiple_of(layout.tile)).min(part.len());
            let (positions, lists) = (part.start + seen..part.start + end, &mut findings.lists[..]);
            if members.iter().any(|&member| !lists[member as usize].is_overrun) {
                self.scan(positions, members, lists, &mut []);
            }
            findings.met += members.len() * (end.min(points) - seen);
            seen = end;
            let rank = sample_of.map_or(*k, |size| self.rank(seen, size));
            let ends_round = seen == round_end || seen == part.len();
            let wants_radius = ends_round && (seen < part.len() || !is_last);
            self.look_at_lists(findings, members, wants_radius, rank);
            round_end *= if seen == round_end { GROWTH } else { 1 };
            if is_last || findings.met - findings.reported >= PAIRS_PER_REPORT {
                self.report(
                    findings.met - std::mem::replace(&mut findings.reported, findings.met),
                )?;
            }
        }
        Ok(())
    }

    /// Guesses first radii from the best scores at the start of a fair sample of so many points, and gives the positions that
    /// it has taken. Scanning those twice takes less than recording them all as hits.
    fn open(
        &self,
        part: Range<usize>,
        size: usize,
        members: &[u32],
        findings: &mut Findings,
    ) -> usize {
        let Screening { scanner, vets, ruler, .. } = self.screening;
        let length =
            (OPENING_UNITS / scanner.packing.layout.units()).next_multiple_of(OPENING_STEP);
        let length = length.clamp(OPENING_STEP, 8 * OPENING_STEP).min(part.len());
        let rank = self.rank(length, size);
        let slots = (2 * rank + 4).next_power_of_two().max(TOGETHER);
        if *vets || self.guessing == Guessing::Never || slots > length.min(MOST_COMPARED) {
            return 0;
        }
        let Findings { lists, scratch, .. } = findings;
        scratch.clear();
        scratch.resize(members.len() * slots, f32::NEG_INFINITY);
        self.scan(
            part.start..part.start + length,
            members,
            lists,
            bytemuck::cast_slice_mut(scratch),
        );
        for (&member, tops) in members.iter().zip(scratch.chunks_exact_mut(slots)) {
            lists[member as usize].open_with(ruler, rank, tops);
        }
        length
    }

    fn scan(
        &self,
        positions: Range<usize>,
        members: &[u32],
        lists: &mut [HitList],
        tops: &mut [u32],
    ) {
        let Screening { scanner, packed, biases, labels, .. } = self.screening;
        let labels = labels.as_ref();
        let (tiles, biases) = (packed.tiles(positions.clone()), &biases[positions.clone()]);
        let (first_position, queries, units) =
            (positions.start, self.units, scanner.packing.layout.units());
        (scanner.scan)(Scan {
            tiles,
            biases,
            first_position,
            labels,
            queries,
            members,
            lists,
            tops,
            units,
        });
    }

    /// Shrinks the radius of each list that is crowded, or of all that have news if that is `wanted`.
    fn look_at_lists(&self, findings: &mut Findings, members: &[u32], wanted: bool, rank: usize) {
        let Screening { task, ruler, k, .. } = self.screening;
        // Past this, measuring the candidates costs more than a more precise scan.
        let most_hits = match task.search.harvest {
            Some(_) => (self.chunk.points.len() / 6).clamp(1 << 12, 1 << 16),
            None => (self.chunk.points.len() / 16).clamp(256, 1 << 14) + 8 * k,
        };
        for &member in members {
            let (list, row) = (&mut findings.lists[member as usize], self.rows[member as usize]);
            if !(wanted && list.has_news(rank)) && list.hits.len() <= most_hits {
                continue;
            }
            self.screening.vet(row, list);
            let is_crowded = list.hits.len() > most_hits;
            if self.guessing != Guessing::Never && (is_crowded || wanted) {
                list.tighten(ruler, rank, &mut findings.scratch);
            }
            if is_crowded {
                list.prune();
                if list.hits.len() > most_hits * 3 / 4 {
                    list.give_up();
                }
            }
        }
    }

    /// A second attempt is no progress, but may be cancelled.
    fn report(&self, pairs: usize) -> Result<()> {
        let search = &self.screening.task.search;
        let is_first = search.harvest.is_some() || self.guessing == Guessing::Boldly;
        search.progress.advance(usize::from(is_first), pairs)
    }

    /// The number of the k nearest among so many of some points is binomial, and seldom reaches this.
    fn rank(&self, seen: usize, size: usize) -> usize {
        let k = self.screening.k;
        let share = (seen as f64 / size as f64).min(1.0);
        let (mean, own) = (k as f64 * share, usize::from(self.screening.task.search.skips_self));
        match self.guessing {
            Guessing::Boldly => {
                k.min((mean + 3.5 * (mean * (1.0 - share)).sqrt()) as usize + 3 + own)
            }
            Guessing::Safely | Guessing::Never => k,
        }
    }
}
