//! The centres of a shard's cells, and the launches that put rows in the order of those. `cl/cells.cl` describes them.

use std::sync::Arc;

use super::points::ShardPoints;
use crate::compute::{Buffer, Program, Resident, Run};
use crate::host::Look;
use crate::kernels::{
    CountHomes, DeviceRows, FindHomes, LeaveHomes, PlaceRows, Slots, StartHomes, cells_source,
};
use crate::model::{Clouds, Result};
use crate::plan::{CellPlan, Rates};
use crate::system::parallel;

/// The rows and the centres are framed in tiles of so many.
pub(super) const TILE: usize = CellPlan::MULTIPLE;

/// As in `cells.cl`.
const NOTE_BYTES: usize = 16;

/// So many rows fill a GPU many times over.
const MOST_FRAMED_ROWS: usize = 1 << 20;

pub(crate) struct Centres {
    pub values: Resident,
    pub count: usize,
    pub dimensions: usize,
    pub program: Arc<Program>,
    /// What a sum of products may err by, as a share of the product of the two norms.
    pub slack: f32,
}

/// Some rows, cell after cell.
#[derive(Clone)]
pub(crate) struct Homed {
    /// The cell of each, at its own row.
    pub homes: Resident,
    pub order: Resident,
    /// The places in that order that each cell has.
    pub cells: Clouds,
}

/// Rows on the device, with the shard whose frame they take.
pub(crate) type Framing<'a> = (&'a ShardPoints, DeviceRows<'a>);

impl Centres {
    /// What an f32 sum of so many products may err by, with the few steps that follow it.
    pub fn slack_for(dimensions: usize) -> f32 {
        1.01 * (dimensions + 16) as f32 * f32::EPSILON / 2.0
    }

    pub(super) fn new(run: &mut Run<'_>, look: &Look, slack: f32) -> Result<Self> {
        let (count, dimensions) = (look.count(), look.centres.len() / look.count());
        let mut tiles = vec![0.0; count * (dimensions + 1)];
        for (nth, centre) in look.centres.chunks_exact(dimensions).enumerate() {
            let half = 0.5 * centre.iter().map(|value| value * value).sum::<f32>();
            let to =
                tiles[nth / TILE * TILE * (dimensions + 1) + nth % TILE..].iter_mut().step_by(TILE);
            to.zip(centre.iter().chain([&half])).for_each(|(to, &value)| *to = value);
        }
        let (values, program) = (run.holding(&tiles)?, run.program(&cells_source(run.limits()))?);
        Ok(Self { values, count, dimensions, program, slack })
    }

    /// The size of so many rows, once they are framed.
    pub fn framed_bytes(&self, rows: usize) -> usize {
        4 * rows.next_multiple_of(TILE) * self.dimensions
    }

    /// Into how many parts the centres are cut for so many rows to fill the device, and the work-items of that.
    pub fn parts_and_items(&self, run: &Run<'_>, rows: usize) -> (usize, usize) {
        let items = rows.next_multiple_of(TILE);
        let parts =
            (8 * Rates::of(run.limits()).items as usize / items).clamp(1, self.count / TILE);
        (parts, parts * items)
    }

    /// Puts some rows in order. It finds their homes, unless those are `known`.
    pub fn sort(
        &self,
        run: &mut Run<'_>,
        (points, rows): Framing<'_>,
        all: Slots<'_>,
        known: Option<&Resident>,
    ) -> Result<Homed> {
        let Self { values, count: cells, dimensions, program, .. } = self;
        let homes = known.cloned().map_or_else(|| run.resident(4 * rows.count), Ok)?;
        let (order, sizes) = (run.resident(4 * all.count)?, run.holding(&vec![0_u32; *cells])?);
        let (chunk_rows, chunk_start) = (all.list, all.start);
        let count_homes = |run: &mut Run<'_>,
                           Slots { first, count, .. }: Slots<'_>,
                           keys: &Buffer| {
            let (homes, sizes, has_keys) = (&*homes, &*sizes, known.is_none());
            let kernel =
                CountHomes { keys, homes, sizes, chunk_rows, chunk_start, first, count, has_keys };
            run.launch_items("homes", program, count, &kernel)
        };
        match known {
            // Any buffer stands in for one that is not read.
            Some(_) => count_homes(run, all, &order)?,
            None => self.in_chunks(run, all, |run, slots, [framed, notes, keys]| {
                points.frame_rows(run, (rows, slots), TILE, framed)?;
                let (rows, count, dimensions) = (framed, slots.count, *dimensions);
                run.launch_items(
                    "homes",
                    program,
                    count,
                    &StartHomes { rows, notes, keys, count, dimensions },
                )?;
                let ((parts, items), centres, cells) =
                    (self.parts_and_items(run, count), &**values, *cells);
                let kernel =
                    FindHomes { rows, notes, centres, keys, count, dimensions, cells, parts };
                run.launch_items("homes", program, items, &kernel)?;
                count_homes(run, slots, keys)
            })?,
        }
        let mut places = run.read::<u32>(&sizes, *cells)?;
        let cells = Clouds::of_sizes(places.iter().map(|&size| size as usize));
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        let places = run.holding(&places)?;
        let kernel = PlaceRows {
            homes: &homes,
            places: &places,
            order: &order,
            chunk_rows,
            chunk_start,
            count: all.count,
        };
        run.launch_items("homes", program, all.count, &kernel)?;
        Ok(Homed { homes, order, cells })
    }

    /// Frames some rows and takes each from its own centre. It writes those, and a note on each.
    pub fn frame_from_homes(
        &self,
        run: &mut Run<'_>,
        (points, rows): Framing<'_>,
        (slots, homes): (Slots<'_>, &Buffer),
        [framed, notes]: [&Buffer; 2],
    ) -> Result<()> {
        points.frame_rows(run, (rows, slots), TILE, framed)?;
        let (
            Slots { list: chunk_rows, start: chunk_start, first, count },
            &Self { dimensions, slack, .. },
        ) = (slots, self);
        let (rows, centres) = (framed, &*self.values);
        let kernel = LeaveHomes {
            rows,
            centres,
            homes,
            notes,
            chunk_rows,
            chunk_start,
            first,
            count,
            dimensions,
            slack,
        };
        run.launch_items("frame", &self.program, count.next_multiple_of(TILE), &kernel)
    }

    /// Gives `take` some of the slots at a time, with room for their framed rows, their notes and their keys.
    pub(super) fn in_chunks(
        &self,
        run: &mut Run<'_>,
        all: Slots<'_>,
        mut take: impl FnMut(&mut Run<'_>, Slots<'_>, [&Buffer; 3]) -> Result<()>,
    ) -> Result<()> {
        let products = run.budget.launch_time.as_secs_f64() * Rates::of(run.limits()).f32_products;
        let in_time = products as usize / (self.count * self.dimensions);
        let fitting = run.budget.work_bytes / (4 * self.dimensions + NOTE_BYTES + 4);
        let most = fitting.min(in_time).min(MOST_FRAMED_ROWS);
        let length = (most - most % TILE).max(TILE).min(all.count);
        let lease = run.lease([self.framed_bytes(length), NOTE_BYTES * length, 4 * length])?;
        for range in parallel::ranges(all.count, length) {
            let slots = Slots { first: range.start, count: range.len(), ..all };
            take(run, slots, lease.buffers.each_ref())?;
        }
        run.wait_and_recycle(lease)
    }
}
