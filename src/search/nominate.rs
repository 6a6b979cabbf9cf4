//! The first two steps, distance and select: from queries to their lists of candidates.

use super::copies::Copies;
use super::packed::{Packed, Packing};
use super::{Job, Slots, size};
use crate::Result;
use crate::accelerator::Run;
use crate::plan::Batch;
use crate::runtime::{Arg, Buffer, Grid, Program, Source};
use crate::strategy::ScanKernel;

/// How the batches of one class are screened.
#[derive(Clone, Copy)]
pub(super) struct Screening<'a> {
    pub job: &'a Job<'a>,
    pub packed: &'a Packed,
    pub kernel: &'a ScanKernel,
    /// Set if some points have so many earlier copies that they are to be left out.
    pub copies: Option<&'a Copies>,
}

/// How a batch's queries are dealt to work-groups.
#[derive(Clone, Copy)]
pub(super) struct Blocking {
    pub size: usize,
    pub most_blocks: usize,
}

/// One batch of queries.
pub(super) struct Round<'a> {
    pub batch: &'a Batch,
    pub slots: Slots<'a>,
    pub block_size: usize,
    /// As in `common.cl`. There is no list if the index is one cloud.
    pub blocks: &'a [[u32; 4]],
    /// The radii to start from, in packed units, unless the device derives them.
    pub radii: Option<Vec<f32>>,
    pub scratch: Scratch<'a>,
}

