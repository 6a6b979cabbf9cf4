//! A run of consecutive points on the device, with the packed copies that strategies screen.

use std::sync::{Arc, Mutex};

use super::copies::Copies;
use super::{DeviceRows, Slots, size};
use crate::accelerator::{Accelerator, Reservation, Run};
use crate::frame::Frame;
use crate::parallel::lock;
use crate::plan::{Placement, Scatter};
use crate::points::ElementType;
use crate::runtime::{Arg, Buffer, Grid, Source};
use crate::strategy::{Layout, Screen};
use crate::{Points, Result};

/// A frame, and its copy on the device.
pub(super) struct DeviceFrame {
    pub frame: Frame,
    buffer: Buffer,
}

impl DeviceFrame {
    pub fn new(run: &Run<'_, '_>, frame: Frame) -> Result<Arc<Self>> {
        let values = frame.to_values();
        let buffer = run.buffer(size_of_val(&values[..]))?;
        run.write(&buffer, &values)?;
        Ok(Arc::new(Self { frame, buffer }))
    }

    /// Uploads rows as the kernels want them: as they are, or framed for a device without fp64.
    pub fn upload(&self, accelerator: &Accelerator, rows: Points<'_>, to: &Buffer) -> Result<()> {
        if accelerator.limits().fp64 {
            accelerator.upload(rows, to)
        } else {
            accelerator.upload((&self.frame.apply(rows)?).into(), to)
        }
    }
}

/// The type in which the device holds these rows.
pub(super) fn device_element(accelerator: &Accelerator, rows: Points<'_>) -> ElementType {
    if accelerator.limits().fp64 { rows.element_type() } else { ElementType::F32 }
}

/// A shard's points as one screen reads them. `cl/pack.cl` describes the buffers.
pub(super) struct Packed {
    pub screen: &'static dyn Screen,
    pub layout: Layout,
    pub values: Buffer,
    pub facts: Buffer,
    pub biases: Buffer,
    pub spread: Buffer,
    _reservation: Option<Reservation>,
}

impl Packed {
    fn allocate(
        run: &Run<'_, '_>,
        screen: &'static dyn Screen,
        (rows, dimensions): (usize, usize),
        reservation: Option<Reservation>,
    ) -> Result<Self> {
        let layout = screen.layout(run.limits(), dimensions);
        let [values, facts, biases] = layout.buffer_sizes(rows);
        Ok(Self {
            screen,
            layout,
            values: run.buffer(values)?,
            facts: run.buffer(facts)?,
            biases: run.buffer(biases)?,
            spread: run.buffer(4)?,
            _reservation: reservation,
        })
    }

    pub fn bound(&self) -> Arg<'static> {
        Arg::F32x8(self.screen.arithmetic().constants(self.layout.columns))
    }
}

/// What to pack: a shard's points, or a batch of queries into scratch.
pub(super) enum Packing<'a> {
    Points,
    Queries {
        queries: DeviceRows<'a>,
        slots: Slots<'a>,
        tile: usize,
        values: &'a Buffer,
        facts: &'a Buffer,
    },
}

pub(super) struct Shard {
    /// The index of its first point.
    pub offset: usize,
    pub rows: usize,
    pub dimensions: usize,
    pub scatter: Scatter,
    pub frame: Arc<DeviceFrame>,
    pub points: Buffer,
    pub element: ElementType,
    /// The copy for the index's own strategy, unless that is the exact one.
    pub packed: Option<Packed>,
    /// Copies for slower strategies, made when a search first steps down to them.
    fallbacks: Mutex<Vec<Arc<Packed>>>,
    /// Which points repeat earlier ones, found when a search first needs to know.
    pub copies: Mutex<Option<Arc<Copies>>>,
}

