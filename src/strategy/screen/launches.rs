//! The launches that take a chunk of queries to its lists of candidates.

use std::sync::Arc;

use super::blocks::{Blocking, Blocks};
use super::homes::{listed_bytes, listed_words};
use super::scanner::ScanKernel;
use super::visits::{Visiting, Visits};
use crate::compute::{Buffer, Grid, Groups, Program, Run};
use crate::index::Packed;
use crate::kernels::{
    Chunk, DistanceScores, FilterPoints, LISTED, PackQueries, SelectCandidates, Teams, Threshold,
    select_source,
};
use crate::model::Result;
use crate::plan::{ChunkPlan, Sampling};
use crate::strategy::classes::Class;
use crate::strategy::scratch::{SCRATCH_BUFFERS, Scratch, Screened};
use crate::strategy::shard_search::ShardSearch;

/// How the chunks of one class are screened.
#[derive(Clone, Copy)]
pub(crate) struct Launches<'a> {
    pub on: &'a ShardSearch<'a>,
    pub packed: &'a Packed,
    pub kernel: &'a ScanKernel,
    /// By cells, that only samples, and this one scans.
    pub visiting: Option<&'a Visiting>,
    /// For each point, the earlier duplicates that stand in for it, if some may have so many that they are left out.
    pub duplicates: Option<&'a Buffer>,
}

/// Which part of the points a scan passes over.
#[derive(Clone, Copy)]
enum Pass {
    Sample(Sampling),
    All,
    /// So many blocks of visits, of this size.
    Convoy(usize, usize),
}

