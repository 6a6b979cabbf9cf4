//! A scan by cells. Each cell is scanned for just those queries whose radii reach it. `cl/visits.cl` describes the kernels.

use super::blocks::{Blocking, Blocks};
use super::scanner::ScanKernel;
use crate::compute::{Groups, Run};
use crate::index::{ByCell, Centres, Piece};
use crate::kernels::{CollectHits, CountVisits, GatherVisits, MarkCells, SetReaches};
use crate::model::{Layout, Result};
use crate::plan::{Budget, Sampling};
use crate::strategy::scratch::{Scratch, Screened};
use crate::strategy::shard_search::ShardSearch;
use crate::system::parallel;

/// The queries whose marks for a cell share a word.
const IN_WORD: usize = 64;

/// The most room of a convoy for each query, and beside that for all of them.
const MOST_CONVOY_BYTES: usize = 12 << 10;
const MOST_SPARE_BYTES: usize = 16 << 20;

/// What a visit has beside its packed row and its pocket: its query, its cutoff, its label and its count.
const VISIT_BYTES: usize = 16;

/// A block, and then its cell and its first visit there.
const BLOCK_BYTES: usize = 16 + 8;

#[derive(Clone, Copy)]
pub(super) struct Visits<'a> {
    pub on: &'a ShardSearch<'a>,
    pub packed: &'a ByCell,
    pub layout: Layout,
    pub visiting: &'a Visiting,
}

/// The scan whose rows are visits, and the scratch that its convoys may take for blocks that are mostly empty.
pub(crate) struct Visiting {
    pub kernel: ScanKernel,
    spare_bytes: usize,
}

impl Visiting {
    pub fn new(kernel: ScanKernel, budget: &Budget) -> Self {
        Self { kernel, spare_bytes: (budget.work_bytes / 4).min(MOST_SPARE_BYTES) }
    }
}

