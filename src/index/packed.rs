//! A shard's points as one screen reads them. `cl/pack.cl` describes the buffers.

use std::sync::Arc;

use super::by_cell::ByCell;
use super::cells::{Cells, Regions};
use super::points::ShardPoints;
use crate::compute::{Buffer, Program, Resident, Run};
use crate::host::Axes;
use crate::kernels::{PackPoints, Teams, encode_clouds, pack_source};
use crate::model::{Capacity, ElementType, Packing, Result};
use crate::plan::ShardClouds;

pub(crate) struct Packed {
    pub packing: Packing,
    pub values: Resident,
    pub facts: Resident,
    pub biases: Resident,
    /// That of the residuals, and then the length of the longest point.
    pub spread: Resident,
    pub by_cell: Option<ByCell>,
    /// For a prefix, the points' frame with the weights of the axes.
    frame_with_axes: Option<Resident>,
}

/// What a copy is made with.
#[derive(Clone, Copy)]
pub(crate) enum Basis<'a> {
    Plain,
    Cells(&'a Arc<Cells>),
    Prefix(&'a Axes),
}

/// As in `pack.cl`.
#[derive(Clone, Copy)]
enum Ordering {
    Scattered,
    ByPosition,
    ByCloud,
    ByRow,
}

impl Packed {
    pub(super) fn allocate(
        run: &mut Run<'_>,
        packing: Packing,
        capacity: Capacity,
    ) -> Result<Self> {
        let [values, facts, biases, spread] = packing.layout.buffer_sizes(capacity);
        Ok(Self {
            packing,
            values: run.resident(values)?,
            facts: run.resident(facts)?,
            biases: run.resident(biases)?,
            spread: run.resident(spread)?,
            by_cell: None,
            frame_with_axes: None,
        })
    }

    pub fn by_cell(
        run: &mut Run<'_>,
        points: &ShardPoints,
        packing: Packing,
        cells: &Arc<Cells>,
    ) -> Result<Self> {
        let by_cell = ByCell::new(cells.clone(), packing);
        let capacity = Capacity { rows: by_cell.tiles() * packing.layout.tile, clouds: 1 };
        let packed = Self { by_cell: Some(by_cell), ..Self::allocate(run, packing, capacity)? };
        packed.fill(run, points).map(|()| packed)
    }

    pub(super) fn of_prefix(
        run: &mut Run<'_>,
        points: &ShardPoints,
        packing: Packing,
        axes: &Axes,
    ) -> Result<Self> {
        let mut words: Vec<f32> =
            bytemuck::pod_collect_to_vec(&points.read_frame(run)?.to_values());
        words.extend(axes.weights(packing.bound.space.columns, packing.layout.columns));
        let (frame_with_axes, capacity) =
            (Some(run.holding(&words)?), Capacity { rows: points.count(), clouds: 1 });
        let packed = Self { frame_with_axes, ..Self::allocate(run, packing, capacity)? };
        packed.fill(run, points).map(|()| packed)
    }

    pub(super) fn is(&self, packing: Packing, by_cell: bool) -> bool {
        self.packing == packing && self.by_cell.is_some() == by_cell
    }

    /// A prefix takes no sample, so its points keep their order, and a search for pairs can pass over the earlier ones.
    pub fn is_by_row(&self) -> bool {
        self.packing.prefix_of.is_some()
    }

    /// That of the points, or one for each region.
    pub fn frames<'a>(&'a self, points: &'a ShardPoints) -> &'a Buffer {
        let own = self.frame_with_axes.as_ref().or(self.regions().map(|regions| &regions.frames));
        own.unwrap_or(&points.frame)
    }

    pub fn regions(&self) -> Option<&Regions> {
        self.by_cell.as_ref()?.regions()
    }

    /// The runs of points that each start a tile.
    fn clouds<'a>(&'a self, points: &'a ShardPoints) -> &'a ShardClouds {
        self.by_cell.as_ref().map_or(&points.clouds, |own| &own.cells.clouds)
    }

    /// The kernels that pack rows of this type.
    pub fn program(&self, run: &Run<'_>, element: ElementType) -> Result<Arc<Program>> {
        run.program(&pack_source(run.limits(), self.packing, element))
    }

    /// The number of packed rows, with those that fill each cloud's last tile.
    pub fn padded_count(&self, points: &ShardPoints) -> usize {
        let clouds = self.clouds(points);
        let padded = |cloud| clouds.size(cloud).next_multiple_of(self.packing.layout.tile);
        (0..clouds.count()).map(padded).sum()
    }

    /// Packs the points, for any queue to use.
    pub(super) fn fill(&self, run: &mut Run<'_>, points: &ShardPoints) -> Result<()> {
        run.write(&self.spread, &[0_u32; 2])?;
        self.pack(run, points, None)
    }

    /// Another copy of one cloud, with this row, or `NO_ROW`, at each position. They fill whole tiles.
    pub fn reordered(
        &self,
        run: &mut Run<'_>,
        points: &ShardPoints,
        order: &[u32],
    ) -> Result<Self> {
        let copy = Self::allocate(run, self.packing, Capacity { rows: order.len(), clouds: 1 })?;
        run.write(&copy.spread, &[0_u32; 2])?;
        copy.repack(run, points, order).map(|()| copy)
    }

    /// Puts these rows at the first positions of such a copy.
    pub fn repack(&self, run: &mut Run<'_>, points: &ShardPoints, order: &[u32]) -> Result<()> {
        self.pack(run, points, Some(order))
    }

    fn pack(&self, run: &mut Run<'_>, points: &ShardPoints, order: Option<&[u32]>) -> Result<()> {
        let (layout, program) = (self.packing.layout, self.program(run, points.element())?);
        let mut words = encode_clouds(self.clouds(points), layout.tile);
        let frames_at = self.regions().map_or(0, |_| words.len());
        for (number, cells) in (0..).zip(self.regions().map_or(&[][..], |own| &own.cells)) {
            words.extend(cells.clone().map(|_| number));
        }
        let lease = run.lease([size_of_val(&words[..]), order.map_or(0, size_of_val)])?;
        let [search, listed] = &lease.buffers;
        run.write(search, &words)?;
        let (rows, ordering) = match (order, &self.by_cell) {
            (Some(order), _) => {
                run.write(listed, order).map(|()| (listed, Ordering::ByPosition))?
            }
            (None, Some(own)) => (&*own.cells.points.order, Ordering::ByCloud),
            (None, None) if self.is_by_row() => (search, Ordering::ByRow),
            (None, None) => (search, Ordering::Scattered),
        };
        let padded_count = order.map_or_else(|| self.padded_count(points), <[u32]>::len);
        let teams = Teams::new::<PackPoints>(run, &program, padded_count, layout.units())?;
        let kernel = PackPoints {
            rows: &points.buffer,
            frame: self.frames(points),
            search,
            packed: &self.values,
            facts: &self.facts,
            padded_count,
            dimensions: self.packing.space_of_rows().dimensions(),
            units: layout.units(),
            tile_rows: layout.tile,
            team: teams.size,
            biases: &self.biases,
            spread: &self.spread,
            order: rows,
            ordering: ordering as u32,
            frames_at,
            bound: self.packing.constants(),
        };
        run.launch("pack", &program, teams.grid, &kernel)?;
        run.wait_and_recycle(lease)
    }
}