impl Launches<'_> {
    fn visits(&self) -> Option<Visits<'_>> {
        let (packed, visiting) = self.packed.by_cell.as_ref().zip(self.visiting)?;
        Some(Visits { on: self.on, packed, layout: self.packed.packing.layout, visiting })
    }

    pub(super) fn chunks<'c>(
        &self,
        class: &'c Class<'_>,
        blocking: Blocking,
        plan: &ChunkPlan,
    ) -> Vec<Blocks<'c>> {
        let (clouds, layout) = (&self.on.points().clouds, self.packed.packing.layout);
        if self.packed.by_cell.is_some() {
            // These blocks only sample, and each slice has its tiles listed.
            blocking.listed(class, plan.queries, |_| 0..0)
        } else if clouds.count() > 1 {
            let (positions, tile) = (clouds.positions(layout.tile), layout.tile as u32);
            blocking.listed(class, plan.queries, |cloud| {
                positions[cloud] / tile..positions[cloud + 1] / tile
            })
        } else if self.packed.is_by_row() && self.on.search.takes_later {
            let later = |rows: &[u32]| {
                let least =
                    self.on.search.least_point(rows).saturating_sub(self.on.points().range.start);
                (least / layout.tile).min(plan.tiles - 1) as u32..plan.tiles as u32
            };
            class.rows.chunks(plan.queries).map(|rows| blocking.each_with(rows, later)).collect()
        } else {
            class.rows.chunks(plan.queries).map(|rows| blocking.unlisted(rows)).collect()
        }
    }

    fn filters_points(&self) -> bool {
        self.duplicates.is_some() || self.on.search.has_filters()
    }

    /// The sizes of the scratch that follows the plan's own.
    pub(super) fn own_sizes(&self, queries: usize, blocking: Blocking) -> [usize; 16] {
        let [convoy, visits, marks, cutoffs, labels, visitors, counts, hits] =
            self.visits().map_or([0; 8], |own| own.sizes(queries));
        let blocks = match self.visiting {
            Some(_) => {
                let slices =
                    Sampling::slices_of_homes(&self.kernel.shape, self.on.search.scanned_k());
                convoy.max(listed_bytes(blocking.most_blocks, slices))
            }
            None => blocking.most_blocks * 16,
        };
        let per_point = |is_needed| if is_needed { self.packed.biases.bytes() } else { 0 };
        [
            blocking.most_blocks * blocking.size * self.packed.packing.layout.row_bytes(),
            queries * 16,
            queries * 4,
            queries * 4,
            queries * 16,
            blocks,
            self.on.encoded_bytes(),
            per_point(self.filters_points()),
            per_point(self.on.search.scanned_labels().is_some()),
            visits,
            marks,
            cutoffs,
            labels,
            visitors,
            counts,
            hits,
        ]
    }

    pub(super) fn scratch_sizes(
        &self,
        plan: &ChunkPlan,
        blocking: Blocking,
    ) -> [usize; SCRATCH_BUFFERS] {
        let mut sizes =
            plan.buffer_sizes().into_iter().chain(self.own_sizes(plan.queries, blocking));
        std::array::from_fn(|_| sizes.next().unwrap_or(0))
    }

    /// Launches everything up to `select_candidates`. `radii` are those to start from, in packed
    /// units, unless the device is to derive them from the caller's.
    pub(super) fn screen<'r: 's, 's>(
        &self,
        run: &mut Run<'r>,
        blocks: &'s Blocks<'_>,
        plan: &'s ChunkPlan,
        scratch: Scratch<'s>,
        radii: Option<&[f32]>,
    ) -> Result<Screened<'s>> {
        let screened = self.pack(run, blocks, plan, scratch, radii)?;
        let program = self.find_hits(run, blocks, screened)?;
        self.select(run, &program, screened).map(|()| screened)
    }

    /// Sets the cutoffs of packed queries, and scans. It gives the program that selects.
    pub(super) fn find_hits(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        screened: Screened<'_>,
    ) -> Result<Arc<Program>> {
        let program = self.set_cutoffs(run, blocks, screened)?;
        match self.visits() {
            Some(visits) => {
                let convoy = |run: &mut Run<'_>, count, size| {
                    self.scan(run, blocks, screened, Pass::Convoy(count, size))
                };
                visits.in_convoys(run, blocks, (screened, self.kernel.query_tile), convoy)?;
            }
            None => self.scan(run, blocks, screened, Pass::All)?,
        }
        Ok(program)
    }

    /// The radii that `screen` would scan with.
    pub(super) fn guess_radii(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        plan: &ChunkPlan,
        scratch: Scratch<'_>,
    ) -> Result<Vec<f32>> {
        let screened = self.pack(run, blocks, plan, scratch, None)?;
        self.set_cutoffs(run, blocks, screened)?;
        run.read(scratch.radii, blocks.rows.len())
    }

    pub(super) fn pack<'r: 's, 's>(
        &self,
        run: &mut Run<'r>,
        blocks: &'s Blocks<'_>,
        plan: &'s ChunkPlan,
        scratch: Scratch<'s>,
        radii: Option<&[f32]>,
    ) -> Result<Screened<'s>> {
        let scratch = Scratch { search: run.table(&self.on.encoded, scratch.search)?, ..scratch };
        let chunk = match &self.packed.by_cell {
            Some(packed) => {
                let slices = plan.sampling.map_or(0, |sampling| sampling.slices);
                run.write(
                    scratch.blocks,
                    &listed_words(packed, blocks, slices, self.packed.packing.layout),
                )?;
                Chunk::in_any_order(run, blocks.rows, scratch.query_rows)
            }
            None => {
                run.write(scratch.blocks, &blocks.list)?;
                Chunk::new(run, blocks.rows, scratch.query_rows)
            }
        }?;
        let screened = Screened { chunk, plan, format: self.packed.packing.layout.format, scratch };
        self.pack_queries(run, blocks, screened, radii).map(|()| screened)
    }

    fn set_cutoffs(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        screened: Screened<'_>,
    ) -> Result<Arc<Program>> {
        let (packed, Screened { plan, scratch, .. }) = (self.packed, screened);
        let (count, bound) = (blocks.rows.len(), packed.packing.constants());
        let program = &run.program(&select_source(run.limits(), packed.packing.bound))?;
        if self.filters_points() {
            self.filter_points(run, program, scratch)?;
        }
        if let Some(sampling) = plan.sampling {
            self.scan(run, blocks, screened, Pass::Sample(sampling))?;
        }

        let threshold = Threshold {
            samples: scratch.found,
            query_facts: scratch.query_facts,
            spread: &packed.spread,
            radii: scratch.radii,
            cutoffs: scratch.cutoffs,
            totals: scratch.totals,
            sample_count: plan.samples_per_query(),
            rank: plan.sampling.map_or(0, |sampling| sampling.rank),
            bound,
        };
        if plan.has_item_per_query {
            run.launch_items("threshold", program, count, &threshold.for_each(count))?;
        } else {
            let queries = Groups { count, entries: plan.samples_per_query() / 8 };
            run.launch_groups("threshold", program, queries, &threshold)?;
        }
        Ok(program.clone())
    }

    fn select(
        &self,
        run: &mut Run<'_>,
        program: &Program,
        Screened { chunk, plan, scratch, .. }: Screened<'_>,
    ) -> Result<()> {
        let (packed, count) = (self.packed, chunk.rows.len());
        let select = SelectCandidates {
            hits: scratch.found,
            counts: scratch.counts,
            offsets: scratch.offsets,
            query_facts: scratch.query_facts,
            point_facts: &packed.facts,
            list: scratch.list,
            totals: scratch.totals,
            stretches: scratch.stretches,
            slices: plan.slices,
            pocket_room: plan.pocket_room,
            salvage: plan.salvage,
            list_room: plan.list_room,
            inbox_room: plan.inbox_room,
            first_wave: plan.first_wave,
            bound: packed.packing.constants(),
        };
        if plan.has_item_per_query {
            run.launch_items("select", program, count, &select.for_each(count))
        } else {
            let queries = Groups { count, entries: plan.finished };
            run.launch_groups("select", program, queries, &select)
        }
    }

    fn pack_queries(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        Screened { chunk, scratch, .. }: Screened<'_>,
        radii: Option<&[f32]>,
    ) -> Result<()> {
        let (on, units) = (self.on, self.packed.packing.layout.units());
        run.write(scratch.radii, radii.unwrap_or_default())?;
        let program = self.packed.program(run, on.queries.element)?;
        let padded_count = blocks.count() * blocks.size;
        let teams = Teams::new::<PackQueries>(run, &program, padded_count, units)?;
        let kernel = PackQueries {
            rows: on.queries.buffer,
            frame: self.packed.frames(on.points()),
            search: scratch.search,
            packed: scratch.query_values,
            facts: scratch.query_facts,
            padded_count,
            dimensions: on.search.space.dimensions(),
            units,
            tile_rows: self.kernel.query_tile,
            team: teams.size,
            chunk_rows: chunk.list,
            chunk_start: chunk.start,
            blocks: scratch.blocks,
            block_size: blocks.size,
            query_count: blocks.query_count(),
            labels: scratch.query_labels,
            gauges: scratch.query_gauges,
            radii: scratch.radii,
            spread: &self.packed.spread,
            // A cell's bound and a radius search take lengths as they are, and no point is far from all the points.
            may_pull: self.visiting.is_none() && on.search.harvest.is_none() && !on.is_graph(),
            sets_radii: radii.is_none(),
            radius: on.search.radius,
            regions_at: self.packed.regions().map_or(0, |_| blocks.count()),
        };
        run.launch("pack", &program, teams.grid, &kernel)
    }

    fn filter_points(
        &self,
        run: &mut Run<'_>,
        program: &Program,
        scratch: Scratch<'_>,
    ) -> Result<()> {
        let Self { on, packed, duplicates, .. } = *self;
        let kernel = FilterPoints {
            facts: &packed.facts,
            biases: &packed.biases,
            search: scratch.search,
            // Any buffer stands in for one that is not read.
            earlier_duplicates: duplicates.unwrap_or(scratch.search),
            filtered_biases: scratch.filtered_biases,
            labels: scratch.point_labels,
            padded_count: packed.padded_count(on.points()),
            has_duplicates: duplicates.is_some(),
            enough: on.search.scanned_k(),
            never: packed.packing.layout.format.never(),
        };
        run.launch_items("filter", program, kernel.padded_count, &kernel)
    }

    fn scan(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        Screened { plan, scratch, .. }: Screened<'_>,
        pass: Pass,
    ) -> Result<()> {
        let packed = self.packed;
        let all = DistanceScores {
            points: &packed.values,
            biases: if self.filters_points() { scratch.filtered_biases } else { &packed.biases },
            queries: scratch.query_values,
            cutoffs: scratch.cutoffs,
            point_labels: scratch.point_labels,
            query_labels: scratch.query_labels,
            visitors: scratch.visitors,
            overflow: scratch.visit_hits,
            overflow_counts: scratch.visit_counts,
            overflow_room: 0,
            found: scratch.found,
            counts: scratch.counts,
            blocks: scratch.blocks,
            block_size: blocks.size,
            query_count: blocks.query_count(),
            tiles: plan.tiles as u32,
            units: packed.packing.layout.units(),
            pocket_room: plan.pocket_room,
            sampling: false,
        };
        let (stage, scan, groups, kernel) = match pass {
            Pass::All => ("distance", self.kernel, [blocks.count(), plan.slices], all),
            Pass::Sample(Sampling { tiles, slices, .. }) => {
                let tiles = if self.visiting.is_some() { LISTED } else { tiles as u32 };
                let sample = DistanceScores { tiles, sampling: true, ..all };
                ("sample", self.kernel, [blocks.count(), slices], sample)
            }
            Pass::Convoy(count, block_size) => {
                let convoy = DistanceScores {
                    queries: scratch.visits,
                    cutoffs: scratch.visit_cutoffs,
                    query_labels: scratch.visit_labels,
                    block_size,
                    query_count: LISTED,
                    found: scratch.visit_hits,
                    counts: scratch.visit_counts,
                    pocket_room: self.visits().map_or(0, |own| own.pocket_room()),
                    overflow: scratch.found,
                    overflow_counts: scratch.counts,
                    overflow_room: plan.pocket_room,
                    // Only each block's own number limits them.
                    tiles: LISTED - 1,
                    ..all
                };
                (
                    "distance",
                    self.visiting.map_or(self.kernel, |own| &own.kernel),
                    [count, 1],
                    convoy,
                )
            }
        };
        let grid = Grid { groups, group_size: scan.group_size };
        run.launch(stage, &*run.program(&scan.source)?, grid, &kernel)
    }
}
