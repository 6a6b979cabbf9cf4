//! Proves answers from the candidates that a screen in f32 or less has found.

use std::ops::Range;

use super::block::Block;
use crate::model::{Best, Entry, Error, Frame, Points, Result, ResultRows, Role, Search, parallel};

/// One query's candidates, as (lower bound, row). If the list is complete, no point within the
/// radius is missing. Lengths are in packed units.
pub(crate) struct Candidates {
    pub list: Vec<(f32, u32)>,
    pub radius: f32,
    pub is_complete: bool,
}

/// How some queries came out.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The pairs that the screen left, where that is known.
    pub candidates: u64,
    /// The pairs that were scored in f64.
    pub scored: u64,
    /// The queries without an answer, each with a radius to try next, in packed units.
    pub unsettled: Vec<(u32, f32)>,
}

/// The caller's values of rows that were screened in a frame.
#[derive(Clone, Copy)]
pub(crate) struct Originals<'a> {
    pub points: Points<'a>,
    /// The index of the first of `points`. Results count from there.
    pub offset: usize,
    pub queries: Points<'a>,
    pub frame: &'a Frame,
}

pub(crate) enum Verdict {
    Proven {
        matches: Vec<Entry>,
        scored: usize,
    },
    /// It holds a radius to try next.
    Unsettled(f32),
}

/// Works on one query after another.
pub(crate) struct Prover<'a> {
    search: &'a Search<'a>,
    originals: Originals<'a>,
    block: Block,
    row: usize,
    query: Vec<f64>,
    placed: Vec<f64>,
    /// What placing multiplied the query by.
    factor: f64,
    /// Whether any pair has been nearer than its lower bound.
    is_contradicted: bool,
}

impl<'a> Originals<'a> {
    /// Judges what was found for each of `rows`, and writes the answers that are proven.
    pub fn prove_each<T: Send>(
        self,
        search: &'a Search<'a>,
        rows: &[u32],
        found: Vec<T>,
        results: &mut ResultRows<'_>,
        judge: impl Fn(&mut Prover<'_>, T) -> Verdict + Sync,
    ) -> Result<Outcome> {
        let mut found = rows.iter().zip(found);
        let shares = parallel::split(rows.len(), (search.k + 8) * search.space.columns, 1 << 18);
        let take = |share: Range<usize>| found.by_ref().take(share.len()).collect();
        let verdicts = parallel::map(shares.into_iter().map(take).collect(), |share: Vec<_>| {
            let mut prover = Prover::new(search, self);
            let judge_one = |(&row, found): (&u32, T)| judge(prover.turn_to(row as usize), found);
            let verdicts: Vec<_> = share.into_iter().map(judge_one).collect();
            if prover.is_contradicted { Err(Error::wrong_bound()) } else { Ok(verdicts) }
        });
        let verdicts = verdicts.into_iter().collect::<Result<Vec<_>>>()?;
        let mut outcome = Outcome::default();
        for (&row, verdict) in rows.iter().zip(verdicts.into_iter().flatten()) {
            match verdict {
                Verdict::Proven { matches, scored } => {
                    results.set(row as usize, matches);
                    outcome.scored += scored as u64;
                }
                Verdict::Unsettled(radius) => outcome.unsettled.push((row, radius)),
            }
        }
        Ok(outcome)
    }

    /// The caller's radius in the packed units of each of `rows`, for a format of this gain.
    pub fn packed_radii(self, search: &'a Search<'a>, rows: &[u32], gain: f32) -> Vec<f32> {
        let mut prover = Prover::new(search, self);
        let radius = |&row: &u32| prover.turn_to(row as usize).packed_length(search.radius, gain);
        rows.iter().map(radius).collect()
    }
}

impl<'a> Prover<'a> {
    fn new(search: &'a Search<'a>, originals: Originals<'a>) -> Self {
        let space = search.space;
        let (query, placed) = (vec![0.0; space.columns], vec![0.0; space.dimensions()]);
        let block = Block::new(space.columns);
        Self {
            search,
            originals,
            block,
            row: 0,
            query,
            placed,
            factor: 1.0,
            is_contradicted: false,
        }
    }

