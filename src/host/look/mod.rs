//! Learns from a seeded sample where the cells of some points would lie, and how much they would rule out, and in `axes` the
//! same of a prefix. It serves the host and the devices, and affects the speed, never the answer.

mod axes;
mod leaves;
mod regions;
mod sample;

use std::ops::Range;

pub(crate) use axes::Axes;
use leaves::{Leaf, leaves};
use ndarray::Array2;
use regions::{is_telling, regions};
use sample::{Sample, quantile, square};

use crate::model::{Frame, Scatter, Space};
use crate::plan::CellPlan;
use crate::system::parallel;

/// A region's frame is fitted to so many of its rows.
const FRAMING_ROWS: usize = 128;

pub(crate) struct Look {
    /// Row after row, and region after region. The last is repeated up to a multiple of [`CellPlan::MULTIPLE`].
    pub centres: Vec<f32>,
    pub regions: Vec<Region>,
    /// The share of the pairs that is left within the distance of a point's nearest in the sample, of its
    /// second, its fourth, and so on.
    shares: Vec<f64>,
    points_per_sampled: f64,
    plan: CellPlan,
}

pub(crate) struct Region {
    pub cells: Range<usize>,
    /// If there are several, this takes the framed rows on to the region's own frame.
    frame: Option<Frame>,
}

impl Look {
    /// The rows that it needs, for about so many cells. The last few are only searched for.
    pub fn sampled_rows(points: usize, cells: usize) -> Vec<u32> {
        let (size, scatter) = (CellPlan::sample_size(points, cells), Scatter::new(points));
        (0..size + CellPlan::PROBES).map(|at| scatter.row(at) as u32).collect()
    }

    /// `values` are those rows, once framed.
    pub fn new(values: &[f32], points: usize, cells: usize) -> Self {
        let size = CellPlan::sample_size(points, cells);
        let sample = Sample { values, columns: values.len() / (size + CellPlan::PROBES) };
        let (rows, most_rows) =
            (&mut Vec::from_iter(0..size as u32), (3 * size).div_ceil(2 * cells));
        let parts = regions(leaves(sample, rows, most_rows, CellPlan::most_cells(cells)));
        let all = Vec::from_iter(parts.iter().flatten());

        let fit = |leaves| (parts.len() > 1).then(|| frame_of(sample, leaves));
        let frames = parallel::map(parts.iter().map(Vec::as_slice).collect(), fit);
        let (count, mut end) = (all.len().next_multiple_of(CellPlan::MULTIPLE), 0);
        let mut regions = Vec::from_iter(parts.iter().zip(frames).map(|(leaves, frame)| {
            end += leaves.len();
            Region { cells: end - leaves.len()..end, frame }
        }));
        regions[parts.len() - 1].cells.end = count;

        let remoteness = |in_own_frames: bool| {
            let of_region = |(leaves, region): (&Vec<Leaf>, &Region)| {
                let origin = match region.frame.as_ref().filter(|_| in_own_frames) {
                    Some(frame) => frame.centre.iter().map(|&value| value as f32).collect(),
                    None => vec![0.0; sample.columns],
                };
                let telling = leaves.iter().filter(|leaf| is_telling(leaf));
                Vec::from_iter(
                    telling.map(|leaf| square(&leaf.centre, &origin).sqrt() / leaf.radius),
                )
            };
            // One frame may suit one region, which can have half of the cells.
            let share = if parts.len() > 1 && !in_own_frames { 0.75 } else { 0.5 };
            f64::from(quantile(parts.iter().zip(&regions).flat_map(of_region).collect(), share))
        };
        let share_of = |leaves: &Vec<Leaf>| {
            leaves.iter().map(|leaf| leaf.rows.len()).sum::<usize>() as f64 / size as f64
        };
        let plan = CellPlan {
            cells: all.len(),
            share: 1.0,
            region_share: parts.iter().map(|leaves| share_of(leaves).powi(2)).sum(),
            remoteness: remoteness(true),
            remoteness_in_one_frame: remoteness(false),
        };
        let centres = (0..count).flat_map(|cell| &all[cell.min(all.len() - 1)].centre);
        Self {
            centres: centres.copied().collect(),
            regions,
            shares: shares_left(sample, &all, size),
            points_per_sampled: points as f64 / size as f64,
            plan,
        }
    }

    /// The number of its centres.
    pub fn count(&self) -> usize {
        self.regions[self.regions.len() - 1].cells.end
    }

