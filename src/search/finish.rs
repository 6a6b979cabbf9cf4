//! The third step: from candidates to the answer, in f64, on the device or on the host.

use std::sync::Arc;

use super::nominate::{Round, Screening};
use super::rescore::answer_each;
use super::{Finisher, Job, Outcome, size};
use crate::Result;
use crate::accelerator::Run;
use crate::runtime::{Arg, Program, Source};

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
) -> Result<Outcome> {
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
        scratch.unsettled,
        scratch.totals,
        scratch.radii,
    ];
    let (space, count) = (job.request.space, slots.rows.len());
    let sizes = [space.columns, space.dimensions(), job.k, batch.entry_room].map(size);
    let args = [&buffers.map(Arg::from)[..], &slots.args(), &sizes, &[job.radius_bits()]].concat();
    let program = program(run, job)?;
    run.launch_per_query("finish", (&program, "finish"), (count, batch.first_wave), &args)?;

    let [_, rescored, unsettled] = run.read::<[u32; 3]>(scratch.totals, 1)?[0];
    let unsettled = run.read::<[u32; 2]>(scratch.unsettled, unsettled as usize)?.into_iter();
    let unsettled =
        unsettled.map(|[slot, radius]| (slots.rows[slot as usize], f32::from_bits(radius)));
    Ok(Outcome { rescored: rescored.into(), unsettled: unsettled.collect() })
}
