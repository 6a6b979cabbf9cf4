//! The consumer for a small k in a small cloud.
//!
//! A lane keeps its query's lowest keys in order, one more than it will measure. A key is an estimate
//! whose last bits have given way to the point's position, so keeping it takes a minimum and a maximum
//! for each rank, and no branch.

use std::ops::Range;

use super::bound::{Terms, estimate};
use super::pass::{Block, Pass};
use super::products::Products;
use super::queries::{Framing, Queries};
use crate::host::aligned::Aligned;
use crate::host::floats::Floats;
use crate::host::gather::{Group, group_from};
use crate::host::pairs::Measurer;
use crate::host::simd::{Lanes, in_lanes};
use crate::model::{Best, Entry, Error, Result, SharedRows, Sums, TOGETHER, vectorised};
use crate::plan::HostPlan;

pub(super) struct Keys<'a> {
    framing: &'a Framing<'a>,
    points: Range<usize>,
    position_mask: u32,
    /// Group after group.
    keys: Aligned<Floats>,
    measurer: Measurer<'a>,
    /// For each rank of a group, the points and their distances.
    chosen: Vec<Group>,
    sums: Aligned<Sums>,
    best: Best,
    /// The queries that were not settled.
    pub open: Vec<u32>,
}

impl<'a> Keys<'a> {
    pub fn new(framing: &'a Framing<'a>, points: Range<usize>) -> Self {
        let search = &framing.task.search;
        let ranks = HostPlan::fused_ranks(points.len(), search.space.columns, search.scanned_k());
        Self {
            framing,
            position_mask: points.len().next_power_of_two() as u32 - 1,
            points,
            keys: Aligned::default(),
            measurer: framing.task.measurer(),
            chosen: vec![Group::default(); ranks],
            sums: Aligned::zeroed(ranks),
            best: Best::new(search.k, search.radius),
            open: Vec::new(),
        }
    }

    /// The points that are measured for each query.
    pub fn ranks(&self) -> usize {
        self.chosen.len()
    }

    /// It is false if a point has no bound.
    pub fn fill(&mut self, pass: &mut Pass<'_>, queries: &Queries) -> Result<bool> {
        let (depth, start, position_mask) =
            (self.ranks() + 1, self.points.start, self.position_mask);
        self.keys.room_for(queries.terms.len() * depth).fill(Floats([f32::INFINITY; TOGETHER]));
        pass.in_tiles((queries, self.points.clone()), |block, first_group, products| {
            let keys = self.keys[first_group * depth..].chunks_exact_mut(depth);
            let position = (block.rows.start - start) as u32;
            in_lanes!(self.framing.instructions, lanes => {
                for ((products, keys), terms) in
                    products.iter().zip(keys).zip(&queries.terms[first_group..])
                {
                    Keeping { block, products, terms, position, position_mask }.keep_all(lanes, keys);
                }
            });
        })
    }

    /// Writes an answer for each query. Those that are left open get theirs written again.
    pub fn judge(&mut self, queries: &Queries, results: SharedRows<'_>) -> Result<()> {
        let (depth, keys) = (self.ranks() + 1, std::mem::take(&mut self.keys));
        let groups =
            queries.rows.chunks(TOGETHER).zip(keys.chunks(depth)).zip(queries.terms.iter());
        for (nth, ((rows, keys), terms)) in groups.enumerate() {
            vectorised(
                #[inline(always)]
                |_| self.judge_group((rows, queries.originals(nth)), keys, &terms.weights, results),
            )?;
        }
        self.keys = keys;
        Ok(())
    }

