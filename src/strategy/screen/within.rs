//! A screen as a source of pairs for a radius search. The radius is known, so there is no sample.

use super::blocks::Blocks;
use super::homes::classes;
use super::launches::Launches;
use super::staging::{Staged, Staging};
use crate::compute::{Groups, Run};
use crate::host::Originals;
use crate::kernels::{SetRadii, TakeHits, hits_source};
use crate::model::{Result, if_able};
use crate::plan::{Attempt, ChunkPlan};
use crate::strategy::classes::Class;
use crate::strategy::consume::{CONSUMER_BUFFERS, Consuming, Station};
use crate::strategy::scratch::{SCRATCH_BUFFERS, Scratch};

/// The hits that a query has room for while nothing is known of them, and else for each usual match.
const FIRST_ROOM: usize = 4096;
const ROOM_PER_MATCH: usize = 4;

/// The hits that a prefix leaves differ widely among the queries.
const HITS_PER_USUAL: usize = 16;

/// A trial has so little room that it is soon over. The hits that do not fit still say how many to expect.
const TRIAL_ROOM: usize = 256;

/// If more than one point in so many is a hit, measuring them all in order is the cheaper way.
const POINTS_PER_HIT: usize = 8;

/// Returns the queries that had too many hits, even in a second attempt with more room.
pub(super) fn consume_hits(
    run: &mut Run<'_>,
    staging: Staging<'_>,
    consuming: &mut Consuming<'_>,
    pending: &[u32],
) -> Result<Vec<u32>> {
    let (on, harvest) = (staging.on, consuming.harvest());
    let first =
        if harvest.is_telling() { ROOM_PER_MATCH * harvest.usual_matches() } else { FIRST_ROOM };
    let first =
        on.prefix.map_or(first, |(_, plan)| first.max(HITS_PER_USUAL * plan.hits(&on.load(1))));
    let most = (on.points().clouds.largest / POINTS_PER_HIT).max(4 * FIRST_ROOM);
    let is_trial = !harvest.is_telling() && pending.len() <= on.queries.count / 10;
    let (mut pending, rooms) = (pending.to_vec(), [first.min(most), most]);
    for &hits in if is_trial { &[TRIAL_ROOM][..] } else { &rooms } {
        let mut left = Vec::new();
        let Some(classes) = if_able(classes(run, (staging.on, staging.packed), &pending, None))?
        else {
            break;
        };
        for class in classes {
            let own = attempt(run, staging, consuming, &class, hits)?;
            left.extend(own.unwrap_or_else(|| class.rows.to_vec()));
        }
        left.sort_unstable();
        pending = left;
    }
    Ok(pending)
}

/// Returns `None` if there is no kernel, or no room for even one query's hits.
fn attempt(
    run: &mut Run<'_>,
    staging: Staging<'_>,
    consuming: &mut Consuming<'_>,
    class: &Class<'_>,
    hits: usize,
) -> Result<Option<Vec<u32>>> {
    let (on, share) = (staging.on, run.budget.work_bytes / 2);
    let own_bytes = |queries| consuming.sizes(queries, share).iter().sum();
    let Some(staged) = staging.stage(run, class, Attempt::Within(hits), own_bytes)? else {
        return Ok(None);
    };
    let Staged { plan, sizes, .. } = &staged;
    let mut all_sizes = sizes.iter().copied().chain(consuming.sizes(plan.queries, share));
    let sizes: [usize; SCRATCH_BUFFERS + CONSUMER_BUFFERS] =
        std::array::from_fn(|_| all_sizes.next().unwrap_or(0));
    let mut cut = Vec::new();
    for blocks in staged.chunks(class) {
        let lease = run.lease(sizes)?;
        let (of_screen, own) =
            lease.buffers.first_chunk().zip(lease.buffers.last_chunk()).expect("it has both");
        let station = consuming.station(run, own)?;
        let own = take_chunk(
            run,
            staged.launches(),
            consuming,
            (&blocks, plan),
            (Scratch::new(of_screen), station),
        )?;
        run.wait_and_recycle(lease)?;
        on.search.progress.advance(blocks.rows.len() - own.len(), on.points().count())?;
        cut.extend(own);
    }
    Ok(Some(cut))
}

fn take_chunk(
    run: &mut Run<'_>,
    launches: Launches<'_>,
    consuming: &mut Consuming<'_>,
    (blocks, plan): (&Blocks<'_>, &ChunkPlan),
    (scratch, mut station): (Scratch<'_>, Station<'_>),
) -> Result<Vec<u32>> {
    let Launches { on, packed, .. } = launches;
    let (space, packing, count) = (on.search.space, packed.packing, blocks.rows.len());
    let (gain, dimensions) = (packing.layout.format.gain(), space.dimensions());
    let program = run.program(&hits_source(run.limits(), on.measured(), packing.bound))?;
    let on_host = consuming.on_host.zip(on.points().design.frame.as_ref());
    let radii =
        on_host.map(|(task, frame)| Originals { task, frame }.packed_radii(blocks.rows, gain));
    let screened = launches.pack(run, blocks, plan, scratch, radii.as_deref())?;
    let (chunk_rows, chunk_start) = (screened.chunk.list, screened.chunk.start);
    let gauges = scratch.query_gauges;
    if radii.is_none() && on.search.radii.is_some() {
        let (search, job_at, radii) = (station.search, station.job_at, scratch.radii);
        let kernel =
            SetRadii { search, gauges, radii, chunk_rows, chunk_start, count, dimensions, job_at };
        run.launch_items("threshold", &program, count, &kernel)?;
    }
    launches.find_hits(run, blocks, screened)?;

    let entries = consuming.harvest().usual_matches();
    let taken = consuming.take(run, &mut station, count, &|run, consumer| {
        let kernel = TakeHits {
            points: &on.points().buffer,
            queries: on.queries.buffer,
            hits: scratch.found,
            counts: scratch.counts,
            query_facts: scratch.query_facts,
            point_facts: &packed.facts,
            gauges,
            radii: scratch.radii,
            chunk_rows,
            chunk_start,
            columns: space.columns,
            dimensions,
            slices: plan.slices,
            pocket_room: plan.pocket_room,
            gain: gain as u32,
            bound: packing.constants(),
            consumer,
        };
        let queries = Groups { count: consumer.end - consumer.first, entries };
        run.launch_groups("select", &program, queries, &kernel)
    })?;
    if taken.cut.len() > count / 4 {
        consuming.harvest().foretell(taken.met as usize / count);
    }
    Ok(taken.cut)
}
