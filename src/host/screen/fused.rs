//! The `fused` strategy on the host, for many queries in a small cloud and a small k.
//!
//! The lanes of a vector are queries here, and each point is sent to all of them. A lane keeps its
//! best keys in order, one more than it will measure. A key is a score whose last bits have given way to the point's
//! position, so keeping it takes a minimum and a maximum for each rank, and no branch.

use super::packed::Packed;
use super::scanner::Scanner;
use crate::host::gather::{STRETCH, gather, group_from};
use crate::host::simd::{Lanes, with_lanes};
use crate::host::task::{Assignment, Chunk, Chunking, Outcome};
use crate::model::{
    Best, Column, Entry, Error, Norm, PairBound, Result, Role, Sums, TOGETHER, grow_extent,
    vectorised,
};
use crate::plan::HostPlan;

/// A word for each query of a group.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Words([u32; TOGETHER]);

type Floats = [f32; TOGETHER];

/// The scoring of one group against one cloud.
struct Keeping<'a> {
    tiles: &'a [u32],
    biases: &'a [u32],
    queries: &'a [Words],
    /// What is added to each query's scores, so that the best are near zero, where keys are finest.
    shifts: Words,
    position_mask: u32,
    keys: &'a mut [Words],
}

/// One thread's work on one chunk.
struct Fusing<'a> {
    assignment: &'a Assignment<'a>,
    chunk: &'a Chunk<'a>,
    scanner: &'a Scanner,
    packed: &'a Packed,
    bound: PairBound,
    /// The queries of the group, as the caller gave them and in the frame.
    originals: Vec<Column>,
    framed: Vec<Words>,
    keys: Vec<Words>,
    gathered: Vec<Column>,
    /// For each rank, the points and their distances.
    measured: Vec<([usize; TOGETHER], Column)>,
    best: Best,
    outcome: Outcome,
}

pub(in crate::host) fn search(
    assignment: &Assignment<'_>,
    scanner: &Scanner,
    packed: &Packed,
) -> Result<Outcome> {
    let (search, columns) = (&assignment.task.search, assignment.task.points.columns());
    let k = search.k + usize::from(search.skips_self);
    let most_points = search.point_clouds.largest();
    if search.has_filters() || !HostPlan::can_fuse(most_points, k) {
        let unsettled = assignment.rows.iter().map(|&row| (row, f32::INFINITY)).collect();
        return Ok(Outcome { unsettled, ..Outcome::default() });
    }
    let most_queries = ((1 << 25) / (most_points * columns)).clamp(TOGETHER, 4096);
    let chunking = Chunking { most_queries, multiple: TOGETHER, least_points: usize::MAX };
    assignment.share_out(chunking, |chunk| {
        let ranks = HostPlan::fused_ranks(chunk.points.len(), columns, k);
        let mut fusing = Fusing {
            assignment,
            chunk: &chunk,
            scanner,
            packed,
            bound: PairBound::new(scanner.packing),
            originals: vec![[0.0; TOGETHER]; columns],
            framed: vec![Words([0; TOGETHER]); columns],
            keys: vec![Words([0; TOGETHER]); ranks + 1],
            gathered: vec![[0.0; TOGETHER]; columns.min(STRETCH)],
            measured: vec![Default::default(); ranks],
            best: Best::new(search.k, search.radius),
            outcome: Outcome::default(),
        };
        chunk.rows.chunks(TOGETHER).try_for_each(|rows| fusing.settle(rows))?;
        search.progress.advance(chunk.rows.len(), chunk.points.len())?;
        Ok(fusing.outcome)
    })
}

