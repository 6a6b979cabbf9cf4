//! A shard's points in the cells of their nearest centres, with the planes that part those. `cl/cells.cl` describes it.

use std::ops::Range;
use std::sync::Arc;

use super::points::ShardPoints;
use crate::compute::{Buffer, Program, Resident, Run};
use crate::host::Look;
use crate::kernels::{
    Chunk, DeviceRows, FindHomes, MeasureGaps, StartPlanes, cell_of, cells_source,
};
use crate::model::{Clouds, Finisher, Frame, Result, Sorted};
use crate::plan::{CellPlan, Rates, ShardClouds};
use crate::system::parallel;

/// The rows and the centres are framed in tiles of so many.
const TILE: usize = CellPlan::MULTIPLE;

/// The tiles of points that a work-item takes before it writes its gaps.
const TILES_FOR_GAPS: usize = 16;

/// So many rows fill a GPU many times over.
const MOST_FRAMED_ROWS: usize = 1 << 20;

pub(crate) struct Cells {
    pub centres: Centres,
    pub planes: Resident,
    /// What the sum of a pair's squares may err by, as a share of itself.
    pub slack: f32,
    /// The points, cell after cell, and each cell as a cloud of them.
    pub rows: Resident,
    pub clouds: ShardClouds,
    /// Each point's key, in the order of their rows.
    pub keys: Vec<u32>,
    /// If several have frames of their own, then these are those.
    pub regions: Option<Regions>,
}

pub(crate) struct Regions {
    /// One after another, as `space.cl` reads them.
    pub frames: Resident,
    pub cells: Vec<Range<usize>>,
    /// At least what a length in each frame is in the shard's.
    pub to_framed: Vec<f64>,
}

pub(crate) struct Centres {
    pub values: Resident,
    pub count: usize,
    pub program: Arc<Program>,
}

/// Rows in the order of their cells, with their keys.
pub(crate) struct Homed {
    pub rows: Vec<u32>,
    pub keys: Vec<u32>,
    pub cells: Clouds,
}

impl Homed {
    /// `key_of` takes a position among the rows.
    pub fn new(rows: &[u32], cells: usize, key_of: impl Fn(usize) -> u32 + Sync) -> Self {
        let (mut order, cells) = Sorted::by(rows.len(), cells, |nth| cell_of(key_of(nth)));
        let (mut keys, length) =
            (vec![0; rows.len()], parallel::share_length(rows.len(), 1, 1 << 15));
        parallel::map(
            order.chunks_mut(length).zip(keys.chunks_mut(length)).collect(),
            |(order, keys)| {
                for (nth, key) in order.iter_mut().zip(keys) {
                    (*nth, *key) = (rows[*nth as usize], key_of(*nth as usize));
                }
            },
        );
        Self { rows: order, keys, cells }
    }
}

/// The size of so many rows, once framed for the centres.
pub(crate) fn framed_bytes(rows: usize, dimensions: usize) -> usize {
    4 * rows.next_multiple_of(TILE) * dimensions
}

impl Centres {
    fn new(run: &mut Run<'_>, look: &Look) -> Result<Self> {
        let (count, dimensions) = (look.count(), look.centres.len() / look.count());
        let in_tiles = |at: usize| {
            let (tile, column) = (at / TILE / dimensions, at / TILE % dimensions);
            look.centres[(tile * TILE + at % TILE) * dimensions + column]
        };
        let values = run.holding(&Vec::from_iter((0..look.centres.len()).map(in_tiles)))?;
        Ok(Self { values, count, program: run.program(&cells_source(run.limits()))? })
    }

    /// Into how many parts the centres are cut for so many rows to fill the device, and the work-items of that.
    pub fn parts_and_items(&self, run: &Run<'_>, rows: usize) -> (usize, usize) {
        let items = rows.next_multiple_of(TILE);
        let parts =
            (8 * Rates::of(run.limits()).items as usize / items).clamp(1, self.count / TILE);
        (parts, parts * items)
    }

