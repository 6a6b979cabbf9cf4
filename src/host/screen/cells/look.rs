//! Learns from a seeded sample how much cells would rule out.

use super::centres::{Centres, Framed, Framer};
use super::planes::Cells;
use crate::host::screen::scanner::Scanner;
use crate::model::{Frame, Points, Result, Scatter};
use crate::plan::CellPlan;

pub(in crate::host) struct Look {
    centres: Centres,
    middles: Framed,
    /// The share of the pairs that is left within the distance of a point's nearest in the sample, of its
    /// second, its fourth, and so on.
    shares: Vec<f64>,
    points_per_sampled: f64,
}

impl Look {
    /// `scanner` is that of `vector`. Among few points, the samples repeat them.
    pub fn new(scanner: Scanner, points: Points<'_>) -> Result<Self> {
        let count = CellPlan::cells_for(points.rows());
        let (size, scatter) = (CellPlan::SAMPLED_PER_CELL * count, Scatter::new(points.rows()));
        let all = Vec::from_iter((0..2 * size + CellPlan::PROBES).map(|at| scatter.row(at) as u32));
        let (fitted, sample, probes) = (&all[..size], &all[size..2 * size], &all[2 * size..]);

        let framer = Framer { scanner, frame: Frame::fit(points, scanner.packing.bound.space) };
        let (centres, middles) = Centres::fit(framer.clone(), points, fitted, count);
        let cells = Cells::new((centres.clone(), &middles), points, sample)?;
        let (mut bounds, mut left) =
            (cells.bounds(points, probes, 1.0).1, vec![0; size.ilog2() as usize]);
        let (mut of_probes, framed) =
            (bounds.chunks_exact_mut(count), framer.frame(points, sample.to_vec()));
        Centres::new(framer, &framed).each(points, probes, |scores, square| {
            let mut squares = Vec::from_iter(scores.iter().map(|score| square - 2.0 * score));
            let (mut nearer, bounds) = (&mut squares[..], of_probes.next().unwrap_or_default());
            for (step, left) in left.iter_mut().enumerate().rev() {
                let (below, square, _) =
                    nearer.select_nth_unstable_by((1 << step) - 1, f32::total_cmp);
                let radius = square.max(0.0).sqrt();
                let sizes =
                    (0..count).map(|cell| cells.size(cell) * usize::from(bounds[cell] <= radius));
                (*left, nearer) = (*left + sizes.sum::<usize>(), below);
            }
        });
        let shares =
            left.into_iter().map(|left| left as f64 / (size * probes.len()) as f64).collect();
        Ok(Self {
            centres,
            middles,
            shares,
            points_per_sampled: points.rows() as f64 / size as f64,
        })
    }

    /// What is left of the pairs when the k nearest are sought.
    pub fn plan(&self, k: usize) -> CellPlan {
        let rank = (k as f64 / self.points_per_sampled).max(1.0);
        let share = self.shares.get(rank.log2().ceil() as usize).copied().unwrap_or(1.0);
        CellPlan { cells: self.centres.count(), share }
    }

    /// Those of all the points.
    pub fn cells(&self, points: Points<'_>) -> Result<Cells> {
        let all = Vec::from_iter(0..points.rows() as u32);
        Cells::new((self.centres.clone(), &self.middles), points, &all)
    }
}