    /// An answer stands if the lowest key that was not measured lies beyond its reach.
    #[inline(always)]
    fn judge_group(
        &mut self,
        (rows, columns): (&[u32], Option<&[Floats]>),
        keys: &[Floats],
        weights: &Floats,
        results: SharedRows<'_>,
    ) -> Result<()> {
        let (task, ranks) = (self.framing.task, self.ranks());
        let search = &task.search;
        for (points, keys) in self.chosen.iter_mut().zip(keys) {
            for (point, key) in points.iter_mut().zip(keys.0) {
                *point = self.points.start + (key.to_bits() & self.position_mask) as usize;
            }
        }
        let group = group_from(rows.iter().map(|&row| row as usize));
        self.measurer.measure_ranks((&group, columns), &self.chosen, &mut self.sums);

        let (mut reaches, mut is_contradicted) = ([0.0; TOGETHER], false);
        for (keys, [distances, ..]) in keys.iter().zip(self.sums.iter()) {
            reaches = search.space.packed_lengths(distances);
            for (lower, length) in self.lower_bounds(keys, weights).0.into_iter().zip(reaches) {
                is_contradicted |= lower > length;
            }
        }
        if is_contradicted {
            return Err(Error::wrong_bound());
        }

        if ranks == 1 && search.k == 1 && !search.skips_self {
            for ((&row, &point), &distance) in
                rows.iter().zip(&self.chosen[0]).zip(&self.sums[0][0])
            {
                results.set_only(row as usize, (point, distance), search.radius);
            }
        } else {
            let mut distances = [0.0; TOGETHER];
            for (lane, &row) in rows.iter().enumerate() {
                self.best.reset(search.radius);
                for (points, [distances, ..]) in self.chosen.iter().zip(self.sums.iter()) {
                    if !search.skips_self || task.admits(row, points[lane]) {
                        self.best.offer(Entry::new(distances[lane], points[lane]));
                    }
                }
                distances[lane] = self.best.reach();
                results.set(row as usize, self.best.sorted());
            }
            reaches = search.space.packed_lengths(&distances);
        }
        if ranks < self.points.len() {
            let dropped = self.lower_bounds(&keys[ranks], weights).0;
            let open = rows.iter().enumerate().filter(|&(lane, _)| dropped[lane] < reaches[lane]);
            self.open.extend(open.map(|(_, &row)| row));
        }
        Ok(())
    }

    /// No point with one of these keys, or a higher one, has a smaller length.
    #[inline(always)]
    fn lower_bounds(&self, keys: &Floats, weights: &Floats) -> Floats {
        let mut lengths = Floats::default();
        for (lane, length) in lengths.0.iter_mut().enumerate() {
            let key = keys.0[lane].to_bits() & !self.position_mask;
            let lowest = if key.cast_signed() < 0 { key | self.position_mask } else { key };
            *length = self.framing.bound.length(f32::from_bits(lowest), weights.0[lane]);
        }
        lengths
    }
}

/// One group of queries, and one block of points from this position on.
#[derive(Clone, Copy)]
struct Keeping<'a> {
    block: &'a Block,
    products: &'a Products,
    terms: &'a Terms,
    position: u32,
    position_mask: u32,
}

impl Keeping<'_> {
    #[inline(always)]
    fn keep_all<L: Lanes>(self, lanes: L, keys: &mut [Floats]) {
        let (count, mut done) = (self.block.rows.len(), 0);
        while done < count {
            done += match count - done {
                8.. => self.keep::<L, 8>(lanes, done, keys),
                _ => self.keep::<L, 1>(lanes, done, keys),
            };
        }
    }

    /// Takes `POINTS` points from this one on, and returns their number.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn keep<L: Lanes, const POINTS: usize>(
        self,
        lanes: L,
        first: usize,
        keys: &mut [Floats],
    ) -> usize {
        let (products, terms) =
            (&self.products[first..][..POINTS], &self.block.terms[first / TOGETHER]);
        let lane = (first % TOGETHER).min(TOGETHER - POINTS);
        let high_bits = lanes.splat(!self.position_mask);
        // It is a multiple of `POINTS`, so the last bits are free for each point's own.
        let start = lanes.splat(self.position + first as u32);
        let Some((last, others)) = keys.split_last_mut() else { return POINTS };
        for nth in 0..TOGETHER / L::COUNT {
            let (query, mut new) = (self.terms.vectors(lanes, nth), [high_bits; POINTS]);
            for point in 0..POINTS {
                let products = products[point].vector(lanes, nth);
                let own = estimate(lanes, products, terms.of_row(lanes, lane + point), query);
                let position = lanes.xor(start, lanes.splat(point as u32));
                new[point] = lanes.xor(lanes.and(own, high_bits), position);
            }
            for keys in &mut *others {
                let mut kept = keys.vector(lanes, nth);
                for point in 0..POINTS {
                    (kept, new[point]) = (lanes.min(kept, new[point]), lanes.max(kept, new[point]));
                }
                keys.set_vector(lanes, nth, kept);
            }
            let mut half = POINTS;
            while half > 1 {
                half /= 2;
                for point in 0..half {
                    new[point] = lanes.min(new[point], new[point + half]);
                }
            }
            last.set_vector(lanes, nth, lanes.min(last.vector(lanes, nth), new[0]));
        }
        POINTS
    }
}
