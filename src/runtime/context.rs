//! One device's OpenCL context, from which every other object is made.

use std::ptr::{self, null_mut};
use std::sync::Arc;

use ocl::ffi;

use super::driver::{Driver, Handle, Raw};
use super::memory::Usage;
use super::program::ProgramCache;
use super::{Buffer, DeviceId, Pinned, Program, Queue, Source};
use crate::device::{Device, Limits};
use crate::{Error, ErrorKind, Result};

pub(crate) struct Context {
    programs: ProgramCache,
    /// Maps and unmaps pinned memory, so that neither waits behind a search's kernels.
    mapping_queue: Arc<Queue>,
    pub(super) core: Arc<Core>,
}

/// The part of a context that its objects keep alive. It holds none of them, so there is no cycle.
pub(super) struct Core {
    handle: Handle,
    id: DeviceId,
    pub(super) limits: Limits,
    pub(super) usage: Usage,
    pub(super) aborts_on_widening_grids: bool,
    pub(super) misreports_group_limits: bool,
}

fn usable_id(device: &Device) -> Result<DeviceId> {
    let unusable = |why| Error::new(ErrorKind::NoDevice, format!("{device} is unusable: {why}"));
    if let Some(reason) = device.unusable_reason() {
        return Err(unusable(reason));
    }
    device.id().ok_or_else(|| unusable("it is not an OpenCL device"))
}

impl Context {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let id = usable_id(device)?;
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, id.platform as isize, 0];
        // SAFETY: the properties end in 0, and the list has the one device that the count says.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateContext(properties.as_ptr(), 1, &id.device, None, null_mut(), status)
        };
        let handle =
            Driver::for_context().create("clCreateContext", ffi::clReleaseContext, create)?;
        Self::around(handle, device)
    }

    /// `handle` is a context that has the device.
    pub(super) fn around(handle: Handle, device: &Device) -> Result<Self> {
        let core = Arc::new(Core {
            handle,
            id: usable_id(device)?,
            limits: device.limits().clone(),
            usage: Usage::default(),
            aborts_on_widening_grids: device.aborts_on_widening_grids(),
            misreports_group_limits: device.misreports_group_limits(),
        });
        let mapping_queue = Arc::new(Queue::new(&core)?);
        Ok(Self { programs: ProgramCache::default(), mapping_queue, core })
    }

    /// A new in-order queue whose events carry times.
    pub(crate) fn queue(&self) -> Result<Queue> {
        Queue::new(&self.core)
    }

    /// Device memory with unspecified contents. Drivers allocate lazily, so running out may show
    /// only when the buffer is first used.
    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.core, bytes, true)
    }

    /// Like [`buffer`](Self::buffer), but left out of [`peak_bytes`](Self::peak_bytes).
    pub(crate) fn uncounted_buffer(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.core, bytes, false)
    }

    /// Zeroed host memory that the device can copy to and from at full speed.
    pub(crate) fn pinned(&self, bytes: usize) -> Result<Pinned> {
        Pinned::new(&self.mapping_queue, bytes)
    }

    /// Builds `source`, or gives the outcome of the earlier build.
    pub(crate) fn program(&self, source: &Source) -> Result<Arc<Program>> {
        self.programs.get_or_build(&self.core, source)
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

impl Core {
    pub(super) fn raw(&self) -> Raw {
        self.handle.raw()
    }

    pub(super) fn device(&self) -> Raw {
        self.id.device
    }

    pub(super) fn driver(&self) -> &Driver {
        self.handle.driver()
    }

    /// Refuses an object of another context, which not every driver would notice.
    pub(super) fn check_owns(&self, what: &str, owner: &Core) -> Result<()> {
        if ptr::eq(self, owner) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::WrongEngine, format!("the {what} belongs to another engine")))
    }
}
