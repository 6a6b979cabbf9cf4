//! One device's OpenCL context, from which every other object is made.

use std::ptr::null_mut;
use std::sync::Arc;

use ocl::ffi;

use super::buffer::{Buffer, Counting};
use super::cache::{Built, ProgramCache};
use super::core::Core;
use super::driver::{Driver, Handle};
use super::facts::DeviceId;
use super::pinned::Pinned;
use super::program::{Program, compile_to_text};
use super::queue::Queue;
use super::source::Source;
use crate::model::{Limits, Result};

pub(crate) struct Context {
    programs: ProgramCache<Program>,
    /// Maps and unmaps pinned memory, so that neither waits behind a search's kernels.
    mapping_queue: Arc<Queue>,
    pub(super) core: Arc<Core>,
}

impl Context {
    pub(crate) fn new(id: DeviceId, limits: &Limits) -> Result<Self> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, id.platform as isize, 0];
        // SAFETY: the properties end in 0, and the list has the one device that the count says.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateContext(properties.as_ptr(), 1, &id.device, None, null_mut(), status)
        };
        let handle = Driver::for_context(limits.quirks).create(
            "clCreateContext",
            ffi::clReleaseContext,
            create,
        )?;
        Self::around(handle, id, limits)
    }

    /// `handle` is a context that has the device.
    pub(super) fn around(handle: Handle, id: DeviceId, limits: &Limits) -> Result<Self> {
        let core = Arc::new(Core::new(handle, id, limits));
        let mapping_queue = Arc::new(Queue::new(&core, false)?);
        Ok(Self { programs: ProgramCache::default(), mapping_queue, core })
    }

    /// A new in-order queue whose events carry times.
    pub(crate) fn queue(&self) -> Result<Queue> {
        Queue::new(&self.core, true)
    }

    pub(crate) fn untimed_queue(&self) -> Result<Queue> {
        Queue::new(&self.core, false)
    }

    /// Device memory with unspecified contents. Drivers allocate lazily, so running out may show
    /// only when the buffer is first used.
    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.core, bytes, Counting::Counted)
    }

    /// Like [`buffer`](Self::buffer), but left out of [`peak_bytes`](Self::peak_bytes).
    pub(crate) fn uncounted_buffer(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.core, bytes, Counting::Uncounted)
    }

    /// Zeroed host memory that the device can copy to and from at full speed.
    pub(crate) fn pinned(&self, bytes: usize) -> Result<Pinned> {
        Pinned::new(&self.mapping_queue, bytes)
    }

    pub(crate) fn has_built(&self, source: &Source) -> bool {
        self.programs.has(source)
    }

    /// Builds `source`, or gives the outcome of the earlier build.
    pub(crate) fn program(&self, source: &Source) -> Result<Arc<Program>> {
        self.programs.get_or_build(source, || Program::build(&self.core, source))
    }

    /// Builds `source` for another launcher, on a driver whose binaries are text.
    pub(crate) fn compile_to_text(&self, source: &Source) -> Built<String> {
        compile_to_text(&self.core, source)
    }

    /// The total size of the live buffers.
    #[cfg(test)]
    pub(crate) fn allocated_bytes(&self) -> u64 {
        self.core.usage.live()
    }

    /// The most bytes that were in live buffers at once.
    pub(crate) fn peak_bytes(&self) -> u64 {
        self.core.usage.peak()
    }
}