    /// The key of each listed row.
    pub fn keys(
        &self,
        run: &mut Run<'_>,
        (points, rows): (&ShardPoints, DeviceRows<'_>),
        list: &[u32],
    ) -> Result<Vec<u32>> {
        let (dimensions, mut all) = (points.design.space.dimensions(), Vec::new());
        self.in_chunks(run, (points, rows), list, |run, range, [framed, keys]| {
            let (centres, cells, count) = (&*self.values, self.count, range.len());
            let (parts, items) = self.parts_and_items(run, count);
            let kernel = FindHomes { rows: framed, centres, keys, count, dimensions, cells, parts };
            run.launch_items("homes", &self.program, items, &kernel)?;
            let mut own = run.read(keys, count)?;
            if all.is_empty() {
                all = own
            } else {
                all.append(&mut own)
            };
            Ok(())
        })?;
        Ok(all)
    }

    /// Frames a range of the listed rows at a time, and gives `take` those, with a buffer for their keys.
    fn in_chunks(
        &self,
        run: &mut Run<'_>,
        (points, rows): (&ShardPoints, DeviceRows<'_>),
        list: &[u32],
        mut take: impl FnMut(&mut Run<'_>, Range<usize>, [&Buffer; 2]) -> Result<()>,
    ) -> Result<()> {
        let dimensions = points.design.space.dimensions();
        let products = run.budget.launch_time.as_secs_f64() * Rates::of(run.limits()).f32_products;
        let in_time = products as usize / (2 * self.count * dimensions);
        let most =
            (run.budget.work_bytes / (4 * dimensions + 12)).min(in_time).min(MOST_FRAMED_ROWS);
        let length = (most - most % TILE).max(TILE).min(list.len());
        for range in parallel::ranges(list.len(), length) {
            let lease =
                run.lease([framed_bytes(length, dimensions), 4 * length, 4 * length, 4 * length])?;
            let [framed, keys, squares, listed] = &lease.buffers;
            let chunk = Chunk::in_any_order(run, &list[range.clone()], listed)?;
            points.frame_rows(run, (rows, chunk), TILE, [framed, keys, squares])?;
            take(run, range, [framed, keys])?;
            run.wait_and_recycle(lease)?;
        }
        Ok(())
    }
}

impl Cells {
    /// What an f32 sum of so many squared differences may err by, with the few steps that follow it.
    pub fn slack_for(dimensions: usize) -> f32 {
        1.01 * (dimensions + 16) as f32 * f32::EPSILON / 2.0
    }

    /// Builds them for any queue to use.
    pub fn new(run: &mut Run<'_>, points: &ShardPoints, look: &Look, slack: f32) -> Result<Self> {
        let (centres, dimensions) = (Centres::new(run, look)?, points.design.space.dimensions());
        let (cells, own) = (centres.count, (points, points.device_rows()));
        let (planes, rows) = (run.resident(8 * cells * cells)?, run.resident(4 * points.count())?);
        let all = Vec::from_iter(0..points.count() as u32);
        let keys = centres.keys(run, own, &all)?;
        let kernel =
            StartPlanes { centres: &centres.values, planes: &planes, dimensions, cells, slack };
        run.launch_items("planes", &centres.program, cells * cells, &kernel)?;

        let homed = Homed::new(&all, cells, |row| keys[row]);
        run.write(&rows, &homed.rows)?;
        centres.in_chunks(run, own, &homed.rows, |run, range, [framed, keys]| {
            let (count, tiles, planes) = (range.len(), TILES_FOR_GAPS, &*planes);
            run.write(keys, &homed.keys[range])?;
            let kernel = MeasureGaps {
                rows: framed,
                centres: &centres.values,
                keys,
                planes,
                count,
                dimensions,
                cells,
                tiles,
                slack,
            };
            run.launch_items(
                "planes",
                &centres.program,
                count.div_ceil(tiles * TILE) * cells,
                &kernel,
            )
        })?;
        let clouds = ShardClouds::new(&homed.cells, 0..points.count());
        let regions = Regions::new(run, points, look)?;
        Ok(Self { centres, planes, slack, rows, clouds, keys, regions })
    }
}

impl Regions {
    /// Where the host finishes, it has framed all rows alike.
    fn new(run: &mut Run<'_>, points: &ShardPoints, look: &Look) -> Result<Option<Self>> {
        if look.regions.len() == 1 || points.design.finisher == Finisher::Host {
            return Ok(None);
        }
        let values: Vec<f64> = run.read(&points.frame, points.design.space.dimensions() + 1)?;
        let shared = Frame { scale: values[0], centre: values[1..].to_vec() };
        let own = look.regions.iter().flat_map(|region| &region.frame);
        let frames = Vec::from_iter(own.map(|own| shared.followed_by(own)));
        let to_framed = frames.iter().map(|frame| shared.scale / frame.scale).collect();
        let frames = run.holding(&Vec::from_iter(frames.iter().flat_map(Frame::to_values)))?;
        let cells = look.regions.iter().map(|region| region.cells.clone()).collect();
        run.wait().map(|()| Some(Self { frames, cells, to_framed }))
    }
}
