//! The tiles that each block of a chunk meets, where the points are packed by cell. It first samples the cells of its own
//! queries, which gives each a radius, and then scans the cells that any of those reaches.
//!
//! ```text
//! the buffer of blocks:   | blocks | their regions | lists of tiles | marks for cells |
//! ```

use std::ops::Range;

use super::blocks::{Blocking, Blocks};
use crate::compute::{Groups, Run};
use crate::index::{ByCell, Homed, Packed, framed_bytes};
use crate::kernels::{ListTiles, MarkCells, SetReaches, cell_of};
use crate::model::{Layout, Result};
use crate::plan::{CellPlan, ChunkPlan};
use crate::strategy::classes::Class;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// The words of a block, and of its region.
const WORDS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct TileLists<'a> {
    on: &'a ShardSearch<'a>,
    packed: &'a ByCell,
    layout: Layout,
}

impl<'a> TileLists<'a> {
    pub fn of(on: &'a ShardSearch<'a>, packed: &'a Packed) -> Option<Self> {
        Some(Self { on, packed: packed.by_cell.as_ref()?, layout: packed.packing.layout })
    }

    /// The queries in the order of their cells, with a run for each region.
    pub fn class(&self, run: &mut Run<'_>, pending: &[u32]) -> Result<Class<'static>> {
        let (on, cells) = (self.on, &self.packed.cells);
        let Homed { rows, keys, cells: homes } = match on.is_graph() {
            true => {
                Homed::new(pending, cells.centres.count, |nth| cells.keys[pending[nth] as usize])
            }
            false => {
                let keys = cells.centres.keys(run, (on.points(), on.queries), pending)?;
                Homed::new(pending, cells.centres.count, |nth| keys[nth])
            }
        };
        let queries_in = |region| {
            let cells = self.cells_of(region);
            (region, homes.rows(cells.end - 1).end - homes.rows(cells.start).start)
        };
        let regions = self.packed.regions().map_or(1, |regions| regions.cells.len());
        let runs = (0..regions).map(queries_in).filter(|&(_, count)| count > 0).collect();
        Ok(Class { rows: rows.into(), runs, keys })
    }

    fn cells_of(&self, region: usize) -> Range<usize> {
        let all = 0..self.packed.cells.centres.count;
        self.packed.regions().map_or(all, |regions| regions.cells[region].clone())
    }

    fn tiles_of(&self, cells: Range<usize>) -> Range<u32> {
        self.packed.first_tiles[cells.start]..self.packed.first_tiles[cells.end]
    }

    /// The most tiles that a block can have.
    fn room(&self) -> usize {
        self.tiles_of(0..self.packed.cells.centres.count).len()
    }

    /// The sizes of the blocks with all that follows them, and of the framed queries.
    pub fn sizes(&self, queries: usize, blocking: Blocking) -> [usize; 2] {
        let words = 2 * WORDS + self.room() + self.packed.cells.centres.count / 32;
        [4 * blocking.most_blocks * words, framed_bytes(queries, self.on.search.space.dimensions())]
    }

    /// The buffer of blocks as the sample reads it. `Blocks` gives each its region in the place of its first tile.
    pub fn words(&self, blocks: &Blocks<'_>, plan: &ChunkPlan) -> Vec<u32> {
        let (count, gain) = (blocks.count(), f64::from(self.layout.format.gain()));
        let mut words = vec![0; 2 * WORDS * count];
        for (nth, &[first, slots, region, _]) in blocks.list.iter().enumerate() {
            let (start, cells) = (words.len(), self.cells_of(region as usize));
            if let Some(sampling) = plan.sampling {
                let keys = &blocks.keys[first as usize..][..slots as usize];
                self.add_homes(&mut words, keys, &cells, sampling.tiles);
            }
            let block = [first, slots, start as u32, (words.len() - start) as u32];
            let to_framed = self.packed.regions().map_or(1.0, |own| own.to_framed[region as usize]);
            let to_framed = ((to_framed / gain) as f32).next_up().max(f32::MIN_POSITIVE);
            let region = [cells.start as u32, cells.end as u32, to_framed.to_bits(), region];
            words[WORDS * nth..][..WORDS].copy_from_slice(&block);
            words[WORDS * (count + nth)..][..WORDS].copy_from_slice(&region);
        }
        words
    }

    /// Lists the tiles of these queries' cells. A cell with too few points for so many tiles brings its neighbours.
    fn add_homes(
        &self,
        list: &mut Vec<u32>,
        mut keys: &[u32],
        region: &Range<usize>,
        tiles: usize,
    ) {
        let (starts, mut listed) = (&self.packed.cells.clouds.starts, 0..0);
        let wanted = (tiles * self.layout.tile * 5 / 8).max(4 * self.on.search.scanned_k());
        let mut ranges = Vec::new();
        while let Some(home) = keys.first().map(|&key| cell_of(key)) {
            keys = &keys[keys.partition_point(|&key| cell_of(key) == home)..];
            let mut cells = home..home + 1;
            while ((starts[cells.end] - starts[cells.start]) as usize) < wanted && cells != *region
            {
                let goes_down =
                    cells.end == region.end || cells.len() % 2 == 1 && cells.start > region.start;
                cells =
                    if goes_down { cells.start - 1..cells.end } else { cells.start..cells.end + 1 };
            }
            ranges.push(self.tiles_of(cells));
        }
        ranges.sort_unstable_by_key(|tiles| tiles.start);
        for tiles in ranges {
            listed = tiles.start.max(listed.end)..tiles.end.max(listed.end);
            list.extend(listed.clone());
        }
    }

    /// Gives each block the tiles that its queries' radii reach. The samples must have been read.
    pub fn list(
        &self,
        run: &mut Run<'_>,
        blocks: &Blocks<'_>,
        screened: Screened<'_>,
    ) -> Result<()> {
        let (Screened { chunk, scratch, .. }, on) = (screened, self.on);
        let (all, count, room) = (&self.packed.cells, blocks.count(), self.room());
        let (cells, program, slack) = (all.centres.count, &all.centres.program, all.slack);
        let (regions_at, lists_at) = (count, 2 * WORDS * count);
        let (marks_at, radii) = (lists_at + count * room, scratch.radii);
        // None of these is in use before the scan.
        let (keys, squares, reaches) = (scratch.unsettled, scratch.counts, scratch.stretches);

        let to = [scratch.framed, reaches, squares];
        on.points().frame_rows(run, (on.queries, chunk), CellPlan::MULTIPLE, to)?;
        run.write(keys, blocks.keys)?;
        let (groups, blocks) = (|entries| Groups { count, entries }, scratch.blocks);
        let kernel = SetReaches {
            blocks,
            keys,
            squares,
            radii,
            reaches,
            cells,
            regions_at,
            marks_at,
            slack,
        };
        run.launch_groups("cells", program, groups(chunk.rows.len() / count), &kernel)?;

        let (parts, items) = all.centres.parts_and_items(run, chunk.rows.len());
        let kernel = MarkCells {
            rows: scratch.framed,
            centres: &all.centres.values,
            planes: &all.planes,
            reaches,
            blocks,
            radii,
            count: chunk.rows.len(),
            dimensions: on.search.space.dimensions(),
            cells,
            parts,
            regions_at,
            marks_at,
            slack,
        };
        run.launch_items("cells", program, items, &kernel)?;
        let first_tiles = &*self.packed.first_tiles_on_device;
        let kernel = ListTiles { blocks, first_tiles, cells, regions_at, marks_at, lists_at, room };
        run.launch_groups("cells", program, groups(cells), &kernel)
    }
}
