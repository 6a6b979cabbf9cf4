//! A shard's points as one screen reads them. `cl/pack.cl` describes the buffers.

use std::sync::Arc;

use super::points::ShardPoints;
use crate::compute::{Program, Resident, Run};
use crate::kernels::{PackPoints, Teams, encode_clouds, pack_source};
use crate::model::{Capacity, ElementType, Packing, Result};
use crate::plan::ShardClouds;

pub(crate) struct Packed {
    pub packing: Packing,
    pub values: Resident,
    pub facts: Resident,
    pub biases: Resident,
    pub spread: Resident,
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
        })
    }

    /// The kernels that pack rows of this type.
    pub fn program(&self, run: &Run<'_>, element: ElementType) -> Result<Arc<Program>> {
        run.program(&pack_source(run.limits(), self.packing, element))
    }

    /// The number of packed rows, with those that fill each cloud's last tile.
    pub fn padded_count(&self, clouds: &ShardClouds) -> usize {
        let padded = |cloud| clouds.size(cloud).next_multiple_of(self.packing.layout.tile);
        (0..clouds.count()).map(padded).sum()
    }

    /// Packs the points, for any queue to use.
    pub(super) fn fill(&self, run: &mut Run<'_>, points: &ShardPoints) -> Result<()> {
        run.write(&self.spread, &[0_u32])?;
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
        run.write(&copy.spread, &[0_u32])?;
        copy.repack(run, points, order).map(|()| copy)
    }

    /// Puts these rows at the first positions of such a copy.
    pub fn repack(&self, run: &mut Run<'_>, points: &ShardPoints, order: &[u32]) -> Result<()> {
        self.pack(run, points, Some(order))
    }

    fn pack(&self, run: &mut Run<'_>, points: &ShardPoints, order: Option<&[u32]>) -> Result<()> {
        let (layout, program) = (self.packing.layout, self.program(run, points.element())?);
        let mut words = encode_clouds(&points.clouds, layout.tile);
        let order_at = order.map_or(0, |_| words.len());
        words.extend(order.unwrap_or_default());
        let lease = run.lease([size_of_val(&words[..])])?;
        let [search] = &lease.buffers;
        run.write(search, &words)?;
        let padded_count = order.map_or_else(|| self.padded_count(&points.clouds), <[u32]>::len);
        let teams = Teams::new::<PackPoints>(run, &program, padded_count, layout.units())?;
        let kernel = PackPoints {
            rows: &points.buffer,
            frame: &points.frame,
            search,
            packed: &self.values,
            facts: &self.facts,
            padded_count,
            dimensions: self.packing.bound.space.dimensions(),
            units: layout.units(),
            tile_rows: layout.tile,
            team: teams.size,
            biases: &self.biases,
            spread: &self.spread,
            order_at,
            bound: self.packing.constants(),
        };
        run.launch("pack", &program, teams.grid, &kernel)?;
        run.wait_and_recycle(lease)
    }
}
