//! The points of one shard, on which its structures are built.

use std::ops::Range;
use std::sync::Arc;

use super::design::{Design, Structure};
use crate::compute::{Buffer, Groups, Program, Resident, Run};
use crate::kernels::{Chunk, DeviceRows, FitFrame, FrameRows, Slots, pack_source};
use crate::model::{
    Arithmetic, Bound, ElementType, Error, Format, Frame, Layout, Packing, Result, Scatter,
};
use crate::plan::ShardClouds;

pub(crate) struct ShardPoints {
    pub design: Arc<Design>,
    /// Their indices.
    pub range: Range<usize>,
    pub clouds: ShardClouds,
    pub buffer: Resident,
    pub frame: Resident,
}

impl ShardPoints {
    pub fn count(&self) -> usize {
        self.range.len()
    }

    /// The type that `buffer` holds.
    pub fn element(&self) -> ElementType {
        self.design.finisher.held_element(self.design.element)
    }

    pub fn device_rows(&self) -> DeviceRows<'_> {
        DeviceRows { buffer: &self.buffer, element: self.element(), count: self.count() }
    }

    /// The kernels that frame rows of this type, in the program that the design is the likeliest to have built.
    pub(super) fn framing(&self, run: &Run<'_>, element: ElementType) -> Result<Arc<Program>> {
        let space = self.design.space;
        let packing = match self.design.structure {
            Structure::Packed(packing) => packing,
            Structure::None | Structure::Tree => Packing::new(
                Layout::new(Format::F32, 1, space.dimensions()),
                Bound { arithmetic: Arithmetic::Differences, space },
            ),
        };
        run.program(&pack_source(run.limits(), packing, element))
    }

    /// Writes some rows in the shard's frame, in tiles of this size.
    pub(super) fn frame_rows(
        &self,
        run: &mut Run<'_>,
        (rows, slots): (DeviceRows<'_>, Slots<'_>),
        tile_rows: usize,
        tiles: &Buffer,
    ) -> Result<()> {
        let Slots { list: chunk_rows, start: chunk_start, first, count } = slots;
        let (program, dimensions) =
            (self.framing(run, rows.element)?, self.design.space.dimensions());
        let (rows, frame) = (rows.buffer, &*self.frame);
        let kernel = FrameRows {
            rows,
            frame,
            tiles,
            chunk_rows,
            chunk_start,
            first,
            count,
            dimensions,
            tile_rows,
        };
        run.launch_items("frame", &program, count.next_multiple_of(tile_rows), &kernel)
    }

    /// The frame as the device has it.
    pub(super) fn read_frame(&self, run: &Run<'_>) -> Result<Frame> {
        let values: Vec<f64> = run.read(&self.frame, self.design.space.dimensions() + 1)?;
        Ok(Frame { scale: values[0], centre: values[1..].to_vec() })
    }

    /// These rows in f32, one after another. The frame must have been fitted.
    pub(super) fn sample(&self, run: &mut Run<'_>, rows: &[u32]) -> Result<Vec<f32>> {
        let values = rows.len() * self.design.space.dimensions();
        if 4 * (values + rows.len()) > run.budget.work_bytes {
            return Err(Error::out_of_memory("the scratch has no room for a look"));
        }
        let lease = run.lease([4 * values, 4 * rows.len()])?;
        let [framed, list] = &lease.buffers;
        let slots = Chunk::in_any_order(run, rows, list)?.slots();
        self.frame_rows(run, (self.device_rows(), slots), 1, framed)?;
        let sample = run.read(framed, values)?;
        run.wait_and_recycle(lease).map(|()| sample)
    }

    /// `program` is any that was built for framing these points.
    pub(super) fn fit_frame(&self, run: &mut Run<'_>, program: &Program) -> Result<()> {
        if let Some(frame) = &self.design.frame {
            return run.write(&self.frame, &frame.to_values());
        }
        let kernel = FitFrame {
            rows: &self.buffer,
            frame: &self.frame,
            count: self.count(),
            stride: Scatter::new(self.count()).stride,
            dimensions: self.design.space.dimensions(),
        };
        run.launch_groups("frame", program, Groups { count: 1, entries: 1 }, &kernel)
    }
}
