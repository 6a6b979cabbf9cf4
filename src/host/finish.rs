//! Proves answers from the candidates that a screen or a walk has found, as `finish.cl` does.

use std::ops::Range;

use super::pairs::{Measurer, Pair};
use super::task::{Outcome, Task};
use crate::model::{
    Best, Entry, Error, Frame, Gauge, Norm, Result, ResultRows, Role, SharedRows, Space,
};
use crate::system::parallel;

/// One query's candidates, as (lower bound, row). If the list is complete, no point within the
/// radius is missing. Lengths are in packed units.
#[derive(Clone)]
pub(crate) struct Candidates {
    pub list: Vec<(f32, u32)>,
    pub radius: f32,
    pub is_complete: bool,
}

/// A query on its way to an answer.
pub(super) struct Case {
    pub row: u32,
    pub gauge: Gauge,
    pub candidates: Candidates,
}

/// How candidates were found.
#[derive(Clone, Copy)]
pub(crate) struct Provenance {
    /// So many of them, with the lowest bounds, are measured first, to rule others out.
    pub first_wave: usize,
    pub gain: f32,
    /// Whether of the points with equal sums only those with the higher rows were left out.
    pub prefers_low_rows: bool,
}

/// The caller's values of rows that were screened in a frame.
#[derive(Clone, Copy)]
pub(crate) struct Originals<'a> {
    pub task: Task<'a>,
    pub frame: &'a Frame,
}

/// The candidates that are measured together, so that queries with few still fill the vectors.
const PAIRS_AT_ONCE: usize = 512;

/// About the products that a thread takes on at a time.
const SHARE_PRODUCTS: usize = 1 << 17;

/// A pair's case among those at hand, and its lower bound.
type Note = (u32, f32);

struct Prover<'a> {
    originals: Originals<'a>,
    provenance: Provenance,
    measurer: Measurer<'a>,
    pairs: Vec<Pair<Note>>,
    bests: Vec<Best>,
    outcome: Outcome,
}

impl Originals<'_> {
    /// Writes the answers that the candidates of each of `rows` prove. `list_of` takes a position
    /// in `rows`.
    pub fn prove_each(
        self,
        rows: &[u32],
        list_of: impl Fn(usize) -> Candidates + Sync,
        provenance: Provenance,
        results: &mut ResultRows<'_>,
    ) -> Result<Outcome> {
        let (search, results) = (&self.task.search, results.share());
        // Small shares, so that a thread that wakes late holds up no other.
        let shares =
            parallel::ranges(rows.len(), SHARE_PRODUCTS / ((search.k + 8) * search.space.columns));
        Outcome::join(parallel::map(shares.collect(), |share: Range<usize>| {
            let mut placed = vec![0.0; search.space.dimensions()];
            let case = |nth: usize| Case {
                row: rows[nth],
                gauge: Gauge::of_scale(self.scale(rows[nth], provenance.gain, &mut placed)),
                candidates: list_of(nth),
            };
            self.prove(&mut Vec::from_iter(share.map(case)), provenance, results)
        }))
    }

    /// The caller's radius in the packed units of each of `rows`, for a format of this gain.
    pub fn packed_radii(self, rows: &[u32], gain: f32) -> Vec<f32> {
        let (search, space) = (self.task.search, self.task.search.space);
        let mut placed = vec![0.0; space.dimensions()];
        let packed = |&row: &u32| {
            space.packed_length(
                search.scanned_radius(row as usize),
                self.scale(row, gain, &mut placed),
            )
        };
        rows.iter().map(packed).collect()
    }

    /// A query's scale from placed lengths to packed ones. It may have to be placed in `placed`.
    fn scale(self, row: u32, gain: f32, placed: &mut [f64]) -> f64 {
        let space = self.task.search.space;
        let factor = match space.norm() {
            Norm::Product => space.place(self.task.queries, row as usize, Role::Queries, placed),
            Norm::Euclidean | Norm::Sum | Norm::Maximum => 1.0,
        };
        self.frame.packed_scale(space, factor, gain)
    }

    /// The same as `prove_each`, on this thread.
    pub(super) fn prove(
        self,
        mut cases: &mut [Case],
        provenance: Provenance,
        results: SharedRows<'_>,
    ) -> Result<Outcome> {
        let (search, measurer) = (self.task.search, self.task.measurer());
        let (pairs, bests, outcome) = Default::default();
        let mut prover = Prover { originals: self, provenance, measurer, pairs, bests, outcome };
        let together = (PAIRS_AT_ONCE / search.k).clamp(1, cases.len().max(1));
        prover.pairs.reserve(together * provenance.first_wave.min(self.task.points.rows()));
        prover.bests.resize(together, Best::new(search.k, search.radius));
        while let Some(some) =
            cases.split_off_mut(..together.min(cases.len())).filter(|some| !some.is_empty())
        {
            prover.judge(some, results)?;
        }
        Ok(prover.outcome)
    }

    /// Whether every point at distance 0 is framed as the query is. One need not equal the query,
    /// since the square of a tiny difference underflows.
    fn zeros_have_zero_sums(self, row: u32) -> bool {
        let space = self.task.search.space;
        let mut placed = vec![0.0; space.dimensions()];
        space.place(self.task.queries, row as usize, Role::Queries, &mut placed);
        let [below, above] = [-1.0, 1.0]
            .map(|sign| Vec::from_iter(placed.iter().map(|value| value + sign * 2_f64.powi(-536))));
        let framed = |row| self.frame.framed(row, space, Role::Queries);
        framed(&below).eq(framed(&above))
    }
}

