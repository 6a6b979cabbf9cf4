//! The buffers in which a screen leaves a chunk's candidates for whoever finishes.

use crate::compute::{Buffer, Run};
use crate::host::Candidates;
use crate::kernels::Chunk;
use crate::model::{Format, Result};
use crate::plan::ChunkPlan;

macro_rules! scratch {
    ($($(#[$comment:meta])* $name:ident,)*) => {
        pub(crate) const SCRATCH_BUFFERS: usize = [$(stringify!($name)),*].len();

        /// A chunk's scratch, by name.
        #[derive(Clone, Copy)]
        pub(crate) struct Scratch<'a> {
            $($(#[$comment])* pub $name: &'a Buffer,)*
        }

        impl<'a> Scratch<'a> {
            pub fn new([$($name),*]: &'a [Buffer; SCRATCH_BUFFERS]) -> Self {
                Self { $($name),* }
            }
        }
    };
}

scratch! {
    /// Samples, then hits, then links, then shortlists: each is dead before the next is written.
    found,
    counts,
    offsets,
    list,
    totals,
    radii,
    cutoffs,
    stretches,
    entries,
    unsettled,
    query_values,
    query_facts,
    query_rows,
    query_labels,
    query_gauges,
    blocks,
    search,
    filtered_biases,
    point_labels,
    /// By cells: the framed queries, and then the packed visits of a convoy.
    visits,
    marks,
    visit_cutoffs,
    visit_labels,
    visitors,
    visit_counts,
    visit_hits,
}

/// A chunk of queries on its way through a screen.
#[derive(Clone, Copy)]
pub(crate) struct Screened<'a> {
    pub chunk: Chunk<'a>,
    pub plan: &'a ChunkPlan,
    pub format: Format,
    pub scratch: Scratch<'a>,
}

/// Up to so many queries' candidates are read one query at a time, which spares reading all.
const MOST_SEPARATE_READS: usize = 64;

impl Screened<'_> {
    /// Those of the chunk's queries whose lists are not complete.
    pub fn rows_that_lost_hits(&self, run: &Run<'_>) -> Result<Vec<u32>> {
        let stretches: Vec<[u32; 4]> = run.read(self.scratch.stretches, self.chunk.rows.len())?;
        let rows = self.chunk.rows.iter().zip(stretches);
        Ok(rows.filter(|(_, [.., is_complete])| *is_complete == 0).map(|(&row, _)| row).collect())
    }

    /// Reads what `select_candidates` wrote for the queries in these slots of the chunk.
    pub fn read_candidates(&self, run: &Run<'_>, slots: &[usize]) -> Result<Vec<Candidates>> {
        let (scratch, count) = (self.scratch, self.chunk.rows.len());
        let stretches: Vec<[u32; 4]> = run.read(scratch.stretches, count)?;
        let radii: Vec<f32> = run.read(scratch.radii, count)?;
        let range = |slot: usize| {
            let [start, length, ..] = stretches[slot].map(|word| word as usize);
            start.min(self.plan.list_room)..(start + length).min(self.plan.list_room)
        };
        let mut lists = Vec::new();
        for some in slots.chunks(if slots.len() > MOST_SEPARATE_READS { slots.len() } else { 1 }) {
            let ranges = || some.iter().map(|&slot| range(slot));
            let first = ranges().map(|range| range.start).min().unwrap_or(0);
            let end = ranges().map(|range| range.end).max().unwrap_or(0);
            let read: Vec<[u32; 2]> = run.read_range(scratch.list, first..end)?;
            lists.extend(some.iter().zip(ranges()).map(|(&slot, range)| {
                let own = read[range.start - first..range.end - first].iter();
                let list = own.map(|&[lower, row]| (f32::from_bits(lower), row)).collect();
                Candidates { list, radius: radii[slot], is_complete: stretches[slot][3] != 0 }
            }));
        }
        Ok(lists)
    }
}