    /// The frame of each region. `shared` is the one in which the sample came.
    pub fn frames(&self, shared: &Frame) -> Vec<Frame> {
        let own = self.regions.iter().map(|region| region.frame.as_ref());
        own.map(|own| own.map_or_else(|| shared.clone(), |own| shared.followed_by(own))).collect()
    }

    /// For each cell, itself and then the nearest others.
    pub fn neighbours(&self) -> Vec<Vec<usize>> {
        let centres = Sample { values: &self.centres, columns: self.centres.len() / self.count() };
        let nearest = |cell: u32| {
            let others = (0..self.plan.cells as u32).filter(|&other| other != cell);
            // Positive floats are ordered as their bits are.
            let apart = |other| (square(centres.row(cell), centres.row(other)).to_bits(), other);
            let mut others = Vec::from_iter(others.map(apart));
            if others.len() > CellPlan::NEIGHBOURS {
                others.select_nth_unstable(CellPlan::NEIGHBOURS);
                others.truncate(CellPlan::NEIGHBOURS);
            }
            others.sort_unstable();
            [cell]
                .into_iter()
                .chain(others.into_iter().map(|own| own.1))
                .map(|own| own as usize)
                .collect()
        };
        let shares = parallel::split(self.count(), self.centres.len(), 1 << 18);
        parallel::map(shares, |share| Vec::from_iter(share.map(|cell| nearest(cell as u32))))
            .concat()
    }

    /// What is left of the pairs when the k nearest are sought.
    pub fn plan(&self, k: usize) -> CellPlan {
        let rank = (k as f64 / self.points_per_sampled).max(1.0);
        let share = self.shares.get(rank.log2().ceil() as usize).copied().unwrap_or(1.0);
        CellPlan { share, ..self.plan }
    }
}

fn frame_of(sample: Sample<'_>, leaves: &[Leaf]) -> Frame {
    let rows = Vec::from_iter(leaves.iter().flat_map(|leaf| &leaf.rows).copied());
    let count = rows.len().min(FRAMING_ROWS);
    let value = |(nth, column): (usize, usize)| sample.row(rows[nth * rows.len() / count])[column];
    let rows = Array2::from_shape_fn((count, sample.columns), value);
    Frame::fit((&rows).into(), Space::euclidean(sample.columns))
}

/// Applies the bound of the cells to the probes, with the gaps that the leaves' own rows have.
fn shares_left(sample: Sample<'_>, leaves: &[&Leaf], size: usize) -> Vec<f64> {
    let steps = size.ilog2() as usize;
    let to_own = |leaf: &&Leaf| {
        Vec::from_iter(leaf.rows.iter().map(|&nth| square(sample.row(nth), &leaf.centre)))
    };
    let to_own = Vec::from_iter(leaves.iter().map(to_own));
    let left_for = |probe: usize| {
        let query = sample.row(probe as u32);
        let to_query = Vec::from_iter(leaves.iter().map(|leaf| square(query, &leaf.centre)));
        let home = (0..leaves.len()).min_by(|&a, &b| to_query[a].total_cmp(&to_query[b]));
        let (home, least) = home.map_or((query, 0.0), |at| (&leaves[at].centre[..], to_query[at]));
        let bound = |((leaf, to_own), to_query): ((&&Leaf, &Vec<f32>), &f32)| {
            let gaps = leaf.rows.iter().zip(to_own);
            let gaps = gaps.map(|(&nth, own)| square(sample.row(nth), home) - own);
            let gap = gaps.fold(f32::MAX, f32::min).max(0.0);
            (gap + to_query - least) / (2.0 * square(home, &leaf.centre).sqrt() + f32::MIN_POSITIVE)
        };
        let bounds = Vec::from_iter(leaves.iter().zip(&to_own).zip(&to_query).map(bound));

        let mut squares =
            Vec::from_iter((0..size as u32).map(|nth| square(query, sample.row(nth))));
        let (mut nearer, mut left) = (&mut squares[..], vec![0; steps]);
        for (step, left) in left.iter_mut().enumerate().rev() {
            let (below, square, _) = nearer.select_nth_unstable_by((1 << step) - 1, f32::total_cmp);
            let met = leaves.iter().zip(&bounds).filter(|(_, bound)| **bound <= square.sqrt());
            (*left, nearer) = (met.map(|(leaf, _)| leaf.rows.len()).sum::<usize>(), below);
        }
        left
    };
    let left = parallel::map((size..size + CellPlan::PROBES).collect(), left_for);
    let pairs = (size * CellPlan::PROBES) as f64;
    (0..steps).map(|step| left.iter().map(|own| own[step]).sum::<usize>() as f64 / pairs).collect()
}
