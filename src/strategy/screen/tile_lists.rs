//! The tiles that each block of a chunk meets, where the points are packed by cell. It first samples the cells of its own
//! queries, which gives each a radius, and then scans the cells that any of those reaches.
//!
//! ```text
//! the buffer of blocks:   | blocks | their regions | lists of tiles | marks for cells |
//! ```

use std::ops::Range;

use super::blocks::{Blocking, Blocks};
use crate::compute::{Groups, Run};
use crate::index::{ByCell, Centres, Packed};
use crate::kernels::{Chunk, ListTiles, MarkCells, SetReaches};
use crate::model::{Layout, Result};
use crate::plan::ChunkPlan;
use crate::strategy::classes::Class;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

/// The words of a block, and of its region.
const WORDS: usize = 4;

/// The queries in groups that can share their launches.
pub(super) fn classes<'p>(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    packed: &Packed,
    pending: &'p [u32],
) -> Result<Vec<Class<'p>>> {
    match TileLists::of(on, packed).filter(|_| !pending.is_empty()) {
        Some(lists) => Ok(vec![lists.class(run, pending)?]),
        None => Ok(Class::all(on, pending)),
    }
}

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
    fn class(&self, run: &mut Run<'_>, pending: &[u32]) -> Result<Class<'static>> {
        let (on, cells, list) = (self.on, &self.packed.cells, run.resident(size_of_val(pending))?);
        let (all, known) = (
            Chunk::new(run, pending, &list)?.slots(),
            on.is_graph().then_some(&cells.points.homes),
        );
        let homed = cells.centres.sort(run, (on.points(), on.queries), all, known)?;
        let homes = &homed.cells;
        let queries_in = |region| {
            let cells = self.cells_of(region);
            (region, homes.rows(cells.end - 1).end - homes.rows(cells.start).start)
        };
        let regions = self.packed.regions().map_or(1, |regions| regions.cells.len());
        let runs = (0..regions).map(queries_in).filter(|&(_, count)| count > 0).collect();
        Ok(Class {
            rows: run.read::<u32>(&homed.order, pending.len())?.into(),
            runs,
            homed: Some(homed),
        })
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
        [4 * blocking.most_blocks * words, self.packed.cells.centres.framed_bytes(queries)]
    }

    /// The buffer of blocks as the sample reads it. `Blocks` gives each its region in the place of its first tile.
    pub fn words(&self, blocks: &Blocks<'_>, plan: &ChunkPlan) -> Vec<u32> {
        let (count, gain) = (blocks.count(), f64::from(self.layout.format.gain()));
        let mut words = vec![0; 2 * WORDS * count];
        for (nth, &[first, slots, region, _]) in blocks.list.iter().enumerate() {
            let (start, cells) = (words.len(), self.cells_of(region as usize));
            if let Some((sampling, (homed, before))) = plan.sampling.zip(blocks.homed) {
                let places = [first, first + slots - 1].map(|slot| before + slot as usize);
                let [first, last] = places.map(|place| homed.cells.holding(place));
                let homes = (first..=last).filter(|&cell| !homed.cells.rows(cell).is_empty());
                words.extend(self.tiles_around(homes, &cells, sampling.tiles));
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

    /// The tiles of these cells, each with as many of its neighbours as it takes to fill so many.
    fn tiles_around(
        &self,
        homes: impl Iterator<Item = usize>,
        region: &Range<usize>,
        tiles: usize,
    ) -> impl Iterator<Item = u32> {
        let (all, mut cells) = (&self.packed.cells, Vec::new());
        for home in homes {
            let mut points = 0;
            for &cell in all.neighbours[home].iter().filter(|cell| region.contains(cell)) {
                cells.push(cell);
                points += all.clouds.size(cell);
                if points >= tiles * self.layout.tile {
                    break;
                }
            }
        }
        cells.sort_unstable();
        cells.dedup();
        cells.into_iter().flat_map(|cell| self.tiles_of(cell..cell + 1))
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
        let Centres { ref values, count: cells, dimensions, ref program, slack } = all.centres;
        let (regions_at, lists_at) = (count, 2 * WORDS * count);
        let (marks_at, radii) = (lists_at + count * room, scratch.radii);
        // The stretches are not in use before the scan.
        let (rows, notes, slots) = (scratch.framed, scratch.stretches, chunk.slots());
        let (homed, _) = blocks.homed.expect("a class by cells has been put in order");
        all.centres.frame_from_homes(
            run,
            (on.points(), on.queries),
            (slots, &homed.homes),
            [rows, notes],
        )?;

        let (groups, blocks) = (|entries| Groups { count, entries }, scratch.blocks);
        let kernel = SetReaches { blocks, radii, notes, cells, regions_at, marks_at };
        run.launch_groups("cells", program, groups(slots.count / count), &kernel)?;
        let (parts, items) = all.centres.parts_and_items(run, slots.count);
        let kernel = MarkCells {
            rows,
            notes,
            centres: values,
            planes: &all.planes,
            blocks,
            radii,
            count: slots.count,
            dimensions,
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
