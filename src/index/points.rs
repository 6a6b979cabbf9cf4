//! The points of one shard, on which its structures are built.

use std::ops::Range;
use std::sync::Arc;

use super::design::{Design, Structure};
use crate::compute::{Buffer, Groups, Program, Resident, Run};
use crate::host::Look;
use crate::kernels::{Chunk, DeviceRows, FitFrame, FrameRows, pack_source};
use crate::model::{
    Arithmetic, Bound, ElementType, Error, Format, Layout, Packing, Result, Scatter,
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
            Structure::None | Structure::Tree => Packing {
                layout: Layout::new(Format::F32, 1, space.dimensions()),
                bound: Bound { arithmetic: Arithmetic::Differences, space },
            },
        };
        run.program(&pack_source(run.limits(), packing, element))
    }

    /// Writes a chunk of some rows in the shard's frame and in tiles of this size, with their keys and their squares.
    pub fn frame_rows(
        &self,
        run: &mut Run<'_>,
        (rows, chunk): (DeviceRows<'_>, Chunk<'_>),
        tile_rows: usize,
        [tiles, keys, squares]: [&Buffer; 3],
    ) -> Result<()> {
        let (program, count) = (self.framing(run, rows.element)?, chunk.rows.len());
        let kernel = FrameRows {
            rows: rows.buffer,
            frame: &self.frame,
            tiles,
            keys,
            squares,
            chunk_rows: chunk.list,
            chunk_start: chunk.start,
            count,
            dimensions: self.design.space.dimensions(),
            tile_rows,
        };
        run.launch_items("frame", &program, count.next_multiple_of(tile_rows), &kernel)
    }

    /// Looks at a sample, for about so many cells. The frame must have been fitted.
    pub(super) fn look(&self, run: &mut Run<'_>, cells: usize) -> Result<Look> {
        let rows = Look::sampled_rows(self.count(), cells);
        let (values, words) = (rows.len() * self.design.space.dimensions(), 4 * rows.len());
        if 4 * values + 3 * words > run.budget.work_bytes {
            return Err(Error::out_of_memory("the scratch has no room for a look"));
        }
        let lease = run.lease([4 * values, words, words, words])?;
        let [framed, keys, squares, list] = &lease.buffers;
        let chunk = Chunk::in_any_order(run, &rows, list)?;
        self.frame_rows(run, (self.device_rows(), chunk), 1, [framed, keys, squares])?;
        let sample = run.read(framed, values)?;
        run.wait_and_recycle(lease).map(|()| Look::new(&sample, self.count(), cells))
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
