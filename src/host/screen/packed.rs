//! The points as a scan reads them. Each cloud or cell starts a new tile, and is scattered within
//! itself, so that any run of its positions is a fair sample. A prefix takes no sample, and keeps the order of the rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::cells::Cells;
use super::packer::Packer;
use super::scanner::Scanner;
use super::turning::Turning;
use crate::host::far_rows::expect_rows;
use crate::host::look::Axes;
use crate::model::{Frame, PairBound, Points, Result, Role, RowFacts, Scatter, zeroed_vec};
use crate::system::parallel;

/// The words of a cache line. A vector that lay across two would load half as fast.
const LINE: usize = 16;

/// A row is asked for so many rows before it is packed.
const AHEAD: usize = 4;

/// The values that are worth a job for another thread.
const VALUES_PER_JOB: usize = 1 << 17;

#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Origin {
    pub facts: RowFacts,
    pub row: u32,
}

/// Points that are packed in one frame.
pub(super) struct Region {
    pub frame: Frame,
    /// No point of it is longer, once it is packed.
    pub longest: f32,
}

pub(in crate::host) struct Packed {
    /// One for all the points, or those of the cells.
    pub(super) regions: Vec<Region>,
    /// Set if it holds a prefix.
    pub(super) turning: Option<Turning>,
    /// If there are any, they take the place of the only cloud.
    pub cells: Option<Arc<Cells>>,
    /// The tiles start after `padding` words.
    words: Vec<u32>,
    padding: usize,
    biases: Vec<u32>,
    pub(super) origins: Vec<Origin>,
    pub(super) spread: f32,
    /// The first position of each cloud, and then the number of positions.
    starts: Vec<usize>,
    units: usize,
    never: u32,
}

fn region_of(cells: Option<&Cells>, regions: usize, cell: usize) -> usize {
    cells.filter(|_| regions > 1).map_or(0, |cells| cells.regions[cell] as usize)
}

impl Packed {
    pub fn bytes(scanner: &Scanner, rows: usize, clouds: usize) -> usize {
        let layout = scanner.packing.layout;
        (rows + clouds * layout.tile) * (4 * layout.units() + 4 + size_of::<Origin>())
    }

    /// `clouds` has the first row of each cloud, and then the number of rows.
    pub fn new(
        scanner: &Scanner,
        points: Points<'_>,
        clouds: &[u32],
        frame: Frame,
    ) -> Result<Self> {
        Self::in_order(scanner, points, (clouds, |row| row), (vec![frame], None, None))
    }

    pub fn of_prefix(
        scanner: &Scanner,
        points: Points<'_>,
        frame: Frame,
        axes: &Axes,
    ) -> Result<Self> {
        let width = scanner.packing.bound.space.columns;
        let turning = scanner.packing.prefix_of.map(|whole| Turning::new(whole, axes, width));
        Self::in_order(
            scanner,
            points,
            (&[0, points.rows() as u32], |row| row),
            (vec![frame], None, turning),
        )
    }

    pub fn by_cell(scanner: &Scanner, points: Points<'_>, cells: Arc<Cells>) -> Result<Self> {
        let order = (&cells.starts[..], |nth| cells.rows[nth as usize]);
        let frames = match scanner.packing.bound.arithmetic.takes_regions() {
            true => cells.frames.clone(),
            false => vec![cells.frame().clone()],
        };
        Self::in_order(scanner, points, order, (frames, Some(cells.clone()), None))
    }