impl Fusing<'_> {
    fn settle(&mut self, rows: &[u32]) -> Result<()> {
        let (task, count) = (&self.assignment.task, self.chunk.points.len());
        gather(
            task.queries,
            &group_from(rows.iter().map(|&row| row as usize)),
            0,
            &mut self.originals,
        );
        let (factors, squares) = vectorised(
            #[inline(always)]
            |_| self.frame(),
        );
        let has_norms = task.search.space.norm() != Norm::Product;
        let shifts = squares.map(|square| if has_norms { -0.5 * square } else { 0.0 });

        let positions = self.packed.positions(self.chunk.cloud);
        let position_mask = count.next_power_of_two() as u32 - 1;
        let keeping = Keeping {
            tiles: self.packed.tiles(positions.clone()),
            biases: &self.packed.biases(None)[positions.start..][..count],
            queries: &self.framed,
            shifts: bytemuck::cast(shifts),
            position_mask,
            keys: &mut self.keys,
        };
        with_lanes!(self.scanner.instructions, Own => keep_best::<Own>(keeping));
        self.measure(position_mask);
        self.outcome.scored += (rows.len() * self.measured.len()) as u64;
        let group = Scored { factors, squares, shifts, position_mask };
        vectorised(
            #[inline(always)]
            |_| self.judge(rows, &group),
        )
    }

    /// Places and frames the queries. Gives what each was multiplied by, and its squared norm.
    #[inline(always)]
    fn frame(&mut self) -> (Column, Floats) {
        let (space, frame) = (self.assignment.task.search.space, &self.packed.frame);
        let mut factors = [1.0; TOGETHER];
        if space.scales(Role::Queries) {
            let (mut squares, mut largest) = ([0.0; TOGETHER], [0.0; TOGETHER]);
            for column in &self.originals {
                grow_extent((&mut squares, &mut largest), column);
            }
            for lane in 0..TOGETHER {
                factors[lane] = space.factor(squares[lane], largest[lane]);
            }
        }
        let (framing, mut squares) = (frame.framing(space, Role::Queries), [0.0; TOGETHER]);
        for ((column, &middle), to) in
            self.originals.iter().zip(&frame.centre).zip(&mut self.framed)
        {
            let mut values = [0.0; TOGETHER];
            for lane in 0..TOGETHER {
                values[lane] = framing(column[lane] * factors[lane], middle);
                squares[lane] += values[lane] * values[lane];
            }
            *to = bytemuck::cast(values);
        }
        (factors, squares)
    }

    fn measure(&mut self, position_mask: u32) {
        let task = &self.assignment.task;
        let formula = &task.search.space.metric.definition().formula;
        let origins = &self.packed.origins[self.packed.positions(self.chunk.cloud)];
        for (keys, (points, distances)) in self.keys.iter().zip(&mut self.measured) {
            *points = keys.0.map(|key| origins[(key & position_mask) as usize].row as usize);
            let mut sums = [Sums::default()];
            for (nth, originals) in self.originals.chunks(STRETCH).enumerate() {
                let gathered = &mut self.gathered[..originals.len()];
                gather(task.points, points, nth * STRETCH, gathered);
                (formula.add_alongside)(&mut sums[0], gathered, originals);
            }
            (formula.conclude)(&mut sums);
            *distances = sums[0][0];
        }
    }

    /// An answer stands if the best point that was not measured misses the cutoff of its reach.
    #[inline(always)]
    fn judge(&mut self, rows: &[u32], group: &Scored) -> Result<()> {
        let Assignment { task, results, .. } = self.assignment;
        let (space, packed) = (task.search.space, self.packed);
        let mut scales = [0.0; TOGETHER];
        for (scale, &factor) in scales.iter_mut().zip(&group.factors) {
            *scale = packed.frame.packed_scale(space, factor, 1.0);
        }
        let (mut cutoffs, mut is_contradicted) = ([0.0; TOGETHER], false);
        for (keys, (_, distances)) in self.keys.iter().zip(&self.measured) {
            // A point must reach the cutoff of its own distance.
            cutoffs = self.bound.cutoff_scores(
                packed.spread,
                &group.squares,
                &space.packed_lengths(distances, &scales),
            );
            for (score, cutoff) in group.scores_above(keys).into_iter().zip(cutoffs) {
                is_contradicted |= score < cutoff;
            }
        }
        if is_contradicted {
            return Err(Error::wrong_bound());
        }

        // A query that is not settled gets its row written again by the next strategy.
        let radius = task.search.radius;
        if let ([(points, distances)], 1, false) =
            (&self.measured[..], task.search.k, task.search.skips_self || radius.is_finite())
        {
            for (lane, &row) in rows.iter().enumerate() {
                results.set(row as usize, &[Entry::new(distances[lane], points[lane])]);
            }
        } else {
            let mut reaches = [0.0; TOGETHER];
            for (lane, &row) in rows.iter().enumerate() {
                self.best.reset(radius);
                for (points, distances) in &self.measured {
                    if task.admits(row, points[lane]) {
                        self.best.offer(Entry::new(distances[lane], points[lane]));
                    }
                }
                reaches[lane] = self.best.reach();
                results.set(row as usize, self.best.sorted());
            }
            cutoffs = self.bound.cutoff_scores(
                packed.spread,
                &group.squares,
                &space.packed_lengths(&reaches, &scales),
            );
        }
        if self.measured.len() < self.chunk.points.len() {
            let dropped = group.scores_above(&self.keys[self.measured.len()]);
            let is_open = |&(lane, _): &(usize, &u32)| dropped[lane] >= cutoffs[lane];
            let open = rows.iter().enumerate().filter(is_open);
            self.outcome.unsettled.extend(open.map(|(_, &row)| (row, f32::INFINITY)));
        }
        Ok(())
    }
}