    fn turn_to(&mut self, row: usize) -> &mut Self {
        let queries = self.originals.queries;
        queries.widen_row(row, &mut self.query);
        self.factor = self.search.space.place(queries, row, Role::Queries, &mut self.placed);
        self.row = row;
        self
    }

    fn packed_length(&self, distance: f64, gain: f32) -> f32 {
        let space = self.search.space;
        space.packed_length(distance, self.originals.frame.packed_scale(space, self.factor, gain))
    }

    /// Offers each candidate that the search admits, and checks its lower bound on the way.
    fn score(&mut self, candidates: &[(f32, u32)], gain: f32, best: &mut Best) {
        let (search, offset, query) = (self.search, self.originals.offset, self.row);
        let admitted =
            candidates.iter().filter(|(_, row)| search.admits(query, offset + *row as usize));
        let (mut rows, mut bounds) = (admitted.clone().map(|&(_, row)| row as usize), admitted);
        while self.block.load(self.originals.points, &mut rows) {
            let entries = self.block.measure(&self.query, search.space.metric);
            for (entry, &(lower, _)) in entries.zip(&mut bounds) {
                self.is_contradicted |= lower > self.packed_length(entry.distance(), gain);
                best.offer(entry);
            }
        }
    }

    /// `finish.cl` on the host.
    pub fn judge_screen(
        &mut self,
        candidates: Candidates,
        first_wave: usize,
        gain: f32,
    ) -> Verdict {
        let Candidates { mut list, radius, is_complete } = candidates;
        let first_wave = first_wave.min(list.len());
        if first_wave < list.len() {
            list.select_nth_unstable_by(first_wave, |a, b| a.0.total_cmp(&b.0));
        }
        let mut best = Best::new(self.search.k, self.search.radius);
        self.score(&list[..first_wave], gain, &mut best);
        list.drain(..first_wave);
        let reach = self.packed_length(best.reach(), gain);
        if !is_complete {
            return Verdict::Unsettled(reach.min(radius));
        }

        list.retain(|&(lower, _)| lower <= reach);
        self.score(&list, gain, &mut best);
        match self.packed_length(best.reach(), gain) {
            reach if reach <= radius => {
                Verdict::Proven { matches: best.into_sorted(), scored: first_wave + list.len() }
            }
            reach => Verdict::Unsettled(reach),
        }
    }

    /// Takes the points that a walk kept. If it `prefers_low_rows`, then of the points with equal
    /// sums it left out only those with the higher rows.
    pub fn judge_walk(&mut self, candidates: Candidates, prefers_low_rows: bool) -> Verdict {
        let Candidates { list, radius: covered, .. } = candidates;
        let mut best = Best::new(self.search.k, self.search.radius);
        self.score(&list, 1.0, &mut best);

        let distance = best.reach();
        let (reach, matches) = (self.packed_length(distance, 1.0), best.into_sorted());
        let are_zeros = distance == 0.0 && matches.len() == self.search.k;
        match reach <= covered || (prefers_low_rows && are_zeros && self.zeros_have_zero_sums()) {
            true => Verdict::Proven { matches, scored: list.len() },
            false => Verdict::Unsettled(reach),
        }
    }

    /// Whether every point at distance 0 is framed as the query is. One need not equal the query,
    /// since the square of a tiny difference underflows.
    fn zeros_have_zero_sums(&self) -> bool {
        let (space, frame) = (self.search.space, self.originals.frame);
        let [below, above] = [-1.0, 1.0].map(|sign| {
            Vec::from_iter(self.placed.iter().map(|value| value + sign * 2_f64.powi(-536)))
        });
        let framed = |row| frame.framed(row, space, Role::Queries);
        framed(&below).eq(framed(&above))
    }
}
