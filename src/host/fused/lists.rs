//! The consumer for any k and any cloud. Each query lists the points whose estimate is within its
//! cutoff, and lowers that whenever the list has grown long.

use std::ops::Range;

use super::bound::{Terms, estimate};
use super::pass::{Block, Pass};
use super::products::Products;
use super::queries::{Framing, Queries};
use super::reader::BLOCK;
use crate::host::aligned::Aligned;
use crate::host::all_pairs::set_bits;
use crate::host::finish::{Candidates, Case};
use crate::host::floats::{Floats, flat, flat_mut};
use crate::host::ranks::{MOST_COMPARED, score_of_rank};
use crate::host::simd::{Lanes, in_lanes};
use crate::model::{Gauge, Result, TOGETHER};

/// An estimate in the high half, as an integer of the same order, and a point's row in the low one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Hit(i64);

/// It is its own inverse.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31).cast_unsigned() >> 1).cast_signed()
}

impl Hit {
    #[inline(always)]
    fn new(estimate: f32, row: u32) -> Self {
        Self(i64::from(ordered(estimate.to_bits().cast_signed())) << 32 | i64::from(row))
    }

    #[inline(always)]
    fn estimate(self) -> f32 {
        f32::from_bits(ordered((self.0 >> 32) as i32).cast_unsigned())
    }

    fn row(self) -> u32 {
        self.0 as u32
    }
}

/// The estimate of this rank, counted from 0.
fn lowest_of_rank(hits: &mut [Hit], rank: usize) -> f32 {
    if hits.len() > MOST_COMPARED {
        return hits.select_nth_unstable(rank).1.estimate();
    }
    let mut scores = [0.0; MOST_COMPARED];
    scores.iter_mut().zip(&*hits).for_each(|(score, hit)| *score = -hit.estimate());
    -score_of_rank(&mut scores, hits.len(), rank + 1)
}

struct List {
    hits: Vec<Hit>,
    /// At this length, the cutoff is lowered.
    limit: usize,
}

pub(super) struct Lists<'a> {
    framing: &'a Framing<'a>,
    queries: &'a Queries,
    lists: Vec<List>,
    /// That of a query which has been given up is minus infinity, as is the padding.
    cutoffs: Aligned<Floats>,
    least_offsets: Floats,
    /// Past this, measuring the hits costs more than a more precise scan.
    most_hits: usize,
    is_choosy: bool,
}

impl<'a> Lists<'a> {
    /// For a cloud of so many points.
    pub fn new(framing: &'a Framing<'a>, queries: &'a Queries, size: usize) -> Self {
        let (search, k) = (&framing.task.search, framing.task.search.scanned_k());
        let mut cutoffs = Aligned::zeroed(queries.terms.len());
        flat_mut(&mut cutoffs).fill(f32::NEG_INFINITY);
        let radius = search.space.packed_length(search.radius, 1.0);
        for (nth, cutoff) in flat_mut(&mut cutoffs)[..queries.rows.len()].iter_mut().enumerate() {
            *cutoff = framing.bound.estimate_at(radius, queries.terms_of(nth)[0]);
        }
        let limit = 2 * k + TOGETHER;
        let list = |_| List { hits: Vec::with_capacity(size.min(limit + BLOCK)), limit };
        Self {
            framing,
            queries,
            lists: queries.rows.iter().map(list).collect(),
            cutoffs,
            least_offsets: Floats::default(),
            most_hits: (size / 16).clamp(256, 1 << 14) + 4 * k,
            is_choosy: search.has_filters() || search.skips_self,
        }
    }

    /// `None` if a point has no bound.
    pub fn filled(mut self, pass: &mut Pass<'_>, points: Range<usize>) -> Result<Option<Self>> {
        let (queries, instructions) = (self.queries, self.framing.instructions);
        let are_bounded = match queries.are_few() {
            true => in_lanes!(instructions, lanes => pass.along_rows(
                (queries, points),
                #[inline(always)]
                |group, nth, products| self.take_group(lanes, group, nth, products),
            )),
            false => pass.in_tiles((queries, points), |block, first_group, products| {
                in_lanes!(instructions, lanes => {
                    for terms in &block.terms[..block.rows.len().div_ceil(TOGETHER)] {
                        self.note_offsets(lanes, terms);
                    }
                    for (group, products) in (first_group..).zip(products) {
                        self.take_block(lanes, block, group, products);
                    }
                });
            }),
        };
        Ok(are_bounded?.then_some(self))
    }

    /// Adds what a pass along other points has found.
    pub fn absorb(&mut self, other: Self) {
        self.lists.iter_mut().zip(other.lists).for_each(|(own, list)| own.hits.extend(list.hits));
        let cutoffs = flat_mut(&mut self.cutoffs).iter_mut().zip(flat(&other.cutoffs));
        let offsets = self.least_offsets.0.iter_mut().zip(&other.least_offsets.0);
        cutoffs.chain(offsets).for_each(|(own, &theirs)| *own = own.min(theirs));
    }

    /// Each query's candidates, in placed lengths.
    pub fn into_cases(mut self) -> Vec<Case> {
        let (bound, queries) = (self.framing.bound, self.queries);
        let case = |(nth, &row): (usize, &u32)| {
            self.tighten(nth);
            let (cutoff, [weight, _]) = (flat(&self.cutoffs)[nth], queries.terms_of(nth));
            let hits = self.lists[nth].hits.iter();
            let list = hits.map(|hit| (bound.length(hit.estimate(), weight), hit.row())).collect();
            let (radius, is_complete) = (bound.length(cutoff, weight), cutoff > f32::NEG_INFINITY);
            Case {
                row,
                gauge: Gauge::of_scale(1.0),
                candidates: Candidates { list, radius, is_complete },
            }
        };
        queries.rows.iter().enumerate().map(case).collect()
    }

