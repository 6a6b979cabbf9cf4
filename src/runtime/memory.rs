//! Device buffers and pinned host memory.

use std::ops::{Deref, DerefMut};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ocl::ffi;

use super::Queue;
use super::context::Core;
use super::driver::{Handle, Raw, clean_up};
#[cfg(feature = "interop")]
use super::foreign::Claim;
use crate::{Error, ErrorKind, Result};

const PINNED_ALIGNMENT: usize = 16;

/// The bytes in one context's buffers.
#[derive(Default)]
pub(super) struct Usage {
    live: AtomicU64,
    peak: AtomicU64,
}

impl Usage {
    #[cfg(test)]
    pub(super) fn live(&self) -> u64 {
        self.live.load(Relaxed)
    }

    pub(super) fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    fn add(&self, bytes: u64) {
        self.peak.fetch_max(self.live.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    fn subtract(&self, bytes: u64) {
        self.live.fetch_sub(bytes, Relaxed);
    }
}

fn allocate(core: &Core, flags: u64, bytes: usize) -> Result<Handle> {
    // Apple's driver aborts on an oversized buffer where others return an error.
    let largest = core.limits.max_buffer;
    if bytes as u64 > largest {
        let message = format!("a buffer of {bytes} bytes is over the device's limit of {largest}");
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    #[cfg(test)]
    core.driver().admit_allocation("clCreateBuffer", bytes)?;
    // OpenCL has no empty buffers.
    let size = bytes.max(1);
    // SAFETY: the context is live, and no flag asks for a host pointer.
    core.driver().create("clCreateBuffer", ffi::clReleaseMemObject, |status| unsafe {
        ffi::clCreateBuffer(core.raw(), flags, size, null_mut(), status)
    })
}

/// Untyped device memory. It may be dropped while queued commands still use it.
pub(crate) struct Buffer {
    handle: Handle,
    bytes: usize,
    /// Whether it is part of the context's usage.
    is_counted: bool,
    core: Arc<Core>,
    /// Present if the buffer is the caller's.
    #[cfg(feature = "interop")]
    pub(super) claim: Option<Arc<Claim>>,
}

impl Buffer {
    pub(super) fn new(core: &Arc<Core>, bytes: usize, is_counted: bool) -> Result<Self> {
        let handle = allocate(core, ffi::CL_MEM_READ_WRITE, bytes)?;
        if is_counted {
            core.usage.add(bytes as u64);
        }
        Ok(Self {
            handle,
            bytes,
            is_counted,
            core: Arc::clone(core),
            #[cfg(feature = "interop")]
            claim: None,
        })
    }

    /// The first `bytes` of a buffer of the caller's, which do not count as the engine's usage.
    #[cfg(feature = "interop")]
    pub(super) fn foreign(
        core: &Arc<Core>,
        handle: Handle,
        bytes: usize,
        claim: Arc<Claim>,
    ) -> Self {
        Self { handle, bytes, is_counted: false, core: Arc::clone(core), claim: Some(claim) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The OpenCL object, provided that it belongs to `core`.
    pub(super) fn raw_in(&self, core: &Core) -> Result<Raw> {
        core.check_owns("buffer", &self.core)?;
        Ok(self.handle.raw())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.is_counted {
            self.core.usage.subtract(self.bytes as u64);
        }
    }
}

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
