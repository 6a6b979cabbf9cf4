//! The third step: from candidates to the answer, in f64, on the device or on the host.

use super::nominate::{Candidates, Scratch, Screening};
use super::{Finisher, Job, Slots, UNRESOLVED, size};
use crate::accelerator::Run;
use crate::host::Block;
use crate::ranking::{Best, Entry};
use crate::runtime::{Arg, Source};
use crate::{Points, Result, parallel};

/// Finishes a batch, and gives for each query the number of points re-scored, or `UNRESOLVED`.
pub(super) fn finish(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    (screening, slots, scratch): (&Screening<'_>, Slots<'_>, &Scratch<'_>),
    finisher: &mut Finisher<'_>,
) -> Result<Vec<u32>> {
    let (shard, batch, count) = (job.shard, screening.batch, slots.rows.len());
    let scale = shard.frame.frame.scale * f64::from(screening.packed.layout.format.gain());
    match finisher {
        Finisher::Device { indices, distances } => {
            let program =
                run.program(&Source::finish(run.limits(), shard.element, job.queries.element))?;
            let buffers = [
                &shard.points,
                job.queries.buffer,
                scratch.list,
                scratch.stretches,
                scratch.found,
                scratch.entries,
                indices,
                distances,
                scratch.outcomes,
            ];
            let takes_root = job.metric.takes_root().into();
            let sizes = [
                shard.rows,
                shard.scatter.stride,
                shard.dimensions,
                job.k,
                batch.entry_room,
                takes_root,
            ];
            let scale = Arg::U64(scale.to_bits());
            let args =
                [&buffers.map(Arg::from)[..], &slots.args(), &sizes.map(size), &[scale]].concat();
            run.launch_per_query("finish", (&program, "finish"), (count, batch.first_wave), &args)?;
            run.read(scratch.outcomes, count)
        }
        Finisher::Host { points, queries, rows } => {
            let mut lists = screening.read_candidates(run, count, scratch)?;
            let shares = parallel::split(count, batch.first_wave * shard.dimensions, 1 << 18);
            let jobs =
                slots.rows.chunks(shares[0].len()).zip(lists.chunks_mut(shares[0].len())).collect();
            let answers = parallel::map(jobs, |(rows, lists)| {
                let mut rescorer = Rescorer::new(job, *points, batch.first_wave, scale);
                let answer = |(&row, list): (&u32, &mut Option<Candidates>)| {
                    queries.widen_row(row as usize, &mut rescorer.query);
                    rescorer.answer(list.take()?)
                };
                rows.iter().zip(lists).map(answer).collect::<Vec<_>>()
            });
            let outcome = |(&row, answer): (&u32, Option<(Vec<Entry>, usize)>)| {
                answer.map_or(UNRESOLVED, |(entries, rescored)| {
                    rows.set(row as usize, entries);
                    rescored as u32
                })
            };
            Ok(slots.rows.iter().zip(answers.into_iter().flatten()).map(outcome).collect())
        }
    }
}

/// `finish.cl` on the host.
struct Rescorer<'a> {
    job: &'a Job<'a>,
    points: Points<'a>,
    first_wave: usize,
    /// From the caller's units to packed ones.
    scale: f64,
    block: Block,
    query: Vec<f64>,
}

impl<'a> Rescorer<'a> {
    fn new(job: &'a Job<'a>, points: Points<'a>, first_wave: usize, scale: f64) -> Self {
        let dimensions = points.columns();
        Self {
            job,
            points,
            first_wave,
            scale,
            block: Block::new(dimensions),
            query: vec![0.0; dimensions],
        }
    }

    /// The k best and how many points were re-scored, if the candidates are enough to prove it.
    fn answer(
        &mut self,
        Candidates { mut list, radius }: Candidates,
    ) -> Option<(Vec<Entry>, usize)> {
        let first_wave = self.first_wave.min(list.len());
        list.select_nth_unstable_by(first_wave - 1, |a, b| a.0.total_cmp(&b.0));
        let mut best = Best::new(self.job.k);
        self.rescore(&list[..first_wave], &mut best);

        let reach = self.packed_distance(best.kth()?);
        list.drain(..first_wave);
        list.retain(|&(lower, _)| f64::from(lower) <= reach);
        self.rescore(&list, &mut best);
        let is_proven = self.packed_distance(best.kth()?) <= f64::from(radius);
        is_proven.then(|| (best.into_sorted(), first_wave + list.len()))
    }

    fn rescore(&mut self, candidates: &[(f32, u32)], best: &mut Best) {
        let scatter = self.job.shard.scatter;
        let mut rows = candidates.iter().map(|&(_, position)| scatter.row(position as usize));
        while self.block.load(self.points, &mut rows) {
            self.block.measure(&self.query, self.job.metric).for_each(|entry| best.offer(entry));
        }
    }

    /// An entry's distance in packed units, rounded up.
    fn packed_distance(&self, entry: Entry) -> f64 {
        let distance = entry.distance();
        let length = if self.job.metric.takes_root() { distance } else { distance.sqrt() };
        length * self.scale * (1.0 + 2_f64.powi(-18)) + 2_f64.powi(-100)
    }
}