    fn in_order(
        scanner: &Scanner,
        points: Points<'_>,
        (clouds, row_at): (&[u32], impl Fn(u32) -> u32 + Sync),
        (frames, cells, turning): (Vec<Frame>, Option<Arc<Cells>>, Option<Turning>),
    ) -> Result<Self> {
        let (layout, bound) = (scanner.packing.layout, PairBound::new(scanner.packing));
        let (tile, units, never) = (layout.tile, layout.units(), layout.format.never());
        let size_of_cloud = |cloud: usize| (clouds[cloud + 1] - clouds[cloud]) as usize;
        let mut starts = vec![0];
        for cloud in 0..clouds.len() - 1 {
            starts.push(starts[cloud] + size_of_cloud(cloud).next_multiple_of(tile));
        }
        let positions = starts[starts.len() - 1];
        let mut words = zeroed_vec::<u32>(positions.saturating_mul(units).saturating_add(LINE))?;
        let padding = words.as_ptr().addr().wrapping_neg() / 4 % LINE;
        let (mut biases, mut origins) = (zeroed_vec(positions)?, zeroed_vec(positions)?);

        let length = (VALUES_PER_JOB / (points.columns() + 32) + 1).next_multiple_of(tile);
        let jobs = words[padding..].chunks_mut(length * units).zip(biases.chunks_mut(length));
        let jobs = jobs.zip(origins.chunks_mut(length)).enumerate().collect();
        let region_of = |cloud| region_of(cells.as_deref(), frames.len(), cloud);
        let extremes = parallel::map(
            jobs,
            |(job, ((words, biases), origins)): (_, ((_, &mut [u32]), &mut [Origin]))| {
                let (mut packer, mut spread) =
                    (Packer::new(scanner, &frames[0], Role::Points), 0_f32);
                let (mut longest, mut rows) = (vec![0_f32; frames.len()], Vec::new());
                let own = job * length..points.rows().min((job + 1) * length);
                let turned = (turning.as_ref())
                    .map(|turning| turning.apply((points, Role::Points), own.clone(), &frames[0]));
                biases.fill(never);
                for first in (0..biases.len()).step_by(tile) {
                    let cloud = starts.partition_point(|&start| start <= job * length + first) - 1;
                    let (within, size) =
                        (job * length + first - starts[cloud], size_of_cloud(cloud));
                    let (scatter, to) =
                        (Scatter::new(size), &mut words[first * units..][..tile * units]);
                    let region = region_of(cloud);
                    packer.move_to(&frames[region]);
                    rows.clear();
                    rows.extend((within..size.min(within + tile + AHEAD)).map(|position| {
                        let nth = if turning.is_none() { scatter.row(position) } else { position };
                        row_at(clouds[cloud] + nth as u32)
                    }));
                    for (lane, &row) in rows.iter().take(tile).enumerate() {
                        let packed = if let Some(turned) = &turned {
                            packer.pack(turned.into(), row as usize - own.start)
                        } else {
                            expect_rows(points, rows.get(lane + AHEAD).copied());
                            packer.pack(points, row as usize)
                        };
                        to.chunks_exact_mut(tile)
                            .zip(packed.units)
                            .for_each(|(to, &unit)| to[lane] = unit);
                        biases[first + lane] = packed.bias(scanner, &bound);
                        origins[first + lane] = Origin { facts: packed.facts, row };
                        spread = spread.max(bound.point_spread(packed.facts));
                        longest[region] = longest[region].max(packed.facts.greatest_length());
                    }
                }
                (spread, longest)
            },
        );
        let spread = extremes.iter().map(|own| own.0).fold(0.0, f32::max);
        let region = |(nth, frame)| Region {
            frame,
            longest: extremes.iter().map(|own| own.1[nth]).fold(0.0, f32::max),
        };
        Ok(Self {
            regions: frames.into_iter().enumerate().map(region).collect(),
            turning,
            cells,
            words,
            padding,
            biases,
            origins,
            spread,
            starts,
            units,
            never,
        })
    }

    /// The number of the region that a cell is packed in.
    pub(super) fn region_of(&self, cell: usize) -> usize {
        region_of(self.cells.as_deref(), self.regions.len(), cell)
    }

    /// Those of the tiles of a cloud that may hold a point from this row on.
    pub(super) fn positions_from(&self, cloud: usize, row: usize, tile: usize) -> Range<usize> {
        let Range { start, end } = self.positions(cloud);
        if self.turning.is_none() { start..end } else { (row - row % tile).min(end)..end }
    }

    /// The positions of a cloud's or a cell's whole tiles.
    pub(super) fn positions(&self, cloud: usize) -> Range<usize> {
        self.starts[cloud]..self.starts[cloud + 1]
    }

    pub(super) fn tiles(&self, positions: Range<usize>) -> &[u32] {
        &self.words[self.padding..][positions.start * self.units..positions.end * self.units]
    }

    /// With these, no point passes that the mask leaves out.
    pub(super) fn biases(&self, mask: Option<&[bool]>) -> Cow<'_, [u32]> {
        let Some(mask) = mask else { return Cow::Borrowed(&self.biases) };
        let masked = |(&bias, origin): (&u32, &Origin)| {
            if mask[origin.row as usize] { bias } else { self.never }
        };
        self.biases.iter().zip(&self.origins).map(masked).collect()
    }
}