macro_rules! scratch {
    ($($(#[$comment:meta])* $name:ident,)*) => {
        pub(super) const SCRATCH_BUFFERS: usize = [$(stringify!($name)),*].len();

        /// A batch's scratch, by name.
        #[derive(Clone, Copy)]
        pub(super) struct Scratch<'a> {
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
    terms,
    filtered_biases,
    point_labels,
}

/// One query's candidates, as (lower bound, row). If the list is complete, no point within the
/// radius is missing.
pub(super) struct Candidates {
    pub list: Vec<(f32, u32)>,
    pub radius: f32,
    pub is_complete: bool,
}

impl Round<'_> {
    fn block_count(&self) -> usize {
        match self.blocks.len() {
            0 => self.slots.rows.len().div_ceil(self.block_size),
            listed => listed,
        }
    }

    /// `BLOCK_PARAMETERS` in `common.cl`.
    fn block_args(&self) -> [Arg<'_>; 4] {
        let are_listed = size((!self.blocks.is_empty()).into());
        [self.scratch.blocks.into(), are_listed, size(self.block_size), size(self.slots.rows.len())]
    }

    /// Reads what [`Screening::nominate`] found.
    pub fn read_candidates(&self, run: &Run<'_, '_>) -> Result<Vec<Candidates>> {
        let (scratch, count) = (self.scratch, self.slots.rows.len());
        let length = run.read::<u32>(scratch.totals, 1)?[0] as usize;
        let list: Vec<[u32; 2]> = run.read(scratch.list, length.min(self.batch.list_room))?;
        let stretches: Vec<[u32; 4]> = run.read(scratch.stretches, count)?;
        let candidates = |([start, length, _, is_complete], radius): ([u32; 4], f32)| {
            let stretch = list.iter().skip(start as usize).take(length as usize);
            let list = stretch.map(|&[lower, row]| (f32::from_bits(lower), row)).collect();
            Candidates { list, radius, is_complete: is_complete != 0 }
        };
        Ok(stretches.into_iter().zip(run.read(scratch.radii, count)?).map(candidates).collect())
    }
}

impl Screening<'_> {
    fn filters_points(&self) -> bool {
        self.copies.is_some() || self.job.request.has_filters()
    }

    /// The sizes of the scratch that follows the batch's own.
    pub fn own_sizes(&self, queries: usize, blocking: Blocking) -> [usize; 9] {
        let per_point = |is_needed| if is_needed { self.packed.biases.bytes() } else { 0 };
        [
            blocking.most_blocks * blocking.size * self.packed.layout.row_bytes(),
            queries * 16,
            queries * 4,
            queries * 4,
            queries * 8,
            blocking.most_blocks * 16,
            size_of_val(&self.job.terms[..]),
            per_point(self.filters_points()),
            per_point(self.job.request.labels.is_some()),
        ]
    }

    pub fn scratch_sizes(&self, batch: &Batch, blocking: Blocking) -> [usize; SCRATCH_BUFFERS] {
        let mut sizes =
            batch.buffer_sizes().into_iter().chain(self.own_sizes(batch.queries, blocking));
        std::array::from_fn(|_| sizes.next().unwrap_or(0))
    }

    /// Launches everything up to `select_candidates`.
    pub fn nominate(&self, run: &mut Run<'_, '_>, round: &Round<'_>) -> Result<()> {
        let (packed, batch, scratch) = (self.packed, round.batch, round.scratch);
        let count = round.slots.rows.len();
        let select = run.program(&Source::select(run.limits(), packed.bound))?;
        self.pack_queries(run, round)?;
        if self.filters_points() {
            self.filter_points(run, &select, scratch)?;
        }
        if let Some(sampling) = batch.sampling {
            self.scan(run, round, (sampling.tiles, sampling.slices), true)?;
        }

        let samples = batch.samples_per_query();
        let inputs = [scratch.found, scratch.query_facts, &packed.spread].map(Arg::from);
        let outputs = [scratch.radii, scratch.cutoffs, scratch.totals].map(Arg::from);
        let sizes = [samples, batch.sampling.map_or(0, |sampling| sampling.rank)].map(size);
        let args = [&inputs[..], &outputs, &sizes, &[packed.constants()]].concat();
        run.launch_per_query("threshold", (&select, "threshold"), (count, samples / 8), &args)?;

        self.scan(run, round, (batch.tiles, batch.slices), false)?;

        let inputs = [scratch.found, scratch.counts, scratch.offsets, scratch.query_facts];
        let others = [&packed.facts, scratch.list, scratch.totals, scratch.stretches];
        let sizes =
            [batch.slices, batch.segment_room, batch.salvage, batch.list_room, batch.first_wave];
        let (inputs, others) = (inputs.map(Arg::from), others.map(Arg::from));
        let args = [&inputs[..], &others, &sizes.map(size), &[packed.constants()]].concat();
        let kernel = (&*select, "select_candidates");
        run.launch_per_query("select", kernel, (count, batch.first_wave), &args)
    }

    fn pack_queries(&self, run: &mut Run<'_, '_>, round: &Round<'_>) -> Result<()> {
        let (job, scratch) = (self.job, round.scratch);
        run.write(scratch.terms, &job.terms)?;
        run.write(scratch.blocks, round.blocks)?;
        run.write(scratch.radii, round.radii.as_deref().unwrap_or_default())?;
        let packing = Packing {
            kernel: "pack_queries",
            rows: job.queries,
            terms: scratch.terms,
            values: scratch.query_values,
            facts: scratch.query_facts,
            padded_count: round.block_count() * round.block_size,
            tile: self.kernel.query_tile,
        };
        let outputs = [scratch.query_labels, scratch.query_scales, scratch.radii].map(Arg::from);
        let radius = [size(round.radii.is_none().into()), job.radius_bits()];
        let args = [&round.slots.args()[..], &round.block_args(), &outputs, &radius].concat();
        self.packed.pack(run, job.shard, packing, &args)
    }

    fn filter_points(
        &self,
        run: &mut Run<'_, '_>,
        program: &Program,
        scratch: Scratch<'_>,
    ) -> Result<()> {
        let Self { job, packed, copies, .. } = *self;
        let earlier = copies.map_or(scratch.terms, |copies| &copies.earlier);
        let inputs = [&packed.facts, &packed.biases, scratch.terms, earlier].map(Arg::from);
        let outputs = [scratch.filtered_biases, scratch.point_labels].map(Arg::from);
        let padded = packed.padded_count(job.shard);
        let sizes = [padded, copies.is_some().into(), job.scanned_k()].map(size);
        let args = [&inputs[..], &outputs, &sizes, &[packed.layout.format.never().into()]].concat();
        run.launch_per_item("filter", (program, "filter_points"), padded, &args)
    }

    fn scan(
        &self,
        run: &mut Run<'_, '_>,
        round: &Round<'_>,
        (tiles, slices): (usize, usize),
        is_sampling: bool,
    ) -> Result<()> {
        let (packed, scratch) = (self.packed, round.scratch);
        let biases = if self.filters_points() { scratch.filtered_biases } else { &packed.biases };
        let inputs = [&packed.values, biases, scratch.query_values, scratch.cutoffs].map(Arg::from);
        let others = [scratch.point_labels, scratch.query_labels, scratch.found, scratch.counts];
        let sizes = [tiles, packed.layout.units(), round.batch.segment_room, is_sampling.into()];
        let args = [&inputs[..], &others.map(Arg::from), &round.block_args(), &sizes.map(size)];
        let grid =
            Grid { groups: [round.block_count(), slices], group_size: self.kernel.group_size };
        let program = run.program(&self.kernel.source)?;
        let stage = if is_sampling { "sample" } else { "distance" };
        run.launch(stage, (&program, "distance_scores"), grid, &args.concat())
    }
}
