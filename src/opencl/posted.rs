//! Small writes that the host does not wait for.

use std::ptr::null;

use ocl::ffi::{self, CL_FALSE};

use super::buffer::Buffer;
use super::event::Event;
use super::queue::{Queue, WRITE};
use crate::model::Result;

/// A write in flight, which holds its bytes until the device has taken them.
pub(crate) struct Posted {
    bytes: Vec<u8>,
    /// None once the write has ended.
    event: Option<Event>,
}

impl Queue {
    /// Queues a write to the start of a buffer. Waiting for it would cost a trip to the device.
    pub(crate) fn post(&self, to: &Buffer, bytes: Vec<u8>) -> Result<Posted> {
        let (queue, host, length) = (self.raw(), bytes.as_ptr().cast(), bytes.len());
        let enqueue = |to| {
            // SAFETY: both ranges are in bounds, and `Posted` keeps the bytes until the write ends.
            Event::enqueue(self.core().driver(), WRITE, WRITE, |event| unsafe {
                ffi::clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, length, host, 0, null(), event)
            })
        };
        let event = self.checked_range(to, 0, length)?.map(enqueue).transpose()?;
        Ok(Posted { bytes, event })
    }
}

impl Posted {
    /// Waits for the write, and fails if it did.
    pub(crate) fn wait(mut self) -> Result<()> {
        self.event.as_ref().map_or(Ok(()), Event::wait)?;
        self.event = None;
        Ok(())
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        if self.event.as_ref().is_some_and(|event| !event.outwait()) {
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}
