//! A shard's points as one screen reads them. `cl/pack.cl` describes the buffers.

use std::sync::Arc;

use super::shard::Shard;
use super::{DeviceRows, size};
use crate::Result;
use crate::accelerator::{Resident, Run};
use crate::points::ElementType;
use crate::runtime::{Arg, Buffer, Grid, Program, Source};
use crate::strategy::{Bound, Layout, Screen};

pub(super) struct Packed {
    pub screen: &'static dyn Screen,
    pub bound: Bound,
    pub layout: Layout,
    pub values: Resident,
    pub facts: Resident,
    pub biases: Resident,
    pub spread: Resident,
}

/// The arguments that packing points and packing queries share.
pub(super) struct Packing<'a> {
    pub kernel: &'static str,
    pub rows: DeviceRows<'a>,
    pub terms: &'a Buffer,
    pub values: &'a Buffer,
    pub facts: &'a Buffer,
    pub padded_count: usize,
    pub tile: usize,
}

impl Packed {
    pub fn allocate(
        run: &mut Run<'_, '_>,
        (screen, bound): (&'static dyn Screen, Bound),
        (rows, clouds): (usize, usize),
    ) -> Result<Self> {
        let layout = screen.layout(run.limits(), bound.space.dimensions());
        let [values, facts, biases, spread] = layout.buffer_sizes(rows, clouds);
        Ok(Self {
            screen,
            bound,
            layout,
            values: run.resident(values)?,
            facts: run.resident(facts)?,
            biases: run.resident(biases)?,
            spread: run.resident(spread)?,
        })
    }

    pub fn constants(&self) -> Arg<'static> {
        Arg::F32x8(self.bound.constants(self.layout))
    }

    pub fn program(&self, run: &Run<'_, '_>, element: ElementType) -> Result<Arc<Program>> {
        run.program(&Source::pack(run.limits(), self.bound, element, self.layout.format))
    }

    pub fn padded_count(&self, shard: &Shard) -> usize {
        let padded = |cloud| shard.clouds.size(cloud).next_multiple_of(self.layout.tile);
        (0..shard.clouds.count()).map(padded).sum()
    }

    /// Packs the shard's points, for any queue to use.
    pub fn fill(&self, run: &mut Run<'_, '_>, shard: &Shard) -> Result<()> {
        let terms = shard.clouds.terms(self.layout.tile);
        let lease = run.lease([size_of_val(&terms[..])])?;
        run.write(&lease.buffers[0], &terms)?;
        run.write(&self.spread, &[0_u32])?;
        let packing = Packing {
            kernel: "pack_points",
            rows: shard.device_rows(),
            terms: &lease.buffers[0],
            values: &self.values,
            facts: &self.facts,
            padded_count: self.padded_count(shard),
            tile: self.layout.tile,
        };
        let own_args = [(&*self.biases).into(), (&*self.spread).into(), self.constants()];
        self.pack(run, shard, packing, &own_args)?;
        run.finish_with(lease)
    }

    pub fn pack(
        &self,
        run: &mut Run<'_, '_>,
        shard: &Shard,
        packing: Packing<'_>,
        own_args: &[Arg<'_>],
    ) -> Result<()> {
        let Packing { kernel, rows, terms, values, facts, padded_count, tile } = packing;
        let program = self.program(run, rows.element)?;
        let (kernel, units) = ((&*program, kernel), self.layout.units());
        let group_size = run.group_size(kernel, 0, 0)?;
        // A few rows need many work-items each to be done soon. Many rows are read better by few.
        let most_in_team = if padded_count < 1024 { 64 } else { 8 };
        let team = units.next_power_of_two().min(most_in_team).min(group_size);

        let buffers = [rows.buffer, &shard.frame, terms, values, facts].map(Arg::from);
        let sizes = [padded_count, self.bound.space.dimensions(), units, tile, team].map(size);
        let grid = Grid { groups: [padded_count.div_ceil(group_size / team), 1], group_size };
        run.launch("pack", kernel, grid, &[&buffers[..], &sizes, own_args].concat())
    }
}
