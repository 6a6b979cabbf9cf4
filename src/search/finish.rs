//! The third step: from candidates to the answer, in f64, on the device or on the host.

use std::sync::Arc;

use super::nominate::{Round, Screening};
use super::rescore::answer_each;
use super::{Finisher, Job, Outcome, size};
use crate::Result;
use crate::accelerator::Run;
use crate::runtime::{Arg, Program, Source};

/// Stands in for a count when a query has to take a slower route, as in `common.cl`.
const UNRESOLVED: u32 = u32::MAX;

/// The kernels that work in f64.
pub(super) fn program(run: &Run<'_, '_>, job: &Job<'_>) -> Result<Arc<Program>> {
    let (request, elements) = (job.request, [job.shard.element, job.queries.element]);
    run.program(&Source::finish(run.limits(), request.space.metric, elements, request.post_hook))
}

pub(super) fn finish(
    run: &mut Run<'_, '_>,
    screening: &Screening<'_>,
    round: &Round<'_>,
    finisher: &mut Finisher<'_>,
) -> Result<Vec<Outcome>> {
    let (job, batch, scratch, slots) = (screening.job, round.batch, round.scratch, round.slots);
    let (indices, distances) = match finisher {
        Finisher::Device { indices, distances } => (*indices, *distances),
        Finisher::Host(originals, results) => {
            let lists = round.read_candidates(run)?;
            let settings = (batch.first_wave, screening.packed.layout.format.gain());
            return Ok(answer_each(
                job,
                (*originals, results),
                slots.rows,
                lists,
                |rescorer, list| rescorer.answer_from_screen(list, settings),
            ));
        }
    };

    let buffers = [
        &job.shard.points,
        job.queries.buffer,
        scratch.terms,
        scratch.list,
        scratch.stretches,
        scratch.query_scales,
        scratch.found,
        scratch.entries,
        indices,
        distances,
        scratch.outcomes,
        scratch.radii,
    ];
    let (space, count) = (job.request.space, slots.rows.len());
    let sizes = [space.columns, space.dimensions(), job.k, batch.entry_room].map(size);
    let args = [&buffers.map(Arg::from)[..], &slots.args(), &sizes, &[job.radius_bits()]].concat();
    let program = program(run, job)?;
    run.launch_per_query("finish", (&program, "finish"), (count, batch.first_wave), &args)?;

    let counts: Vec<u32> = run.read(scratch.outcomes, count)?;
    let radii = run.read(scratch.radii, if counts.contains(&UNRESOLVED) { count } else { 0 })?;
    let outcome = |(slot, rescored): (usize, u32)| match rescored {
        UNRESOLVED => Outcome::Unsettled { radius: radii[slot] },
        rescored => Outcome::Settled { rescored },
    };
    Ok(counts.into_iter().enumerate().map(outcome).collect())
}
