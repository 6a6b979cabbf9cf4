//! Pinned host memory, and copies between it and a buffer.

use std::ops::{Deref, DerefMut};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Arc;

use ocl::ffi::{self, CL_FALSE};

use super::buffer::{Buffer, allocate};
use super::driver::{Handle, Raw, clean_up};
use super::event::Event;
use super::queue::{Queue, READ, WRITE, check_fits};
use crate::model::{Error, ErrorKind, Result};

const PINNED_ALIGNMENT: usize = 16;

/// Page-locked host memory, aligned to at least 16 bytes.
pub(crate) struct Pinned {
    start: *mut u8,
    bytes: usize,
    handle: Handle,
    queue: Arc<Queue>,
}

// SAFETY: it is the only owner of the mapping, which belongs to no thread.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference allows only reading.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub(super) fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let core = queue.core();
        let handle = allocate(core, ffi::CL_MEM_READ_WRITE | ffi::CL_MEM_ALLOC_HOST_PTR, bytes)?;
        // SAFETY: the queue and buffer are live and of one context, and the range is the buffer's.
        let start = core.driver().pointer("clEnqueueMapBuffer", |status| unsafe {
            ffi::clEnqueueMapBuffer(
                queue.raw(),
                handle.raw(),
                ffi::CL_TRUE,
                ffi::CL_MAP_READ | ffi::CL_MAP_WRITE,
                0,
                bytes.max(1),
                0,
                null(),
                null_mut(),
                status,
            )
        })?;
        let pinned = Self { start: start.cast(), bytes, handle, queue: Arc::clone(queue) };
        if !start.addr().is_multiple_of(PINNED_ALIGNMENT) {
            let message = "clEnqueueMapBuffer returned misaligned memory";
            return Err(Error::new(ErrorKind::Driver, message));
        }
        // SAFETY: the mapping is writable and this long. A slice must not cover unwritten memory.
        unsafe { pinned.start.write_bytes(0, bytes) };
        Ok(pinned)
    }

    /// The address for a transfer, which outlives any borrow.
    pub(super) fn start(&self) -> Raw {
        self.start.cast()
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping is initialised and lasts as long as `self`. The device touches it
        // only while a `Transfer` owns `self`.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (queue, buffer) = (self.queue.raw(), self.handle.raw());
        // SAFETY: `start` is this buffer's one mapping, and nothing borrows it any more.
        clean_up("clEnqueueUnmapMemObject", || unsafe {
            ffi::clEnqueueUnmapMemObject(queue, buffer, self.start(), 0, null(), null_mut())
        });
        // The memory is freed only once the unmapping has run.
        self.queue.drain();
    }
}

/// A copy in flight, which holds its host memory until the device is done with it.
pub(crate) struct Transfer {
    /// Taken only as the transfer is consumed.
    memory: Option<Pinned>,
    /// None for an empty copy, and once the copy has ended.
    event: Option<Event>,
}

impl Transfer {
    pub(super) fn new(memory: Pinned, event: Option<Event>) -> Self {
        Self { memory: Some(memory), event }
    }

    /// Waits for the copy and hands the memory back.
    pub(crate) fn wait(mut self) -> Result<Pinned> {
        if let Some(event) = &self.event {
            event.wait()?;
        }
        self.event = None;
        Ok(self.memory.take().expect("a transfer holds its memory until it is consumed"))
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        if self.event.as_ref().is_some_and(|event| !event.outwait()) {
            std::mem::forget(self.memory.take());
        }
    }
}

impl Queue {
    /// Starts copying the first `bytes` of `from` to the buffer.
    pub(crate) fn start_write(
        &self,
        to: &Buffer,
        offset: usize,
        from: Pinned,
        bytes: usize,
    ) -> Result<Transfer> {
        let to = self.checked_range(to, offset, bytes)?;
        let queue = self.raw();
        // SAFETY: both ranges are in bounds, and the transfer keeps the memory until the copy ends.
        self.start(WRITE, to, from, bytes, |to, host, event| unsafe {
            ffi::clEnqueueWriteBuffer(queue, to, CL_FALSE, offset, bytes, host, 0, null(), event)
        })
    }

    /// Starts filling the first `bytes` of `to` from the buffer.
    pub(crate) fn start_read(
        &self,
        from: &Buffer,
        offset: usize,
        to: Pinned,
        bytes: usize,
    ) -> Result<Transfer> {
        let from = self.checked_range(from, offset, bytes)?;
        let queue = self.raw();
        // SAFETY: both ranges are in bounds, and the transfer keeps the memory until the copy ends.
        self.start(READ, from, to, bytes, |from, host, event| unsafe {
            ffi::clEnqueueReadBuffer(queue, from, CL_FALSE, offset, bytes, host, 0, null(), event)
        })
    }

    fn start(
        &self,
        name: &'static str,
        buffer: Option<Raw>,
        memory: Pinned,
        bytes: usize,
        enqueue: impl FnOnce(Raw, Raw, &mut Raw) -> i32,
    ) -> Result<Transfer> {
        check_fits("pinned memory", memory.len(), 0, bytes)?;
        let Some(buffer) = buffer else { return Ok(Transfer::new(memory, None)) };
        let host = memory.start();
        let event = Event::enqueue(self.core().driver(), name, name, |e| enqueue(buffer, host, e))?;
        // Made before the flush, so that a failed flush still waits before freeing the memory.
        let transfer = Transfer::new(memory, Some(event));
        self.flush()?;
        Ok(transfer)
    }
}
