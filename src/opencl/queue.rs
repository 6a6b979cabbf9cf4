//! In-order command queues, and blocking copies between host and device.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use ocl::ffi::{self, CL_TRUE};

use super::buffer::Buffer;
use super::core::Core;
use super::driver::{Handle, Raw, clean_up};
use super::widening::Enrolment;
use crate::model::{Error, Result};

pub(super) const WRITE: &str = "clEnqueueWriteBuffer";
pub(super) const READ: &str = "clEnqueueReadBuffer";

/// Runs commands in order. Dropping it waits for them.
///
/// Another queue is sure to see a command's effects only after its event, or
/// [`wait`](Self::wait), has been waited for.
pub(crate) struct Queue {
    /// Declared first, so that it is dropped before the queue is released.
    _enrolment: Option<Enrolment>,
    handle: Handle,
    core: Arc<Core>,
    is_timed: bool,
}

impl Queue {
    pub(super) fn new(core: &Arc<Core>, is_timed: bool) -> Result<Self> {
        // SAFETY: the context is live and was made for this device.
        let create = |status: &mut i32| unsafe {
            let properties = if is_timed { ffi::CL_QUEUE_PROFILING_ENABLE } else { 0 };
            ffi::clCreateCommandQueue(core.raw(), core.device(), properties, status)
        };
        let handle =
            core.driver().create("clCreateCommandQueue", ffi::clReleaseCommandQueue, create)?;
        let enrolment =
            core.limits.quirks.aborts_on_widening_grids.then(|| Enrolment::new(handle.raw()));
        Ok(Self { _enrolment: enrolment, handle, core: Arc::clone(core), is_timed })
    }

    /// Whether its events carry times.
    pub(crate) fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// Copies `data` to the buffer, and returns once `data` is no longer needed.
    pub(crate) fn write(&self, to: &Buffer, offset: usize, data: &[u8]) -> Result<()> {
        #[cfg(feature = "interop")]
        if to.is_closed_to_host() {
            return self.write_by_copy(to, offset, data);
        }
        let (host, bytes) = (data.as_ptr().cast(), data.len());
        let Some(to) = self.checked_range(to, offset, bytes)? else { return Ok(()) };
        let queue = self.raw();
        // SAFETY: both ranges are in bounds, and the call blocks while it uses `data`.
        self.core.driver().call(WRITE, || unsafe {
            ffi::clEnqueueWriteBuffer(
                queue,
                to,
                CL_TRUE,
                offset,
                bytes,
                host,
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Fills `data` from the buffer, after every earlier command.
    pub(crate) fn read(&self, from: &Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        #[cfg(feature = "interop")]
        if from.is_closed_to_host() {
            return self.read_by_copy(from, offset, data);
        }
        let (host, bytes) = (data.as_mut_ptr().cast(), data.len());
        let Some(from) = self.checked_range(from, offset, bytes)? else { return Ok(()) };
        let queue = self.raw();
        // SAFETY: both ranges are in bounds, and the call blocks while it uses `data`.
        self.core.driver().call(READ, || unsafe {
            ffi::clEnqueueReadBuffer(
                queue,
                from,
                CL_TRUE,
                offset,
                bytes,
                host,
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Hands the queued commands to the device.
    pub(crate) fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        self.core.driver().call("clFlush", || unsafe { ffi::clFlush(self.raw()) })
    }

    /// Waits for every queued command.
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the queue is live.
        self.core.driver().call("clFinish", || unsafe { ffi::clFinish(self.raw()) })
    }

    /// [`wait`](Self::wait) for destructors.
    pub(super) fn drain(&self) {
        // SAFETY: the queue is live.
        clean_up("clFinish", || unsafe { ffi::clFinish(self.raw()) });
    }

    pub(super) fn raw(&self) -> Raw {
        self.handle.raw()
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    /// The buffer's OpenCL object, or none for an empty range, which OpenCL would refuse.
    pub(super) fn checked_range(
        &self,
        buffer: &Buffer,
        offset: usize,
        bytes: usize,
    ) -> Result<Option<Raw>> {
        let raw = buffer.raw_in(&self.core)?;
        check_fits("a buffer", buffer.bytes(), offset, bytes)?;
        Ok((bytes > 0).then_some(raw))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A driver's threads can crash if the process exits while they still have work.
        self.drain();
    }
}

pub(crate) fn check_fits(what: &str, size: usize, offset: usize, bytes: usize) -> Result<()> {
    if offset.checked_add(bytes).is_some_and(|end| end <= size) {
        return Ok(());
    }
    Err(Error::invalid(format!("{bytes} bytes at offset {offset} overrun {what} of {size} bytes")))
}
