//! Orders queries along a space-filling curve, so that each finds in the cache what the last one read.

use crate::host::gather::{gather, group_from};
use crate::host::norms::{greater, lesser};
use crate::host::task::{Chunking, Task};
use crate::model::{Points, TOGETHER, vectorised};
use crate::system::parallel;

const SAMPLE: usize = 256;

/// A sum with this holds a small integer in its last bits. A cast would not vectorise.
const ROUNDER: f64 = (1_u64 << 52) as f64;

/// How a walk likes the ordered queries cut.
pub(super) const CHUNKING: Chunking = Chunking::of_queries(1024, 1);

/// Whether it pays to order a cloud's queries.
pub(super) fn is_ordered(points: usize, queries: usize) -> bool {
    points.min(queries) >= 1024
}

/// These ascending rows, with those of each large cloud along the curve.
pub(super) fn in_order(task: &Task<'_>, rows: &[u32]) -> Vec<u32> {
    let mut ordered = Vec::with_capacity(rows.len());
    for (cloud, rows) in task.clouds(rows) {
        match is_ordered(task.points_of(cloud).len(), rows.len()) {
            true => ordered.extend(along_a_curve(task.queries, rows)),
            false => ordered.extend_from_slice(rows),
        }
    }
    ordered
}

/// The first axes of a row, as cells of a grid.
struct Grid {
    corner: Vec<f64>,
    cells_per_length: f64,
    /// The bits of a cell's number on one axis.
    bits: usize,
}

impl Grid {
    /// It covers most of a sample, so that outliers do not crowd the others into one cell.
    fn fit(queries: Points<'_>, rows: &[u32]) -> Self {
        let axes = queries.columns().min(8);
        let mut sample = vec![[[0.0; TOGETHER]; SAMPLE / TOGETHER]; axes];
        let mut gathered = vec![[0.0; TOGETHER]; axes];
        for nth in 0..SAMPLE / TOGETHER {
            let row = |at: usize| rows[at * rows.len() / SAMPLE] as usize;
            gather(queries, &group_from((nth * TOGETHER..SAMPLE).map(row)), 0, &mut gathered);
            sample.iter_mut().zip(&gathered).for_each(|(values, column)| values[nth] = *column);
        }
        let (mut corner, mut width) = (Vec::new(), 0_f64);
        for values in sample.iter_mut().map(|values| values.as_flattened_mut()) {
            values.sort_unstable_by(f64::total_cmp);
            corner.push(values[2]);
            width = width.max(values[SAMPLE - 3] - values[2]);
        }
        let bits = (32 / axes).min(16);
        Self { corner, cells_per_length: f64::from(1 << bits) / width, bits }
    }

    /// Each key has the place on the curve in its high half, and the row in its low one.
    fn write_keys(&self, queries: Points<'_>, rows: &[u32], keys: &mut [u64]) {
        let mut gathered = vec![[0.0; TOGETHER]; self.corner.len()];
        let (axes, bits) = (self.corner.len(), self.bits);
        let last_cell = f64::from((1 << self.bits) - 1);
        for (rows, keys) in rows.chunks(TOGETHER).zip(keys.chunks_mut(TOGETHER)) {
            gather(queries, &group_from(rows.iter().map(|&row| row as usize)), 0, &mut gathered);
            let mut places = [0_u32; TOGETHER];
            vectorised(
                #[inline(always)]
                |_| {
                    for (axis, (column, low)) in gathered.iter().zip(&self.corner).enumerate() {
                        let mut cells = [0; TOGETHER];
                        for (cell, value) in cells.iter_mut().zip(column) {
                            let place = greater(0.0, (value - low) * self.cells_per_length);
                            *cell = (lesser(last_cell, place) + ROUNDER).to_bits() as u32;
                        }
                        for bit in 0..bits {
                            // Left to itself, the compiler takes the lanes one by one.
                            let (cells, mut own) = (*std::hint::black_box(&cells), places);
                            for (place, cell) in own.iter_mut().zip(cells) {
                                *place |= (cell >> bit & 1) << (bit * axes + axis);
                            }
                            places = own;
                        }
                    }
                },
            );
            for ((key, &row), place) in keys.iter_mut().zip(rows).zip(places) {
                *key = u64::from(place) << 32 | u64::from(row);
            }
        }
    }
}

fn along_a_curve(queries: Points<'_>, rows: &[u32]) -> impl Iterator<Item = u32> {
    let (grid, mut keys) = (Grid::fit(queries, rows), vec![0; rows.len()]);
    let length = parallel::share_length(rows.len(), 1, 1 << 13);
    let jobs = rows.chunks(length).zip(keys.chunks_mut(length)).collect();
    parallel::map(jobs, |(rows, keys)| grid.write_keys(queries, rows, keys));
    sort(&mut keys, length);
    keys.into_iter().map(|key| key as u32)
}

/// Pieces of up to `length` are sorted by one thread.
fn sort(keys: &mut [u64], length: usize) {
    if keys.len() <= length {
        return keys.sort_unstable();
    }
    let (low, _, high) = keys.select_nth_unstable(keys.len() / 2);
    parallel::map(vec![low, high], |half| sort(half, length));
}