    #[inline(always)]
    fn note_offsets<L: Lanes>(&mut self, lanes: L, terms: &Terms) {
        for nth in 0..TOGETHER / L::COUNT {
            let least =
                lanes.min(self.least_offsets.vector(lanes, nth), terms.offsets.vector(lanes, nth));
            self.least_offsets.set_vector(lanes, nth, least);
        }
    }

    /// The lanes are points.
    #[inline(always)]
    fn take_group<L: Lanes>(
        &mut self,
        lanes: L,
        (rows, terms): (Range<usize>, &Terms),
        query: usize,
        products: &Floats,
    ) {
        self.note_offsets(lanes, terms);
        let own = self.queries.terms[0].of_row(lanes, query);
        let cutoff = lanes.splat(self.cutoffs[0].0[query].to_bits());
        let (mut estimates, mut passing) = (Floats::default(), 0);
        for nth in 0..TOGETHER / L::COUNT {
            let vector =
                estimate(lanes, products.vector(lanes, nth), terms.vectors(lanes, nth), own);
            estimates.set_vector(lanes, nth, vector);
            passing |= lanes.at_least(cutoff, vector) << (nth * L::COUNT);
        }
        if passing != 0 {
            let passing = u64::from(passing) & ((1 << rows.len()) - 1);
            self.record(query, rows.start, passing, |point| estimates.0[point]);
        }
    }

    /// The lanes are queries. Each gathers a bit for each point, so that its list is visited once.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn take_block<L: Lanes>(&mut self, lanes: L, block: &Block, group: usize, products: &Products) {
        for nth in 0..TOGETHER / L::COUNT {
            let query = self.queries.terms[group].vectors(lanes, nth);
            let cutoffs = self.cutoffs[group].vector(lanes, nth);
            let of_point = |first: usize, lane: usize| {
                let point = block.terms[first].of_row(lanes, lane);
                (products[first * TOGETHER + lane].vector(lanes, nth), point)
            };
            let mut least = [lanes.splat(f32::INFINITY.to_bits()); 4];
            let mut estimates = [least[0]; BLOCK];
            for first in 0..BLOCK / TOGETHER {
                for lane in 0..TOGETHER {
                    let (products, point) = of_point(first, lane);
                    let own = estimate(lanes, products, point, query);
                    estimates[first * TOGETHER + lane] = own;
                    least[lane % 4] = lanes.min(least[lane % 4], own);
                }
            }
            let least = lanes.min(lanes.min(least[0], least[1]), lanes.min(least[2], least[3]));
            let with_hits = lanes.at_least(cutoffs, least);
            if with_hits == 0 {
                continue;
            }
            let mut passing = [lanes.splat(0); 2];
            for point in 0..BLOCK {
                let bit = lanes.splat(1 << (point % 32));
                let bit = lanes.where_at_least(cutoffs, estimates[point], bit);
                passing[point / 32] = lanes.xor(passing[point / 32], bit);
            }
            let passing: &[u32] = bytemuck::cast_slice(&passing);
            let estimates: &[f32] = bytemuck::cast_slice(&estimates);
            for lane in set_bits(with_hits) {
                let bits = u64::from(passing[L::COUNT + lane]) << 32 | u64::from(passing[lane]);
                let query = group * TOGETHER + nth * L::COUNT + lane;
                let bits = bits & ((1 << block.rows.len()) - 1);
                self.record(query, block.rows.start, bits, |point| {
                    estimates[point * L::COUNT + lane]
                });
            }
        }
    }

    /// Lists the points from this row on that have their bit set.
    #[inline(always)]
    fn record(
        &mut self,
        query: usize,
        first: usize,
        mut bits: u64,
        estimate: impl Fn(usize) -> f32,
    ) {
        let Some(list) = self.lists.get_mut(query) else { return };
        if self.is_choosy {
            bits = self.framing.task.admitted(self.queries.rows[query], first, bits);
        }
        list.hits.extend((0..bits.count_ones()).map(|_| {
            let point = bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Hit::new(estimate(point), (first + point) as u32)
        }));
        if list.hits.len() >= list.limit {
            self.tighten(query);
        }
    }

    /// Lowers a query's cutoff to one that very likely holds its k-th hit, and drops the hits beyond.
    fn tighten(&mut self, query: usize) {
        let (List { hits, limit }, k) = (&mut self.lists[query], self.framing.task.search.k);
        let cutoff = &mut flat_mut(&mut self.cutoffs)[query];
        if hits.len() <= k {
            return;
        }
        let least_offset = self.least_offsets.0.into_iter().fold(0.0, f32::min);
        let last = lowest_of_rank(hits, k - 1);
        *cutoff = cutoff.min(self.framing.bound.widened(
            last,
            self.queries.terms_of(query),
            least_offset,
        ));
        let (bar, mut kept) = (Hit::new(*cutoff, u32::MAX), 0);
        for at in 0..hits.len() {
            hits[kept] = hits[at];
            kept += usize::from(hits[at] <= bar);
        }
        if kept > self.most_hits {
            (kept, *cutoff) = (0, f32::NEG_INFINITY);
        }
        hits.truncate(kept);
        *limit = 2 * kept + TOGETHER;
    }
}