/// What the keys of a group were made from.
struct Scored {
    factors: Column,
    squares: Floats,
    shifts: Floats,
    position_mask: u32,
}

impl Scored {
    /// No point with one of these keys, or a lower one, scored more.
    #[inline(always)]
    fn scores_above(&self, keys: &Words) -> Floats {
        let mut scores = [0.0; TOGETHER];
        for (lane, score) in scores.iter_mut().enumerate() {
            let key = keys.0[lane] & !self.position_mask;
            let highest = if key.cast_signed() < 0 { key } else { key | self.position_mask };
            *score = f32::from_bits(highest) - self.shifts[lane];
        }
        scores
    }
}

fn keep_best<L: Lanes>(mut keeping: Keeping<'_>) {
    let lanes = L::new().expect("a scanner is made only for instructions that are present");
    keeping.keys.fill(Words([f32::NEG_INFINITY.to_bits(); TOGETHER]));
    lanes.run(
        #[inline(always)]
        || {
            let (count, mut done) = (keeping.biases.len(), 0);
            while done < count {
                // Eight sums or more hide the time that a product takes, and sixteen use whole lines.
                done += match count - done {
                    16.. if L::COUNT == TOGETHER => keep::<L, 16>(lanes, &mut keeping, done),
                    8.. if L::COUNT == TOGETHER => keep::<L, 8>(lanes, &mut keeping, done),
                    4.. => keep::<L, 4>(lanes, &mut keeping, done),
                    _ => keep::<L, 1>(lanes, &mut keeping, done),
                };
            }
        },
    );
}

/// Scores `POINTS` points from this position on, and returns their number.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn keep<L: Lanes, const POINTS: usize>(lanes: L, keeping: &mut Keeping<'_>, first: usize) -> usize {
    const MOST_VECTORS: usize = 4;
    let (vectors, width, units) =
        (TOGETHER / L::COUNT, L::VECTORS * L::COUNT, keeping.queries.len());
    let (biases, lane) = (&keeping.biases[first..][..POINTS], (first % width).min(width - POINTS));
    let mut sums = [[lanes.splat(0); POINTS]; MOST_VECTORS];
    for vector in 0..vectors {
        let shifts = lanes.load(&keeping.shifts.0[vector * L::COUNT..]);
        for point in 0..POINTS {
            sums[vector][point] = lanes.add(shifts, lanes.splat(biases[point]));
        }
    }
    let tile = &keeping.tiles[(first - lane) * units..][..width * units];
    for (values, queries) in tile.chunks_exact(width).zip(keeping.queries) {
        for point in 0..POINTS {
            let value = lanes.splat(values[lane + point]);
            for vector in 0..vectors {
                let own = lanes.load(&queries.0[vector * L::COUNT..]);
                sums[vector][point] = lanes.multiply_add(value, own, sums[vector][point]);
            }
        }
    }

    let high_bits = lanes.splat(!keeping.position_mask);
    for point in 0..POINTS {
        let position = lanes.splat((first + point) as u32);
        for vector in 0..vectors {
            sums[vector][point] = lanes.xor(lanes.and(sums[vector][point], high_bits), position);
        }
    }
    let Some((last, others)) = keeping.keys.split_last_mut() else { return POINTS };
    for keys in others {
        for vector in 0..vectors {
            let mut kept = lanes.load(&keys.0[vector * L::COUNT..]);
            for point in 0..POINTS {
                (kept, sums[vector][point]) =
                    (lanes.max(kept, sums[vector][point]), lanes.min(kept, sums[vector][point]));
            }
            lanes.store(kept, &mut keys.0[vector * L::COUNT..]);
        }
    }
    for vector in 0..vectors {
        let mut kept = lanes.load(&last.0[vector * L::COUNT..]);
        for point in 0..POINTS {
            kept = lanes.max(kept, sums[vector][point]);
        }
        lanes.store(kept, &mut last.0[vector * L::COUNT..]);
    }
    POINTS
}
