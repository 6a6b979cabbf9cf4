//! A few rows in f32, against all of which other rows are scored.

use std::array::from_fn;
use std::ops::Range;

use crate::host::far_rows::expect_rows;
use crate::host::floats::by_halves;
use crate::host::look::Look;
use crate::host::ranks::position_of_highest;
use crate::host::screen::scan::{QUERY_MULTIPLE, Table};
use crate::host::screen::scanner::Scanner;
use crate::host::simd::in_lanes;
use crate::model::{Frame, Instructions, Points, Role, TOGETHER, vectorised};
use crate::system::parallel;

/// The products that are worth a job for another thread.
const PRODUCTS_PER_JOB: usize = 1 << 20;

/// The rows that are scored together. Their scores stay in the first cache or the second.
const BLOCK: usize = 2 * QUERY_MULTIPLE;

/// How rows come to be in f32, in the frame that the screens share.
#[derive(Clone)]
pub(in crate::host) struct Framer {
    /// That of `vector`.
    pub scanner: Scanner,
    pub frame: Frame,
}

/// Framed rows, each with its squared norm.
#[derive(Default)]
pub(super) struct Framed {
    pub values: Vec<f32>,
    pub squares: Vec<f32>,
}

/// A row's score for a centre is their product, less half of the centre's squared norm.
#[derive(Clone)]
pub(super) struct Centres {
    pub framer: Framer,
    tiles: Vec<u32>,
    biases: Vec<u32>,
}

impl Framer {
    pub fn columns(&self) -> usize {
        self.scanner.packing.layout.columns
    }

    /// Takes the look at these points, for about so many cells.
    pub fn look(&self, points: Points<'_>, cells: usize) -> Look {
        Look::new(
            &self.sample(points, Look::sampled_rows(points.rows(), cells)),
            points.rows(),
            cells,
        )
    }

    /// These rows, one after another.
    pub fn sample(&self, points: Points<'_>, rows: Vec<u32>) -> Vec<f32> {
        let mut sample = Framed::default();
        sample.fill(self, points, &rows);
        sample.values
    }
}

impl Framed {
    pub fn of(values: &[f32], columns: usize) -> Self {
        Self {
            values: values.to_vec(),
            squares: values.chunks_exact(columns).map(square_of).collect(),
        }
    }

    fn fill(&mut self, framer: &Framer, rows: Points<'_>, list: &[u32]) {
        let (Framer { scanner, frame }, columns) = (framer, framer.columns());
        let (space, mut placed) = (scanner.packing.bound.space, vec![0.0; list.len() * columns]);
        for (&row, to) in list.iter().zip(placed.chunks_exact_mut(columns)) {
            space.place(rows, row as usize, Role::Points, to);
        }
        self.values.resize(placed.len(), 0.0);
        self.squares.resize(list.len(), 0.0);
        let framing = frame.framing(space, Role::Points);
        vectorised(
            #[inline(always)]
            |_| {
                let rows = self.values.chunks_exact_mut(columns).zip(placed.chunks_exact(columns));
                for ((to, placed), square) in rows.zip(&mut self.squares) {
                    for ((to, &value), &middle) in to.iter_mut().zip(placed).zip(&frame.centre) {
                        *to = framing(value, middle);
                    }
                    *square = square_of(to);
                }
            },
        );
    }
}

#[inline(always)]
fn square_of(row: &[f32]) -> f32 {
    let ((whole, rest), mut sums) = (row.as_chunks::<TOGETHER>(), [0.0; TOGETHER]);
    for values in whole {
        sums = from_fn(|at| sums[at] + values[at] * values[at]);
    }
    rest.iter().fold(by_halves(sums, &|a, b| a + b), |sum, value| sum + value * value)
}

impl Centres {
    /// Their number is a multiple of every scanner's tile.
    pub fn new(framer: Framer, rows: &Framed) -> Self {
        let (tile, columns) = (framer.scanner.packing.layout.tile, framer.columns());
        let mut tiles = vec![0; rows.values.len()];
        for (nth, row) in rows.values.chunks_exact(columns).enumerate() {
            let to = tiles[nth / tile * tile * columns..].chunks_exact_mut(tile);
            to.zip(row).for_each(|(to, value)| to[nth % tile] = value.to_bits());
        }
        let biases = rows.squares.iter().map(|square| (-0.5 * square).to_bits()).collect();
        Self { framer, tiles, biases }
    }

    pub fn count(&self) -> usize {
        self.biases.len()
    }

    /// Writes the scores of each row, one row after another.
    pub fn score(&self, rows: &[f32], scores: &mut Vec<f32>) {
        let (queries, units) = (bytemuck::cast_slice(rows), self.framer.columns());
        scores.resize(rows.len() / units * self.count(), 0.0);
        let (tiles, biases, scores) = (&self.tiles, &self.biases, bytemuck::cast_slice_mut(scores));
        (self.framer.scanner.tabulate)(Table { tiles, biases, queries, scores, units });
    }

    /// Gives `take` the scores, the nearest centre as far as f32 can tell, and the squared norm of each listed row, in turn.
    #[inline(always)]
    pub fn each(&self, rows: Points<'_>, list: &[u32], mut take: impl FnMut(&[f32], usize, f32)) {
        let (mut block, mut scores) = <(Framed, Vec<f32>)>::default();
        for (nth, own) in list.chunks(BLOCK).enumerate() {
            block.fill(&self.framer, rows, own);
            expect_rows(rows, list.iter().copied().skip((nth + 1) * BLOCK).take(BLOCK));
            self.score(&block.values, &mut scores);
            in_lanes!(Instructions::best(), lanes => {
                for (scores, &square) in scores.chunks_exact(self.count()).zip(&block.squares) {
                    take(scores, position_of_highest(lanes, scores), square);
                }
            });
        }
    }

    /// Cuts so many rows for at most so many threads.
    pub fn shares(&self, rows: usize, most: usize) -> Vec<Range<usize>> {
        let length = parallel::share_length(rows, self.tiles.len(), PRODUCTS_PER_JOB);
        parallel::ranges(rows, length.max(rows.div_ceil(most))).collect()
    }

    pub fn homes(&self, rows: Points<'_>, list: &[u32]) -> Vec<u32> {
        let shares = parallel::map(self.shares(list.len(), usize::MAX), |share| {
            let mut homes = Vec::with_capacity(share.len());
            self.each(
                rows,
                &list[share],
                #[inline(always)]
                |_, home, _| homes.push(home as u32),
            );
            homes
        });
        shares.concat()
    }
}