impl Case {
    fn reach(&self, space: Space, best: &mut Best) -> f32 {
        self.gauge.length(space, best.reach())
    }
}

impl Prover<'_> {
    fn judge(&mut self, cases: &mut [Case], results: SharedRows<'_>) -> Result<()> {
        let (search, first_wave) = (self.originals.task.search, self.provenance.first_wave);
        for (nth, case) in cases.iter_mut().enumerate() {
            self.bests[nth].reset(search.radius);
            let list = &mut case.candidates.list;
            self.outcome.candidates += list.len() as u64;
            if first_wave < list.len() {
                list.select_nth_unstable_by(first_wave, |a, b| a.0.total_cmp(&b.0));
            }
            self.enlist(nth, case.row, list.iter().take(first_wave));
        }
        self.measure(cases)?;
        for (nth, case) in cases.iter().enumerate().filter(|(_, case)| case.candidates.is_complete)
        {
            let reach = case.reach(search.space, &mut self.bests[nth]);
            let others = case.candidates.list.iter().skip(first_wave);
            self.enlist(nth, case.row, others.filter(|(lower, _)| *lower <= reach));
        }
        self.measure(cases)?;

        for (case, best) in cases.iter().zip(&mut self.bests) {
            let Candidates { radius, is_complete, .. } = case.candidates;
            let (reach, are_zeros) = (case.reach(search.space, best), best.reach() == 0.0);
            let matches = best.sorted();
            let are_first_zeros = || {
                let is_full = are_zeros && matches.len() == search.k;
                self.provenance.prefers_low_rows
                    && is_full
                    && self.originals.zeros_have_zero_sums(case.row)
            };
            match is_complete {
                true if reach <= radius || are_first_zeros() => {
                    results.set(case.row as usize, matches)
                }
                true => self.outcome.unsettled.push((case.row, reach)),
                false => self.outcome.unsettled.push((case.row, reach.min(radius))),
            }
        }
        Ok(())
    }

    /// Lists for measuring those of the candidates that the search admits.
    fn enlist<'c>(&mut self, nth: usize, row: u32, list: impl Iterator<Item = &'c (f32, u32)>) {
        for &(lower, point) in list {
            let (query, point) = (row as usize, point as usize);
            if self.originals.task.admits(row, point) {
                self.pairs.push(Pair { query, point, note: (nth as u32, lower) });
            }
        }
    }

    /// Offers each listed pair, and checks its lower bound on the way.
    fn measure(&mut self, cases: &[Case]) -> Result<()> {
        let (space, mut is_contradicted) = (self.originals.task.search.space, false);
        self.measurer.each(&self.pairs, |Pair { point, note: (nth, lower), .. }, distance| {
            is_contradicted |= lower > cases[nth as usize].gauge.length(space, distance);
            self.bests[nth as usize].offer(Entry::new(distance, point));
        });
        self.outcome.scored += self.pairs.len() as u64;
        self.pairs.clear();
        if is_contradicted { Err(Error::wrong_bound()) } else { Ok(()) }
    }
}
