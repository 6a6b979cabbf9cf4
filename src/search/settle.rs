//! Takes queries down one shard's strategies until each has its answer.

use std::sync::Arc;

use super::copies::Copies;
use super::finish::finish;
use super::nominate::{Scratch, Screening};
use super::probe::admit;
use super::shard::Packed;
use super::{Finisher, Job, Slots, UNRESOLVED, exact};
use crate::accelerator::Run;
use crate::parallel::lock;
use crate::plan::{Batch, Work};
use crate::{ErrorKind, Result, strategy};

/// So few queries cost less on the exact route than another pass over packed points does.
const FEW_QUERIES: usize = 8;

pub(super) fn settle(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    finisher: &mut Finisher<'_>,
) -> Result<()> {
    let shard = job.shard;
    let mut pending: Vec<u32> = (0..job.queries.count as u32).collect();
    if let Some(packed) = &shard.packed {
        run.report.strategy = packed.screen.strategy();
        // A thread that is looking for the copies holds the lock, and is not worth waiting for.
        let known = shard.copies.try_lock().ok().and_then(|copies| copies.clone());
        let mut copies = known.clone().filter(|copies| copies.matter_for(job.k));
        pending = screen(run, job, (packed, copies.as_deref()), &pending, finisher)?;

        if pending.len() > FEW_QUERIES && known.is_none() {
            copies =
                if_room(find_copies(run, job, finisher))?.filter(|copies| copies.matter_for(job.k));
            if copies.is_some() {
                pending = screen(run, job, (packed, copies.as_deref()), &pending, finisher)?;
            }
        }
        run.report.stepped_down += pending.len() as u64;

        for slower in strategy::fallbacks(packed.screen, run.limits(), shard.dimensions) {
            if pending.len() > FEW_QUERIES
                && if_usable(admit(run.accelerator, slower, shard.dimensions, usize::MAX))?
                && let Some(packed) = if_room(shard.fallback(run, slower))?
            {
                log::debug!("{} queries step down to {}", pending.len(), slower.strategy());
                pending = screen(run, job, (&packed, copies.as_deref()), &pending, finisher)?;
            }
        }
    }
    exact::search(run, job, &pending, finisher)
}

/// Does without something that only adds speed, if there is no memory for it.
fn if_room<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            log::debug!("taking a slower route: {error}");
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Whether a kernel was admitted. A failure to find out stays an error.
pub(super) fn if_usable(verdict: Result<()>) -> Result<bool> {
    match verdict {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
        other => other.map(|()| true),
    }
}

fn find_copies(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    finisher: &Finisher<'_>,
) -> Result<Arc<Copies>> {
    let mut known = lock(&job.shard.copies);
    if let Some(copies) = &*known {
        return Ok(copies.clone());
    }
    let originals = match finisher {
        Finisher::Device { .. } => None,
        Finisher::Host { points, .. } => Some(*points),
    };
    Ok(known.insert(Arc::new(Copies::find(run, job.shard, originals)?)).clone())
}

/// Runs one screen over the pending queries, and returns those that it could not settle.
fn screen(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    (packed, copies): (&Packed, Option<&Copies>),
    pending: &[u32],
    finisher: &mut Finisher<'_>,
) -> Result<Vec<u32>> {
    let (shard, screen) = (job.shard, packed.screen);
    // The kernel for many queries has been admitted, and serves where the one for few is not.
    let is_admitted = if_usable(admit(run.accelerator, screen, shard.dimensions, pending.len()))?;
    let kernel = screen.kernel(
        run.limits(),
        shard.dimensions,
        if is_admitted { pending.len() } else { usize::MAX },
    );

    let work = Work {
        points: shard.rows,
        queries: pending.len(),
        columns: packed.layout.columns,
        k: job.k,
    };
    let packed_bytes = packed.layout.row_bytes() + 20;
    let fixed_bytes =
        kernel.query_tile * packed_bytes + copies.map_or(0, |_| packed.biases.bytes());
    let batch = Batch::plan(&kernel.shape, &work, (fixed_bytes, packed_bytes), &run.budget);
    log::trace!("{}: {batch:?}", screen.strategy());
    let screening = Screening { packed, kernel: &kernel, batch: &batch, copies };
    if screening.scratch_sizes().iter().sum::<usize>() > run.budget.work_bytes {
        // Not even one query's candidates fit, and the exact route needs less.
        return Ok(pending.to_vec());
    }

    let mut unsettled = Vec::new();
    for rows in pending.chunks(batch.queries) {
        let lease = run.lease(screening.scratch_sizes())?;
        let scratch = Scratch::new(&lease.buffers);
        let slots = Slots::new(run, rows, scratch.query_rows)?;
        screening.nominate(run, job, slots, &scratch)?;
        let outcomes = finish(run, job, (&screening, slots, &scratch), finisher)?;
        run.finish()?;
        lease.recycle();

        let before = unsettled.len();
        for (&row, outcome) in rows.iter().zip(outcomes) {
            match outcome {
                UNRESOLVED => unsettled.push(row),
                rescored => run.report.rescored += u64::from(rescored),
            }
        }
        run.progress.advance(rows.len() - (unsettled.len() - before), shard.rows)?;
    }
    Ok(unsettled)
}
