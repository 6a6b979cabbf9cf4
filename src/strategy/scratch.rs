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
    /// Samples, then hits, then shortlists: each is dead before the next is written.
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
    query_scales,
    blocks,
    search,
    filtered_biases,
    point_labels,
}

/// A chunk of queries on its way through a screen.
#[derive(Clone, Copy)]
pub(crate) struct Screened<'a> {
    pub chunk: Chunk<'a>,
    pub plan: &'a ChunkPlan,
    pub format: Format,
    pub scratch: Scratch<'a>,
}

impl Screened<'_> {
    /// Reads what `select_candidates` wrote.
    pub fn read_candidates(&self, run: &Run<'_>) -> Result<Vec<Candidates>> {
        let (scratch, count) = (self.scratch, self.chunk.rows.len());
        let length = run.read::<u32>(scratch.totals, 1)?[0] as usize;
        let list: Vec<[u32; 2]> = run.read(scratch.list, length.min(self.plan.list_room))?;
        let stretches: Vec<[u32; 4]> = run.read(scratch.stretches, count)?;
        let candidates = |([start, length, _, is_complete], radius): ([u32; 4], f32)| {
            let stretch = list.iter().skip(start as usize).take(length as usize);
            let list = stretch.map(|&[lower, row]| (f32::from_bits(lower), row)).collect();
            Candidates { list, radius, is_complete: is_complete != 0 }
        };
        Ok(stretches.into_iter().zip(run.read(scratch.radii, count)?).map(candidates).collect())
    }
}
