//! Thins a screen's candidates out on the device, before the host finishes them.

use crate::compute::{Groups, Run};
use crate::host::Candidates;
use crate::kernels::{Shortlist, Totals, shortlist_source};
use crate::model::Result;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// What is left of a chunk's candidates.
pub(crate) struct Shortlists {
    pub lists: Vec<Candidates>,
    /// How many there were before.
    pub listed: u64,
}

/// The screen's own lists stay as they were.
pub(crate) fn shortlist(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    Screened { chunk, plan, format, scratch }: Screened<'_>,
) -> Result<Shortlists> {
    let (space, count) = (on.search.space, chunk.rows.len());
    let program = run.program(&shortlist_source(run.limits(), space.metric))?;
    // Each query's description takes the room of two candidates.
    let room = (scratch.entries.bytes() / 8).saturating_sub(2 * count);
    let kernel = Shortlist {
        points: &on.points().buffer,
        queries: on.queries.buffer,
        search: scratch.search,
        list: scratch.list,
        stretches: scratch.stretches,
        radii: scratch.radii,
        work: scratch.found,
        shortlists: scratch.entries,
        totals: scratch.totals,
        chunk_rows: chunk.list,
        chunk_start: chunk.start,
        columns: space.dimensions(),
        k: on.search.k,
        room,
        gain: format.gain() as u32,
    };
    run.launch_groups("shortlist", &program, Groups { count, entries: plan.finished }, &kernel)?;

    let Totals { listed, scored: kept, .. } = Totals::read(run, scratch.totals)?;
    let words: Vec<[u32; 2]> = run.read(scratch.entries, 2 * count + room.min(kept as usize))?;
    let (descriptions, candidates) = words.split_at(2 * count);
    let list_of = |&[[start, length], [radius, is_complete]]: &[[u32; 2]; 2]| {
        let own = candidates.iter().skip(start as usize).take(length as usize);
        let list = own.map(|&[lower, row]| (f32::from_bits(lower), row)).collect();
        Candidates { list, radius: f32::from_bits(radius), is_complete: is_complete != 0 }
    };
    Ok(Shortlists { lists: descriptions.as_chunks().0.iter().map(list_of).collect(), listed })
}
