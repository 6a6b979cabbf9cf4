//! Device buffers.

use std::ptr::null_mut;
use std::sync::Arc;

use ocl::ffi;

use super::core::Core;
use super::driver::{Handle, Raw};
#[cfg(feature = "interop")]
use super::foreign::claim::Claim;
use crate::model::{Error, ErrorKind, Result};

pub(super) fn allocate(core: &Core, flags: u64, bytes: usize) -> Result<Handle> {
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

/// Whether a buffer is part of its context's usage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counting {
    Counted,
    Uncounted,
}

/// Untyped device memory. It may be dropped while queued commands still use it.
pub(crate) struct Buffer {
    handle: Handle,
    bytes: usize,
    counting: Counting,
    core: Arc<Core>,
    /// Present if the buffer is the caller's.
    #[cfg(feature = "interop")]
    pub(super) claim: Option<Arc<Claim>>,
}

impl Buffer {
    pub(super) fn new(core: &Arc<Core>, bytes: usize, counting: Counting) -> Result<Self> {
        let handle = allocate(core, ffi::CL_MEM_READ_WRITE, bytes)?;
        if counting == Counting::Counted {
            core.usage.add(bytes as u64);
        }
        Ok(Self {
            handle,
            bytes,
            counting,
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
        Self {
            handle,
            bytes,
            counting: Counting::Uncounted,
            core: Arc::clone(core),
            claim: Some(claim),
        }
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

#[cfg(feature = "interop")]
impl Buffer {
    /// Whether its owner has ruled out reads or writes by the host.
    pub(super) fn is_closed_to_host(&self) -> bool {
        self.has_any(
            ffi::CL_MEM_HOST_NO_ACCESS | ffi::CL_MEM_HOST_READ_ONLY | ffi::CL_MEM_HOST_WRITE_ONLY,
        )
    }

    fn has_any(&self, flags: u64) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.flags & flags != 0)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.counting == Counting::Counted {
            self.core.usage.subtract(self.bytes as u64);
        }
    }
}
