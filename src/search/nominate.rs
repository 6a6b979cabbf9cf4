//! The first two steps, distance and select: from queries to their lists of candidates.

use super::copies::Copies;
use super::shard::{Packed, Packing};
use super::{Job, Slots, UNRESOLVED, size};
use crate::Result;
use crate::accelerator::Run;
use crate::plan::Batch;
use crate::runtime::{Arg, Buffer, Grid, Source};
use crate::strategy::ScanKernel;

/// How a batch is screened.
#[derive(Clone, Copy)]
pub(super) struct Screening<'a> {
    pub packed: &'a Packed,
    pub kernel: &'a ScanKernel,
    pub batch: &'a Batch,
    /// Set if some points have so many earlier copies that they are to be left out.
    pub copies: Option<&'a Copies>,
}

pub(super) const SCRATCH_BUFFERS: usize = 14;

/// A batch's scratch, by name.
pub(super) struct Scratch<'a> {
    /// Samples, then hits, then shortlists: each is dead before the next is written.
    pub found: &'a Buffer,
    counts: &'a Buffer,
    offsets: &'a Buffer,
    pub list: &'a Buffer,
    list_length: &'a Buffer,
    radii: &'a Buffer,
    cutoffs: &'a Buffer,
    pub stretches: &'a Buffer,
    pub entries: &'a Buffer,
    pub outcomes: &'a Buffer,
    query_values: &'a Buffer,
    query_facts: &'a Buffer,
    pub query_rows: &'a Buffer,
    masked_biases: &'a Buffer,
}

impl<'a> Scratch<'a> {
    #[rustfmt::skip]
    pub fn new(buffers: &'a [Buffer; SCRATCH_BUFFERS]) -> Self {
        let [
            found, counts, offsets, list, list_length, radii, cutoffs, stretches, entries, outcomes,
            query_values, query_facts, query_rows, masked_biases,
        ] = buffers;
        Self {
            found, counts, offsets, list, list_length, radii, cutoffs, stretches, entries, outcomes,
            query_values, query_facts, query_rows, masked_biases,
        }
    }
}

/// One query's candidates, as (lower bound, position), and the radius within which none is missing.
pub(super) struct Candidates {
    pub list: Vec<(f32, u32)>,
    pub radius: f32,
}

impl Screening<'_> {
    pub fn scratch_sizes(&self) -> [usize; SCRATCH_BUFFERS] {
        let queries = self.batch.queries;
        let padded = queries.next_multiple_of(self.kernel.query_tile);
        let masked = self.copies.map_or(0, |_| self.packed.biases.bytes());
        let own = [padded * self.packed.layout.row_bytes(), padded * 16, queries * 4, masked];
        let mut sizes = self.batch.buffer_sizes().into_iter().chain(own);
        std::array::from_fn(|_| sizes.next().unwrap_or(0))
    }

    /// Launches everything up to `select_candidates`.
    pub fn nominate(
        &self,
        run: &mut Run<'_, '_>,
        job: &Job<'_>,
        slots: Slots<'_>,
        scratch: &Scratch<'_>,
    ) -> Result<()> {
        let Self { packed, kernel, batch, copies } = *self;
        let count = slots.rows.len();
        let (values, facts) = (scratch.query_values, scratch.query_facts);
        let packing = Packing::Queries {
            queries: job.queries,
            slots,
            tile: kernel.query_tile,
            values,
            facts,
        };
        job.shard.pack_rows(run, packed, packing)?;
        let biases = match copies {
            Some(copies) => {
                copies.mask(run, job, packed, scratch.masked_biases)?;
                scratch.masked_biases
            }
            None => &packed.biases,
        };

        let scan_program = run.program(&kernel.source)?;
        let scan = |run: &mut Run<'_, '_>, stage, tiles, slices, sampling: bool| {
            let buffers =
                [&packed.values, biases, values, scratch.cutoffs, scratch.found, scratch.counts];
            let sizes = [count, tiles, packed.layout.units(), batch.segment_room, sampling.into()];
            let grid = Grid {
                groups: [kernel.shape.blocks(count), slices],
                group_size: kernel.group_size,
            };
            let args = [&buffers.map(Arg::from)[..], &sizes.map(size)].concat();
            run.launch(stage, (&scan_program, "distance_scores"), grid, &args)
        };
        if let Some(sampling) = batch.sampling {
            scan(run, "sample", sampling.tiles, sampling.slices, true)?;
        }

        let select = run.program(&Source::select(run.limits()))?;
        let samples = batch.samples_per_query();
        let buffers = [
            scratch.found,
            facts,
            &packed.spread,
            scratch.radii,
            scratch.cutoffs,
            scratch.list_length,
        ];
        let sizes = [samples, batch.sampling.map_or(0, |sampling| sampling.rank)];
        let args = [&buffers.map(Arg::from)[..], &sizes.map(size), &[packed.bound()]].concat();
        run.launch_per_query("threshold", (&select, "threshold"), (count, samples / 8), &args)?;

        scan(run, "distance", batch.tiles, batch.slices, false)?;

        let buffers = [
            scratch.found,
            scratch.counts,
            scratch.offsets,
            facts,
            &packed.facts,
            scratch.radii,
            scratch.list,
            scratch.list_length,
            scratch.stretches,
        ];
        let sizes = [batch.slices, batch.segment_room, batch.list_room, job.k, batch.first_wave];
        let args = [&buffers.map(Arg::from)[..], &sizes.map(size), &[packed.bound()]].concat();
        run.launch_per_query(
            "select",
            (&select, "select_candidates"),
            (count, batch.first_wave),
            &args,
        )
    }

    /// Reads what [`nominate`](Self::nominate) found: `None` for a query that lost candidates.
    pub fn read_candidates(
        &self,
        run: &Run<'_, '_>,
        count: usize,
        scratch: &Scratch<'_>,
    ) -> Result<Vec<Option<Candidates>>> {
        let length = run.read::<u32>(scratch.list_length, 1)?[0] as usize;
        let list: Vec<[u32; 2]> = run.read(scratch.list, length.min(self.batch.list_room))?;
        let stretches: Vec<[u32; 4]> = run.read(scratch.stretches, count)?;
        let candidates = |[start, length, _, radius]: [u32; 4]| {
            let stretch = list
                .get(start as usize..)?
                .get(..length as usize)
                .filter(|_| length != UNRESOLVED)?;
            let list = stretch
                .iter()
                .map(|&[lower, position]| (f32::from_bits(lower), position))
                .collect();
            Some(Candidates { list, radius: f32::from_bits(radius) })
        };
        Ok(stretches.into_iter().map(candidates).collect())
    }
}
