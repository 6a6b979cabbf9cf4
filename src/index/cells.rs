//! A shard's points in the cells of their nearest centres, with the planes that part those. `cl/cells.cl` describes it.

use std::ops::Range;

use super::centres::{Centres, Homed, TILE};
use super::points::ShardPoints;
use crate::compute::{Resident, Run};
use crate::host::Look;
use crate::kernels::{LISTED, MeasureGaps, Slots, StartPlanes};
use crate::model::{Finisher, Frame, Result};
use crate::plan::ShardClouds;

/// The tiles of points that a work-item takes before it writes its gaps.
const TILES_FOR_GAPS: usize = 16;

pub(crate) struct Cells {
    pub centres: Centres,
    pub planes: Resident,
    /// The points, and each cell as a cloud of them.
    pub points: Homed,
    pub clouds: ShardClouds,
    /// For each cell, itself and then the nearest others.
    pub neighbours: Vec<Vec<usize>>,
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

impl Cells {
    /// Builds them for any queue to use.
    pub fn new(run: &mut Run<'_>, points: &ShardPoints, look: &Look, slack: f32) -> Result<Self> {
        let (centres, own) = (Centres::new(run, look, slack)?, (points, points.device_rows()));
        let Centres { ref values, count: cells, dimensions, ref program, .. } = centres;
        let planes = run.resident(8 * cells * cells)?;
        let kernel = StartPlanes { centres: values, planes: &planes, dimensions, cells, slack };
        run.launch_items("planes", program, cells * cells, &kernel)?;

        // Any buffer stands in for one that is not read.
        let all = Slots { list: values, start: 0, first: 0, count: points.count() };
        let homed = centres.sort(run, own, all, None)?;
        let (in_order, mut neighbours) = (Slots { list: &homed.order, start: LISTED, ..all }, None);
        centres.in_chunks(run, in_order, |run, slots, [rows, notes, _]| {
            centres.frame_from_homes(run, own, (slots, &homed.homes), [rows, notes])?;
            let (count, tiles, planes, centres) =
                (slots.count, TILES_FOR_GAPS, &*planes, &**values);
            let kernel =
                MeasureGaps { rows, notes, centres, planes, count, dimensions, cells, tiles };
            run.launch_items("planes", program, count.div_ceil(tiles * TILE) * cells, &kernel)?;
            // The host has time for this while the device is busy.
            neighbours.get_or_insert_with(|| look.neighbours());
            Ok(())
        })?;
        let clouds = ShardClouds::new(&homed.cells, 0..points.count());
        let (neighbours, regions) =
            (neighbours.unwrap_or_default(), Regions::new(run, points, look)?);
        Ok(Self { centres, planes, points: homed, clouds, neighbours, regions })
    }
}

impl Regions {
    /// Where the host finishes, it has framed all rows alike.
    fn new(run: &mut Run<'_>, points: &ShardPoints, look: &Look) -> Result<Option<Self>> {
        if look.regions.len() == 1 || points.design.finisher == Finisher::Host {
            return Ok(None);
        }
        let shared = points.read_frame(run)?;
        let frames = look.frames(&shared);
        let to_framed = frames.iter().map(|frame| shared.scale / frame.scale).collect();
        let frames = run.holding(&Vec::from_iter(frames.iter().flat_map(Frame::to_values)))?;
        let cells = look.regions.iter().map(|region| region.cells.clone()).collect();
        run.wait().map(|()| Some(Self { frames, cells, to_framed }))
    }
}
