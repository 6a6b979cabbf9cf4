//! Proves answers on the host, for devices without fp64.

use super::nominate::Candidates;
use super::{Job, NO_ROW, Originals, Outcome};
use crate::measure::Block;
use crate::parallel;
use crate::ranking::{Best, Entry, Rows};
use crate::space::Norm;

/// The matches and the number of points re-scored, or else a radius to try next.
type Answer = Result<(Vec<Entry>, usize), f32>;

/// Works on one query after another.
pub(super) struct Rescorer<'a> {
    job: &'a Job<'a>,
    originals: Originals<'a>,
    block: Block,
    row: usize,
    query: Vec<f64>,
    placed: Vec<f64>,
    /// What placing multiplied the query by.
    factor: f64,
}

/// Answers each of `rows` from what the device found for it, and writes the proven answers.
pub(super) fn answer_each<T: Send>(
    job: &Job<'_>,
    (originals, results): (Originals<'_>, &mut Rows<'_>),
    rows: &[u32],
    found: Vec<T>,
    answer: impl Fn(&mut Rescorer<'_>, T) -> Answer + Sync,
) -> Outcome {
    let space = job.request.space;
    let mut found = rows.iter().zip(found);
    let shares = parallel::split(rows.len(), (job.k + 8) * space.columns, 1 << 18).into_iter();
    let jobs = shares.map(|share| found.by_ref().take(share.len()).collect()).collect();
    let answers = parallel::map(jobs, |share: Vec<_>| {
        let mut rescorer = Rescorer {
            job,
            originals,
            block: Block::new(space.columns),
            row: 0,
            query: vec![0.0; space.columns],
            placed: vec![0.0; space.dimensions()],
            factor: 1.0,
        };
        let answer_one = |(&row, found): (&u32, T)| {
            rescorer.row = row as usize;
            originals.queries.widen_row(rescorer.row, &mut rescorer.query);
            rescorer.factor =
                space.place(originals.queries, rescorer.row, true, &mut rescorer.placed);
            answer(&mut rescorer, found)
        };
        share.into_iter().map(answer_one).collect::<Vec<_>>()
    });
    let mut outcome = Outcome::default();
    for (&row, answer) in rows.iter().zip(answers.into_iter().flatten()) {
        match answer {
            Ok((entries, rescored)) => {
                results.set(row as usize, entries);
                outcome.rescored += rescored as u64;
            }
            Err(radius) => outcome.unsettled.push((row, radius)),
        }
    }
    outcome
}

impl Rescorer<'_> {
    fn rescore(&mut self, rows: impl Iterator<Item = u32>, best: &mut Best) {
        let (request, offset, query) = (self.job.request, self.job.shard.offset, self.row);
        let mut rows =
            rows.map(|row| row as usize).filter(|row| request.admits(query, offset + row));
        while self.block.load(self.originals.points, &mut rows) {
            let entries = self.block.measure(&self.query, request.space.metric);
            entries.for_each(|entry| best.offer(entry));
        }
    }

    /// `finish.cl` on the host.
    pub fn answer_from_screen(
        &mut self,
        Candidates { mut list, radius, is_complete }: Candidates,
        (first_wave, gain): (usize, f32),
    ) -> Answer {
        let space = self.job.request.space;
        let scale = self.originals.frame.packed_scale(space, self.factor, gain);
        let first_wave = first_wave.min(list.len());
        if first_wave < list.len() {
            list.select_nth_unstable_by(first_wave, |a, b| a.0.total_cmp(&b.0));
        }
        let mut best = Best::new(self.job.k, self.job.request.radius);
        self.rescore(list.drain(..first_wave).map(|(_, row)| row), &mut best);
        let reach = space.packed_length(best.reach(), scale);
        if !is_complete {
            return Err(reach.min(radius));
        }

        list.retain(|&(lower, _)| lower <= reach);
        self.rescore(list.iter().map(|&(_, row)| row), &mut best);
        let reach = space.packed_length(best.reach(), scale);
        if reach <= radius { Ok((best.into_sorted(), first_wave + list.len())) } else { Err(reach) }
    }

    /// Takes the rows with the smallest f32 sums, and the largest of those sums, which is NaN if
    /// the walk was cut short.
    pub fn answer_from_walk(&mut self, found: &[u32], last_sum: f32) -> Answer {
        if last_sum.is_nan() {
            return Err(f32::INFINITY);
        }
        let (space, frame) = (self.job.request.space, self.originals.frame);
        let mut best = Best::new(self.job.k, self.job.request.radius);
        self.rescore(found.iter().copied().filter(|&row| row != NO_ROW), &mut best);

        // No point that the walk left out is nearer than this, as docs/bounds.md shows.
        let sum = f64::from(last_sum);
        let length = if space.norm() == Norm::Euclidean { sum.sqrt() } else { sum };
        let norm: f64 = frame.framed(&self.placed, space, true).map(|at| f64::from(at.abs())).sum();
        let rounding = f64::from(f32::EPSILON) * ((space.columns + 8) as f64 * length + 2.0 * norm);
        let nearest_left_out = length - rounding - 2_f64.powi(-55);

        let reach = best.reach();
        let entries = best.into_sorted();
        let is_proven = found[found.len() - 1] == NO_ROW
            || f64::from(space.packed_length(reach, frame.scale)) < nearest_left_out
            // Points at 0 all have a sum of 0, and the walk took the lowest rows of those.
            || (reach == 0.0 && entries.len() == self.job.k);
        if is_proven { Ok((entries, found.len())) } else { Err(f32::INFINITY) }
    }
}
