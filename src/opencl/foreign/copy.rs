//! Copies between buffers, by which the host also reaches a buffer that is closed to it.

use std::ptr::{null, null_mut};

use ocl::ffi;

use crate::model::Result;
use crate::opencl::buffer::{Buffer, Counting};
use crate::opencl::queue::Queue;

/// The buffer in between counts against no limit, so it is small.
const PIECE_BYTES: usize = 256 << 10;

impl Queue {
    /// Queues a copy.
    pub(crate) fn copy(
        &self,
        from: &Buffer,
        from_offset: usize,
        to: &Buffer,
        to_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let from = self.checked_range(from, from_offset, bytes)?;
        let to = self.checked_range(to, to_offset, bytes)?;
        let Some((from, to)) = from.zip(to) else { return Ok(()) };
        // SAFETY: the queue and buffers are live and of one context, and both ranges are in bounds.
        self.core().driver().call("clEnqueueCopyBuffer", || unsafe {
            let (queue, event) = (self.raw(), null_mut());
            ffi::clEnqueueCopyBuffer(
                queue,
                from,
                to,
                from_offset,
                to_offset,
                bytes,
                0,
                null(),
                event,
            )
        })
    }

    pub(in crate::opencl) fn write_by_copy(
        &self,
        to: &Buffer,
        offset: usize,
        data: &[u8],
    ) -> Result<()> {
        let between = Buffer::new(self.core(), data.len().min(PIECE_BYTES), Counting::Counted)?;
        (offset..).step_by(PIECE_BYTES).zip(data.chunks(PIECE_BYTES)).try_for_each(|(at, piece)| {
            self.write(&between, 0, piece)?;
            self.copy(&between, 0, to, at, piece.len())
        })
    }

    pub(in crate::opencl) fn read_by_copy(
        &self,
        from: &Buffer,
        offset: usize,
        data: &mut [u8],
    ) -> Result<()> {
        let between = Buffer::new(self.core(), data.len().min(PIECE_BYTES), Counting::Counted)?;
        (offset..).step_by(PIECE_BYTES).zip(data.chunks_mut(PIECE_BYTES)).try_for_each(
            |(at, piece)| {
                self.copy(from, at, &between, 0, piece.len())?;
                self.read(&between, 0, piece)
            },
        )
    }
}
