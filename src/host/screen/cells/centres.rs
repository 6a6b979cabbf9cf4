//! A few rows in f32, against all of which other rows are scored.

use std::ops::Range;

use crate::host::look::Look;
use crate::host::screen::packer::Packer;
use crate::host::screen::scan::{QUERY_MULTIPLE, Table};
use crate::host::screen::scanner::Scanner;
use crate::model::{Frame, Points, Role, vectorised};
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
        sample.fill(&mut self.packer(), points, rows);
        sample.values
    }

    fn packer(&self) -> Packer<'_> {
        Packer::new(&self.scanner, (&self.frame, &[]), Role::Points)
    }
}

impl Framed {
    pub fn of(values: &[f32], columns: usize) -> Self {
        let squares =
            values.chunks_exact(columns).map(|row| row.iter().map(|value| value * value).sum());
        Self { values: values.to_vec(), squares: squares.collect() }
    }

    fn fill(&mut self, packer: &mut Packer, rows: Points<'_>, list: impl IntoIterator<Item = u32>) {
        self.values.clear();
        self.squares.clear();
        for row in list {
            let packed = packer.pack(rows, row as usize);
            self.values.extend_from_slice(bytemuck::cast_slice(packed.units));
            self.squares.push(packed.facts.square);
        }
    }
}

/// The first position of the greatest score.
#[inline(always)]
pub(super) fn best_of(scores: &[f32]) -> usize {
    let (mut greatest, mut chunks) = ([f32::NEG_INFINITY; 16], [0_u32; 16]);
    for (nth, scores) in (0..).zip(scores.as_chunks::<16>().0) {
        for lane in 0..16 {
            let is_greater = scores[lane] > greatest[lane];
            chunks[lane] = if is_greater { nth } else { chunks[lane] };
            greatest[lane] = if is_greater { scores[lane] } else { greatest[lane] };
        }
    }
    let lane = (1..16).fold(0, |best, lane| {
        std::hint::select_unpredictable(greatest[lane] > greatest[best], lane, best)
    });
    chunks[lane] as usize * 16 + lane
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

    /// Gives `take` the scores and the squared norm of each listed row, in turn.
    #[inline(always)]
    pub fn each(&self, rows: Points<'_>, list: &[u32], mut take: impl FnMut(&[f32], f32)) {
        let (mut packer, (mut block, mut scores)) =
            (self.framer.packer(), <(Framed, Vec<f32>)>::default());
        for list in list.chunks(BLOCK) {
            block.fill(&mut packer, rows, list.iter().copied());
            self.score(&block.values, &mut scores);
            vectorised(
                #[inline(always)]
                |_| {
                    for (scores, &square) in scores.chunks_exact(self.count()).zip(&block.squares) {
                        take(scores, square);
                    }
                },
            );
        }
    }

    /// Cuts so many rows for at most so many threads.
    pub fn shares(&self, rows: usize, most: usize) -> Vec<Range<usize>> {
        let length = parallel::share_length(rows, self.tiles.len(), PRODUCTS_PER_JOB);
        parallel::ranges(rows, length.max(rows.div_ceil(most))).collect()
    }

    /// The nearest centre of each listed row, as far as f32 can tell.
    pub fn homes(&self, rows: Points<'_>, list: &[u32]) -> Vec<u32> {
        let shares = parallel::map(self.shares(list.len(), usize::MAX), |share| {
            let mut homes = Vec::with_capacity(share.len());
            self.each(
                rows,
                &list[share],
                #[inline(always)]
                |scores, _| homes.push(best_of(scores) as u32),
            );
            homes
        });
        shares.concat()
    }
}