impl Shard {
    /// Makes room for `rows` points like these. The caller has reserved it.
    pub fn allocate(
        run: &Run<'_, '_>,
        like: Points<'_>,
        rows: usize,
        frame: Arc<DeviceFrame>,
        screen: Option<&'static dyn Screen>,
    ) -> Result<Self> {
        let (dimensions, element) = (like.columns(), device_element(run.accelerator, like));
        let packed = screen.map(|screen| Packed::allocate(run, screen, (rows, dimensions), None));
        Ok(Self {
            offset: 0,
            rows,
            dimensions,
            scatter: Scatter::new(rows),
            frame,
            points: run.buffer(rows * dimensions * element.bytes)?,
            element,
            packed: packed.transpose()?,
            fallbacks: Mutex::default(),
            copies: Mutex::default(),
        })
    }

    /// Replaces the points with those that start at index `offset`. [`pack`](Self::pack) follows.
    pub fn upload(
        &mut self,
        accelerator: &Accelerator,
        points: Points<'_>,
        offset: usize,
    ) -> Result<()> {
        (self.offset, self.rows) = (offset, points.rows());
        self.scatter = Scatter::new(self.rows);
        self.fallbacks = Mutex::default();
        self.copies = Mutex::default();
        self.frame.upload(accelerator, points, &self.points)
    }

    pub fn pack(&self, run: &mut Run<'_, '_>) -> Result<()> {
        self.packed.as_ref().map_or(Ok(()), |packed| self.pack_rows(run, packed, Packing::Points))
    }

    /// The copy for a slower screen. It is an `OutOfMemory` error if the limit has no room for it.
    pub fn fallback(
        &self,
        run: &mut Run<'_, '_>,
        screen: &'static dyn Screen,
    ) -> Result<Arc<Packed>> {
        let mut fallbacks = lock(&self.fallbacks);
        if let Some(known) =
            fallbacks.iter().find(|known| known.screen.strategy() == screen.strategy())
        {
            return Ok(known.clone());
        }
        let layout = screen.layout(run.limits(), self.dimensions);
        let reservation =
            run.accelerator.reserve(Placement::shard_bytes(self.rows, 0, Some(layout)))?;
        let packed =
            Packed::allocate(run, screen, (self.rows, self.dimensions), Some(reservation))?;
        self.pack_rows(run, &packed, Packing::Points)?;
        // Other threads use it from their own queues.
        run.finish()?;
        let packed = Arc::new(packed);
        fallbacks.push(packed.clone());
        Ok(packed)
    }

    /// Launches `pack`, for the screen of `packed`.
    pub fn pack_rows(
        &self,
        run: &mut Run<'_, '_>,
        packed: &Packed,
        what: Packing<'_>,
    ) -> Result<()> {
        let (rows, batch, stride, tile, values, facts) = match what {
            Packing::Points => {
                run.write(&packed.spread, &[0_u32])?;
                let rows =
                    DeviceRows { buffer: &self.points, element: self.element, count: self.rows };
                let no_batch = [(&self.frame.buffer).into(), size(0), size(0)];
                (
                    rows,
                    no_batch,
                    self.scatter.stride,
                    packed.layout.tile,
                    &packed.values,
                    &packed.facts,
                )
            }
            Packing::Queries { queries, slots, tile, values, facts } => (
                DeviceRows { count: slots.rows.len(), ..queries },
                slots.args(),
                0,
                tile,
                values,
                facts,
            ),
        };
        let program =
            run.program(&Source::pack(run.limits(), rows.element, packed.layout.format))?;
        let kernel = (&*program, "pack");
        let (padded, units) = (rows.count.next_multiple_of(tile), packed.layout.units());
        let group_size = run.group_size(kernel, 0, 0)?;
        // A few rows need many work-items each to be done soon. Many rows are read better by few.
        let most_in_team = if rows.count < 1024 { 64 } else { 8 };
        let team = units.next_power_of_two().min(most_in_team).min(group_size);

        let buffers =
            [rows.buffer, &self.frame.buffer, values, facts, &packed.biases, &packed.spread];
        let sizes = [rows.count, padded, stride, self.dimensions, units, tile, team];
        let args =
            [&buffers.map(Arg::from)[..], &batch, &sizes.map(size), &[packed.bound()]].concat();
        let grid = Grid { groups: [padded.div_ceil(group_size / team), 1], group_size };
        run.launch("pack", kernel, grid, &args)
    }
}
