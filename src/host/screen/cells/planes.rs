//! Points in the order of their nearest centres, and the planes that part each cell from each centre.

use super::centres::{Centres, Framed, Framer};
use crate::host::look::Look;
use crate::host::task::Task;
use crate::model::{Frame, Gauge, Points, ROUND_DOWN, Sorted, vectorised};
use crate::system::parallel;

/// Each thread of a build has a table of its own. They take at most so many values together.
const VALUES_OF_TABLES: usize = 1 << 24;

const FLOOR: f32 = 1.0 / (1_u128 << 100) as f32;

/// What framing may move two rows by, beside the part that grows with their norms.
const LEAST_LENGTH: f32 = 1.0 / (1_u64 << 48) as f32;

pub(in crate::host) struct Cells {
    centres: Centres,
    /// The points, cell after cell.
    pub(in crate::host::screen) rows: Vec<u32>,
    /// The first of `rows` in each cell, and then their number.
    pub(in crate::host::screen) starts: Vec<u32>,
    /// The frame of each region, and the region of each cell.
    pub(in crate::host::screen) frames: Vec<Frame>,
    pub(in crate::host::screen) regions: Vec<u32>,
    /// For each centre a and cell b, the least by which a point of b scores more for b than for a.
    gaps: Vec<f32>,
    /// At most one over the distance of the two centres.
    inverses: Vec<f32>,
    /// What a score may err by, with the sums that it enters, for each unit of a squared norm.
    slack: f32,
}

#[inline(always)]
fn lower(least: &mut f32, value: f32) {
    *least = if value < *least { value } else { *least };
}

impl Cells {
    /// What they keep, and as much again for the build.
    pub fn bytes(rows: usize, cells: usize) -> usize {
        16 * (rows + cells * cells)
    }

    pub fn new(framer: &Framer, look: &Look, points: Points<'_>) -> Self {
        Self::with_slack(framer, look, points, (framer.columns() + 16) as f32 * f32::EPSILON)
    }

    pub(super) fn with_slack(framer: &Framer, look: &Look, points: Points<'_>, slack: f32) -> Self {
        let (middles, list) =
            (Framed::of(&look.centres, framer.columns()), Vec::from_iter(0..points.rows() as u32));
        let centres = Centres::new(framer.clone(), &middles);
        let count = centres.count();
        let shares = centres.shares(list.len(), VALUES_OF_TABLES / (count * count));
        let found = parallel::map(shares, |share| {
            let (mut homes, mut by_cell) =
                (Vec::with_capacity(share.len()), vec![f32::INFINITY; count * count]);
            centres.each(
                points,
                &list[share],
                #[inline(always)]
                |scores, home, square| {
                    let own = scores[home] - (slack * square + FLOOR);
                    for (least, other) in by_cell[home * count..].iter_mut().zip(scores) {
                        lower(least, own - other);
                    }
                    homes.push(home as u32);
                },
            );
            (homes, by_cell)
        });
        let (homes, tables): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let homes = homes.concat();
        let (rows, cells) = Sorted::by(homes.len(), count, |row| homes[row] as usize);
        let starts = cells.starts_within(0..rows.len());
        let by_cell = tables.into_iter().reduce(|mut all, own| {
            all.iter_mut().zip(own).for_each(|(least, value)| lower(least, value));
            all
        });
        let by_cell = by_cell.unwrap_or_else(|| vec![f32::INFINITY; count * count]);

        let (mut gaps, mut inverses) = (Vec::with_capacity(count * count), Vec::new());
        centres.score(&middles.values, &mut inverses);
        let slacks = Vec::from_iter(middles.squares.iter().map(|square| 2.0 * slack * square));
        for (a, scores) in inverses.chunks_exact_mut(count).enumerate() {
            let own = scores[a];
            gaps.extend((0..count).map(|b| by_cell[b * count + a] - (slacks[a] + slacks[b])));
            for (score, other) in scores.iter_mut().zip(&slacks) {
                let square = 2.0 * (own - *score + (slacks[a] + other)) + FLOOR;
                *score = ROUND_DOWN / square.sqrt();
            }
        }
        let frames = look.frames(&framer.frame);
        let numbered = look.regions.iter().zip(0..);
        let regions = numbered.flat_map(|(own, nth)| own.cells.clone().map(move |_| nth)).collect();
        Self { centres, rows, starts, frames, regions, gaps, inverses, slack }
    }

    pub fn count(&self) -> usize {
        self.centres.count()
    }

    pub(in crate::host::screen) fn frame(&self) -> &Frame {
        &self.centres.framer.frame
    }

    pub(super) fn size(&self, cell: usize) -> usize {
        (self.starts[cell + 1] - self.starts[cell]) as usize
    }

    /// These queries in the order of their nearest centres, so that a chunk of them needs few cells.
    pub(in crate::host::screen) fn in_order(&self, task: &Task<'_>, list: &[u32]) -> Vec<u32> {
        let [queries, points] =
            [task.queries, task.points].map(|rows| rows.as_bytes().map(<[u8]>::as_ptr));
        let are_the_points =
            queries.is_some() && queries == points && task.queries.rows() == self.rows.len();
        if are_the_points && list.len() == self.rows.len() {
            return self.rows.clone();
        }
        let homes = self.centres.homes(task.queries, list);
        let (order, _) = Sorted::by(list.len(), self.count(), |nth| homes[nth] as usize);
        order.into_iter().map(|nth| list[nth as usize]).collect()
    }

    pub(in crate::host::screen) fn bounds(&self, queries: Points<'_>, list: &[u32]) -> Bounds {
        let (count, mut homes) = (self.count(), Vec::with_capacity(list.len()));
        let mut lengths = vec![0.0; list.len() * count];
        self.centres.each(
            queries,
            list,
            #[inline(always)]
            |scores, home, square| {
                let to = &mut lengths[homes.len() * count..][..count];
                let own = scores[home] - (self.slack * square + FLOOR);
                let planes = self.gaps[home * count..].iter().zip(&self.inverses[home * count..]);
                for ((to, other), (gap, inverse)) in to.iter_mut().zip(scores).zip(planes) {
                    *to = (own - other + gap) * inverse - LEAST_LENGTH;
                }
                homes.push(home as u32);
            },
        );
        Bounds { homes, lengths, count, scale: self.frame().scale }
    }
}

/// How far some queries are from the cells.
pub(in crate::host::screen) struct Bounds {
    /// The nearest centre of each.
    pub homes: Vec<u32>,
    /// For each query, a length for each of so many cells that none of its points is nearer than.
    pub(super) lengths: Vec<f32>,
    count: usize,
    /// That of the frame which they start in.
    scale: f64,
}

impl Bounds {
    /// Turns one query's lengths into its packed ones.
    pub fn regauge(&mut self, query: usize, gauge: Gauge) {
        let (lengths, scale) = (&mut self.lengths[query * self.count..][..self.count], self.scale);
        if gauge.offset != 0.0 {
            let packed = |length: f32| gauge.packed(f64::from(length.max(0.0)) / scale) as f32;
            return lengths.iter_mut().for_each(|length| *length = packed(*length));
        }
        let factor = ((gauge.scale / scale) as f32).next_down().max(0.0);
        vectorised(
            #[inline(always)]
            |_| lengths.iter_mut().for_each(|length| *length *= factor),
        );
    }
}
