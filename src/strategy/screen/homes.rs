//! Deals queries to blocks, where the points are packed by cell. A block has the queries of one home, and samples that and the
//! nearest cells.

use super::blocks::Blocks;
use crate::compute::{Resident, Run};
use crate::index::{ByCell, Packed};
use crate::kernels::Chunk;
use crate::model::{Layout, Result};
use crate::strategy::classes::Class;
use crate::strategy::shard_search::ShardSearch;

/// The queries in groups that can share their launches. By cells they are one, with a run for each home. An `earlier`
/// attempt has found those homes, and a later one takes no sample, so only regions would need them in order.
pub(super) fn classes<'p>(
    run: &mut Run<'_>,
    (on, packed): (&ShardSearch<'_>, &Packed),
    pending: &'p [u32],
    earlier: Option<&Resident>,
) -> Result<Vec<Class<'p>>> {
    let Some(ByCell { cells, .. }) = packed.by_cell.as_ref().filter(|_| !pending.is_empty()) else {
        return Ok(Class::all(on, pending));
    };
    if earlier.is_some() && packed.regions().is_none() {
        let (runs, homes) = (vec![(0, pending.len())], earlier.cloned());
        return Ok(vec![Class { rows: pending.into(), runs, homes }]);
    }
    let homed = if on.is_graph() && pending.len() == on.points().count() {
        cells.points.clone()
    } else {
        let (list, known) =
            (run.resident(size_of_val(pending))?, on.is_graph().then_some(&cells.points.homes));
        let all = Chunk::new(run, pending, &list)?.slots();
        cells.centres.sort(run, (on.points(), on.queries), all, earlier.or(known))?
    };
    let runs = (0..cells.centres.count).map(|cell| (cell, homed.cells.rows(cell).len()));
    Ok(vec![Class {
        rows: run.read::<u32>(&homed.order, pending.len())?.into(),
        runs: runs.filter(|&(_, count)| count > 0).collect(),
        homes: Some(homed.homes),
    }])
}

/// The tiles of each slice of a home's sample. A slice keeps only a few scores, so each has a full tile if it can.
fn sampled_tiles(packed: &ByCell, home: usize, slices: usize, layout: Layout) -> Vec<[u32; 2]> {
    let (all, region, mut ranges) = (&packed.cells, packed.region_of(home).1, Vec::new());
    for &cell in all.neighbours[home].iter().filter(|cell| region.contains(cell)) {
        let points = all.clouds.size(cell);
        let parts = (points / layout.tile).max(usize::from(points >= layout.tile / 8));
        let own = packed.parts_of(cell, parts.min(slices - ranges.len()));
        ranges.extend(own.map(|tiles| [tiles.start, tiles.end]));
    }
    ranges.resize(slices, [0, 0]);
    ranges
}

/// The size of what `listed_words` gives.
pub(super) fn listed_bytes(blocks: usize, sample_slices: usize) -> usize {
    blocks * (32 + 8 * sample_slices)
}

/// The buffer of blocks, as `scan.cl`, `pack.cl` and `visits.cl` read it: the blocks, the region of each, and the tiles
/// of their samples' slices.
pub(super) fn listed_words(
    packed: &ByCell,
    blocks: &Blocks<'_>,
    sample_slices: usize,
    layout: Layout,
) -> Vec<u32> {
    let (mut list, mut regions, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
    for homes in blocks.runs.chunk_by(|one, other| one == other) {
        let (number, cells) = packed.region_of(homes[0]);
        let to_framed = packed.regions().map_or(1.0, |own| own.to_framed[number]);
        let to_framed = (to_framed / f64::from(layout.format.gain())) as f32;
        let to_framed = to_framed.next_up().max(f32::MIN_POSITIVE).to_bits();
        let ranges_at = (4 * blocks.count() + ranges.len()) as u32;
        for &[first, slots, ..] in &blocks.list[list.len()..][..homes.len()] {
            list.push([first, slots, ranges_at, 0]);
            regions.push([cells.start as u32, cells.end as u32, to_framed, number as u32]);
        }
        ranges.extend(sampled_tiles(packed, homes[0], sample_slices, layout));
    }
    [list.as_flattened(), regions.as_flattened(), ranges.as_flattened()].concat()
}
