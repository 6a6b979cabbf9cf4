//! Takes queries down one shard's strategies until each has its answer.

use std::sync::Arc;

use super::copies::Copies;
use super::packed::Packed;
use super::probe::{admit, if_usable};
use super::screen::Screener;
use super::shard::Structure;
use super::walk::walk;
use super::{Finisher, Job, exact};
use crate::Result;
use crate::accelerator::Run;
use crate::data::unless_full;
use crate::parallel::lock;
use crate::strategy::{self, Scan};

/// So few queries cost less on the exact route than another pass over packed points does.
const FEW_QUERIES: usize = 8;

pub(super) fn settle(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    finisher: &mut Finisher<'_>,
) -> Result<()> {
    let (shard, design) = (job.shard, &job.shard.design);
    if job.request.post_hook.is_some() || matches!(shard.structure, Structure::None) {
        return exact::search(run, job, &all_queries(job), finisher);
    }
    run.report.strategy = design.method.strategy();
    let mut pending = match &shard.structure {
        Structure::Packed(packed) => {
            let pending = shard.shortcut.take(run, job, finisher)?;
            screen(run, job, packed, pending.unwrap_or_else(|| all_queries(job)), finisher)?
        }
        Structure::Tree(tree) => walk(run, job, tree, finisher)?,
        Structure::None => all_queries(job),
    };
    run.report.stepped_down += pending.len() as u64;

    for (slower, bound) in strategy::fallbacks(design.method, run.limits(), design.space) {
        if pending.len() > FEW_QUERIES
            && if_usable(admit(run.accelerator, slower, &Scan::plain(bound)))?.is_some()
            && let Some(packed) = unless_full(shard.other_copy(run, (slower, bound)))?
        {
            log::debug!("{} queries step down to {}", pending.len(), slower.strategy());
            pending = screen(run, job, &packed, pending, finisher)?;
        }
    }
    exact::search(run, job, &pending, finisher)
}

fn all_queries(job: &Job<'_>) -> Vec<u32> {
    (0..job.queries.count as u32).collect()
}

/// Runs one screen, again without needless copies if there are any, and returns what is unsettled.
fn screen(
    run: &mut Run<'_, '_>,
    job: &Job<'_>,
    packed: &Packed,
    mut pending: Vec<u32>,
    finisher: &mut Finisher<'_>,
) -> Result<Vec<u32>> {
    let shard = job.shard;
    if shard.clouds.count() > 1 {
        let has_points = |&row: &u32| shard.clouds.size(job.request.cloud_of(row as usize)) > 0;
        if (0..shard.clouds.count()).any(|cloud| shard.clouds.size(cloud) == 0) {
            let without_points: Vec<u32>;
            (pending, without_points) = pending.into_iter().partition(has_points);
            exact::compare(run, job, &without_points, finisher)?;
        }
    }
    // A copy stands in for another only if every query may have either.
    if job.request.has_filters() || shard.clouds.count() > 1 {
        return Screener { job, packed, copies: None }.screen(run, &pending, finisher);
    }

    // A thread that is looking for the copies holds the lock, and is not worth waiting for.
    let known = shard.copies.try_lock().ok().and_then(|copies| copies.clone());
    let matter = |copies: &&Copies| copies.matter_for(job.scanned_k());
    let copies = known.as_deref().filter(matter);
    pending = Screener { job, packed, copies }.screen(run, &pending, finisher)?;
    if pending.len() > FEW_QUERIES && known.is_none() {
        let found = unless_full(find_copies(run, job, finisher))?;
        if let copies @ Some(_) = found.as_deref().filter(matter) {
            pending = Screener { job, packed, copies }.screen(run, &pending, finisher)?;
        }
    }
    Ok(pending)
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
        Finisher::Host(originals, _) => Some(originals.points),
    };
    Ok(known.insert(Arc::new(Copies::find(run, job.shard, originals)?)).clone())
}
