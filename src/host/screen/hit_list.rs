//! One query's hits, and the cutoff that rises as a scan goes on.

use crate::host::ranks::score_of_rank;
use crate::model::{PairBound, RowFacts, TOGETHER};

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub score: f32,
    pub position: u32,
}

pub(super) struct HitList {
    pub facts: RowFacts,
    /// The query's, if the scan compares any.
    pub label: u32,
    /// Every point within the radius reaches the cutoff, so none of them is missing.
    pub radius: f32,
    pub cutoff: f32,
    pub hits: Vec<Hit>,
    /// So many of the hits are known to be admitted.
    vetted: usize,
    /// The score that the radius was guessed from, and the hits that there were then.
    bar: f32,
    weighed: usize,
    /// Whether it had too many hits, and was given up.
    pub is_overrun: bool,
}

/// A packed copy's bound.
#[derive(Clone, Copy)]
pub(super) struct Ruler {
    pub bound: PairBound,
    pub spread: f32,
    /// Padding scores less than this, and every point more.
    pub floor: f32,
}

impl Ruler {
    #[inline]
    pub fn cutoff(&self, query: RowFacts, radius: f32) -> f32 {
        self.bound.cutoff_score(self.spread, query, radius).max(self.floor)
    }
}

impl HitList {
    pub fn new(ruler: &Ruler, (facts, label): (RowFacts, u32), radius: f32) -> Self {
        let (cutoff, bar) = (ruler.cutoff(facts, radius), f32::NEG_INFINITY);
        Self {
            facts,
            label,
            radius,
            cutoff,
            hits: Vec::new(),
            vetted: 0,
            bar,
            weighed: 0,
            is_overrun: false,
        }
    }

    pub fn without_hits(&self) -> Self {
        Self { hits: Vec::new(), vetted: 0, weighed: 0, ..*self }
    }

    /// Whether enough hits have come to move that of this rank much.
    pub fn has_news(&self, rank: usize) -> bool {
        self.hits.len() > self.weighed + self.weighed.max(rank) / 4
    }

    /// Drops those of the new hits whose positions the query may not have.
    pub fn vet(&mut self, admits: impl Fn(u32) -> bool) {
        self.keep_from(self.vetted, |hit| admits(hit.position));
    }

    /// Drops the hits that the cutoff has passed since.
    pub fn prune(&mut self) {
        let cutoff = self.cutoff;
        self.keep_from(0, |hit| hit.score >= cutoff);
    }

    fn keep_from(&mut self, first: usize, is_kept: impl Fn(Hit) -> bool) {
        let mut kept = first;
        for at in first..self.hits.len() {
            let hit = self.hits[at];
            self.hits[kept] = hit;
            kept += usize::from(is_kept(hit));
        }
        self.hits.truncate(kept);
        (self.vetted, self.weighed) = (kept, self.weighed.min(kept));
    }

    /// Shrinks the radius to one that very likely holds the hit of this rank, counted from 1.
    pub fn tighten(&mut self, ruler: &Ruler, rank: usize, scratch: &mut Vec<f32>) {
        if scratch.len() < self.hits.len() + TOGETHER {
            scratch.resize(self.hits.len() + TOGETHER, 0.0);
        }
        let mut count = 0;
        for hit in &self.hits {
            scratch[count] = hit.score;
            count += usize::from(hit.score > self.bar);
        }
        self.weighed = self.hits.len();
        if count >= rank {
            self.raise_bar(ruler, score_of_rank(scratch, count, rank));
            self.prune();
        }
    }

    /// The same before there are hits, from the best scores of some disjoint sets of points.
    pub fn open_with(&mut self, ruler: &Ruler, rank: usize, tops: &mut [f32]) {
        let bar = score_of_rank(tops, tops.len(), rank);
        if bar > ruler.floor {
            self.raise_bar(ruler, bar);
            self.weighed = rank;
        }
    }

    fn raise_bar(&mut self, ruler: &Ruler, bar: f32) {
        self.bar = bar;
        self.radius = self.radius.min(ruler.bound.likely_radius(ruler.spread, self.facts, bar));
        self.cutoff = ruler.cutoff(self.facts, self.radius);
    }

    pub fn give_up(&mut self) {
        *self = Self { cutoff: f32::INFINITY, is_overrun: true, ..self.without_hits() };
    }

    /// Adds what a scan of other points has found.
    pub fn absorb(&mut self, other: Self) {
        self.hits.extend(other.hits);
        (self.radius, self.cutoff) = (self.radius.min(other.radius), self.cutoff.max(other.cutoff));
        self.is_overrun |= other.is_overrun;
    }
}
