//! Thins a screen's candidates out on the device, before the host finishes them.

use crate::compute::{Groups, Run};
use crate::host::Candidates;
use crate::kernels::{Shortlist, Totals, shortlist_source};
use crate::model::Result;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// What is left of a chunk's candidates.
pub(crate) struct Shortlists {
    /// As the kernel wrote them, for so many queries.
    words: Vec<[u32; 2]>,
    count: usize,
    /// How many candidates there were before.
    pub listed: u64,
}

impl Shortlists {
    pub fn of(&self, slot: usize) -> Candidates {
        let ([start, length], [radius, is_complete]) =
            (self.words[2 * slot], self.words[2 * slot + 1]);
        let own = self.words[2 * self.count..].iter().skip(start as usize).take(length as usize);
        let list = own.map(|&[lower, row]| (f32::from_bits(lower), row)).collect();
        Candidates { list, radius: f32::from_bits(radius), is_complete: is_complete != 0 }
    }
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
    let words = run.read(scratch.entries, 2 * count + room.min(kept as usize))?;
    Ok(Shortlists { words, count, listed })
}