impl Visits<'_> {
    /// Those of a usual query.
    fn visits(&self) -> f64 {
        self.on.cells.as_ref().map_or(1.0, |(_, plan)| plan.visits())
    }

    /// The hits that a visit has room for. The more visits a query makes, the fewer each has.
    pub fn pocket_room(&self) -> usize {
        let hits = Sampling::within_radius_of_homes(self.on.search.planned_k());
        ((3.0 * hits / self.visits().sqrt()) as usize).clamp(16, 256)
    }

    /// The visits that a convoy has room for, in a chunk of so many queries.
    fn convoy_room(&self, queries: usize) -> usize {
        let each = self.layout.row_bytes() + 8 * self.pocket_room() + VISIT_BYTES;
        let bytes = queries * ((1.5 * self.visits()) as usize * each).min(MOST_CONVOY_BYTES)
            + self.visiting.spare_bytes;
        (bytes / each).max(self.visiting.kernel.shape.block)
    }

    /// The sizes of the blocks of a convoy, and of the scratch from `visits` on.
    pub fn sizes(&self, queries: usize) -> [usize; 8] {
        let (room, centres) = (self.convoy_room(queries), &self.packed.cells.centres);
        let visits = centres.framed_bytes(queries).max(room * self.layout.row_bytes());
        let marks = centres.count * (4 + 12 * queries.div_ceil(IN_WORD));
        let (blocks, word) = (BLOCK_BYTES * (room / self.visiting.kernel.query_tile), 4 * room);
        [blocks, visits, marks, word, word, word, word, 8 * room * self.pocket_room()]
    }

    /// Marks the cells that each query reaches, and gives `scan` one convoy of their visits after another, as the number
    /// and the size of its blocks. The radii must be set.
    pub fn in_convoys(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        (screened, query_rows): (Screened<'_>, usize),
        mut scan: impl FnMut(&mut Run<'_>, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let (Screened { scratch, plan, .. }, counts) =
            (screened, self.mark(run, blocks, screened)?);
        let most = counts.iter().max().map_or(0, |&most| most as usize);
        let size = Blocking::of_one_cloud(&self.visiting.kernel, most.max(1)).size;
        let (pieces, step) = (&self.packed.pieces, size as u32);
        let blocks_of = |piece: &Piece| counts[piece.cell as usize].div_ceil(step);
        let total = pieces.iter().map(|piece| blocks_of(piece) as usize).sum::<usize>();
        let convoys = total.div_ceil(self.convoy_room(plan.queries) / size);
        let mut all = pieces
            .iter()
            .flat_map(|piece| (0..blocks_of(piece)).map(move |nth| (piece, nth * step)));
        for convoy in parallel::ranges(total, total.div_ceil(convoys.max(1))) {
            let mut listed = vec![0; BLOCK_BYTES / 4 * convoy.len()];
            let (list, sources) = listed.split_at_mut(4 * convoy.len());
            for (nth, (Piece { cell, tiles }, first)) in all.by_ref().take(convoy.len()).enumerate()
            {
                let visits = step.min(counts[*cell as usize] - first);
                let block = [nth as u32 * step, visits, tiles.start, tiles.end - tiles.start];
                list[4 * nth..][..4].copy_from_slice(&block);
                sources[2 * nth..][..2].copy_from_slice(&[*cell, first]);
            }
            run.write(scratch.blocks, &listed)?;
            self.gather(run, screened, (convoy.len(), size), query_rows)?;
            scan(run, convoy.len(), size)?;
            self.collect(run, screened, (convoy.len(), size))?;
        }
        Ok(())
    }

    /// Copies the packed queries, whose tiles have `query_rows`, to so many blocks of this size.
    fn gather(
        &self,
        run: &mut Run<'_>,
        Screened { chunk, scratch, .. }: Screened<'_>,
        (count, size): (usize, usize),
        query_rows: usize,
    ) -> Result<()> {
        let (centres, words) = (&self.packed.cells.centres, chunk.rows.len().div_ceil(IN_WORD));
        let unit_words = self.layout.row_bytes() / self.layout.units() / 4;
        assert!(matches!(unit_words, 1 | 4), "a unit is one word or four");
        let kernel = GatherVisits {
            blocks: scratch.blocks,
            marks: scratch.marks,
            positions: scratch.offsets,
            queries: scratch.query_values,
            cutoffs: scratch.cutoffs,
            labels: scratch.query_labels,
            visits: scratch.visits,
            visit_cutoffs: scratch.visit_cutoffs,
            visit_labels: scratch.visit_labels,
            visitors: scratch.visitors,
            cells: centres.count,
            words,
            units: self.layout.units(),
            unit_words,
            query_rows,
            visit_rows: self.visiting.kernel.query_tile,
        };
        let groups = Groups { count, entries: size };
        run.launch_groups("visits", &centres.program, groups, &kernel)
    }

    fn collect(
        &self,
        run: &mut Run<'_>,
        Screened { plan, scratch, .. }: Screened<'_>,
        (count, size): (usize, usize),
    ) -> Result<()> {
        let kernel = CollectHits {
            blocks: scratch.blocks,
            visitors: scratch.visitors,
            visit_hits: scratch.visit_hits,
            visit_counts: scratch.visit_counts,
            hits: scratch.found,
            counts: scratch.counts,
            block_count: count,
            block_size: size,
            visit_room: self.pocket_room(),
            pocket_room: plan.pocket_room,
        };
        run.launch_items("visits", &self.packed.cells.centres.program, count * size, &kernel)
    }

    /// Gives the number of visits to each cell.
    fn mark(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        screened: Screened<'_>,
    ) -> Result<Vec<u32>> {
        let (Screened { chunk, scratch, .. }, on, all) = (screened, self.on, &self.packed.cells);
        let Centres { ref values, count: cells, dimensions, ref program, slack } = all.centres;
        // The stretches and the offsets are not in use before the scan has ended.
        let Scratch { visits: rows, stretches: notes, offsets: positions, .. } = scratch;
        let (Scratch { radii, counts, marks, .. }, slots) = (scratch, chunk.slots());
        let homes = blocks.homes.expect("a class by cells has its homes");
        all.centres.frame_from_homes(
            run,
            (on.points(), on.queries),
            (slots, homes),
            [rows, notes],
        )?;

        let (block_size, regions_at, blocks) = (blocks.size, blocks.count(), scratch.blocks);
        let kernel = SetReaches { blocks, radii, notes, positions, counts, block_size, regions_at };
        let groups = Groups { count: regions_at, entries: slots.count / regions_at };
        run.launch_groups("cells", program, groups, &kernel)?;
        let ((parts, items), words) =
            (all.centres.parts_and_items(run, slots.count), slots.count.div_ceil(IN_WORD));
        let kernel = MarkCells {
            rows,
            notes,
            centres: values,
            planes: &all.planes,
            blocks,
            positions,
            radii,
            marks,
            count: slots.count,
            dimensions,
            cells,
            words,
            parts,
            block_size,
            regions_at,
            slack,
        };
        run.launch_items("cells", program, items, &kernel)?;
        let groups = Groups { count: cells, entries: words };
        run.launch_groups("cells", program, groups, &CountVisits { marks, cells, words })?;
        run.read(marks, cells)
    }
}
