//! OpenCL objects that the caller made: a queue, its context, and buffers and events of that context.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use ocl::core::{CommandQueue, Mem};
use ocl::ffi::{self, cl_int};

use super::claim::{Access, Claim, Claims, Extent};
use crate::model::{Error, ErrorKind, Limits, Quirks, Result};
use crate::opencl::buffer::Buffer;
use crate::opencl::context::Context;
use crate::opencl::driver::{Driver, Handle, Raw};
use crate::opencl::event::Event;
use crate::opencl::facts::DeviceId;

/// The size of OpenCL C's widest type, to which kernels may take a buffer to be aligned.
const ALIGNMENT: usize = 128;

const MARKER: &str = "clEnqueueMarkerWithWaitList";

type Count = unsafe extern "system" fn(Raw) -> cl_int;
type GetInfo = unsafe extern "system" fn(Raw, u32, usize, Raw, *mut usize) -> cl_int;

/// The calls that go with one type of object.
struct Class {
    retain: (&'static str, Count),
    release: Count,
    get_info: (&'static str, GetInfo),
}

macro_rules! class {
    ($retain:ident, $release:ident, $get_info:ident) => {
        Class {
            retain: (stringify!($retain), ffi::$retain),
            release: ffi::$release,
            get_info: (stringify!($get_info), ffi::$get_info),
        }
    };
}

const CONTEXT: Class = class!(clRetainContext, clReleaseContext, clGetContextInfo);
const QUEUE: Class = class!(clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo);
const MEMORY: Class = class!(clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo);
const EVENT: Class = class!(clRetainEvent, clReleaseEvent, clGetEventInfo);

/// A reference of our own to one of the caller's objects.
struct Retained {
    handle: Handle,
    class: &'static Class,
}

impl Retained {
    /// # Safety
    /// `raw` is a live object of the class.
    unsafe fn new(driver: &Driver, class: &'static Class, raw: Raw) -> Result<Self> {
        let (name, retain) = class.retain;
        let handle = driver.create(name, class.release, |status| {
            // SAFETY: the caller vouches for the object.
            *status = unsafe { retain(raw) };
            raw
        })?;
        Ok(Self { handle, class })
    }

    fn info<T: Pod>(&self, key: u32) -> Result<T> {
        let (name, get_info) = self.class.get_info;
        // SAFETY: the object is live and of the class, and `value` passes as much room as it says.
        self.handle.driver().value(name, |room, value, size| unsafe {
            get_info(self.handle.raw(), key, room, value, size)
        })
    }

    fn pointer(&self, key: u32) -> Result<Raw> {
        self.info(key).map(std::ptr::with_exposed_provenance_mut)
    }
}

/// The caller's queue. Searches run on others, so it only marks their start and their end.
pub(crate) struct ForeignQueue {
    queue: Retained,
    claims: Claims,
}

impl ForeignQueue {
    pub(crate) fn new(queue: &CommandQueue) -> Result<Self> {
        // SAFETY: `ocl` holds a reference to the queue.
        let queue = unsafe {
            Retained::new(&Driver::for_context(Quirks::default()), &QUEUE, queue.as_ptr())
        }?;
        Ok(Self { queue, claims: Claims::default() })
    }

    /// Tells the id of the queue's device from others.
    pub(crate) fn recogniser(&self) -> Result<impl Fn(DeviceId) -> bool + use<>> {
        let raw = self.queue.pointer(ffi::CL_QUEUE_DEVICE)?;
        Ok(move |id: DeviceId| id.device == raw)
    }

    /// The queue's context. The id and the limits are those of the queue's own device.
    pub(crate) fn context(&self, id: DeviceId, limits: &Limits) -> Result<Context> {
        let raw = self.queue.pointer(ffi::CL_QUEUE_CONTEXT)?;
        let driver = Driver::for_context(limits.quirks);
        // SAFETY: a queue keeps its context alive.
        Context::around(unsafe { Retained::new(&driver, &CONTEXT, raw) }?.handle, id, limits)
    }

    /// Waits for the events, and for every command that is on the queue.
    pub(crate) fn wait(&self, events: &[ocl::Event]) -> Result<()> {
        let mut awaited = Vec::new();
        // `ocl` also passes over an event that no command has filled.
        for event in events.iter().filter(|event| !event.is_empty()) {
            // SAFETY: `ocl` holds a reference to the event, which is only read.
            let event = unsafe { Retained::new(self.driver(), &EVENT, *event.as_ptr_ref()) }?;
            self.check_context("an event to wait for", event.pointer(ffi::CL_EVENT_CONTEXT)?)?;
            awaited.push(Event::foreign(event.handle, "an event to wait for"));
        }
        // Not `clFinish`, which on Rusticl 22.3 does not wait for commands that were flushed before.
        awaited.push(Event::enqueue(
            self.driver(),
            MARKER,
            "a command on the engine's queue",
            |event| self.enqueue_marker(event),
        )?);
        // An event of another queue may depend on a command that this one has not yet issued.
        self.flush()?;
        awaited.iter().try_for_each(Event::wait)
    }

    /// Puts a marker on the queue, for the caller.
    pub(crate) fn mark(&self) -> Result<ocl::Event> {
        let mut event = null_mut();
        self.driver().call(MARKER, || self.enqueue_marker(&mut event))?;
        // SAFETY: the event is new, and this takes over its one reference.
        let event = unsafe { ocl::core::Event::from_raw_create_ptr(event) };
        self.flush().map(|()| event.into())
    }

    fn enqueue_marker(&self, event: &mut Raw) -> cl_int {
        // SAFETY: the queue is live, and the wait list is empty.
        unsafe { ffi::clEnqueueMarkerWithWaitList(self.queue.handle.raw(), 0, null(), event) }
    }

    /// Checks a buffer, and claims it for as long as the result lives. `what` names it in errors.
    pub(crate) fn buffer(
        &self,
        context: &Context,
        buffer: &Mem,
        what: &'static str,
        bytes: usize,
        access: Access,
    ) -> Result<Buffer> {
        // SAFETY: `ocl` holds a reference to the memory object.
        let buffer = unsafe { Retained::new(self.driver(), &MEMORY, buffer.as_ptr()) }?;
        self.check_context(what, buffer.pointer(ffi::CL_MEM_CONTEXT)?)?;
        let refuse = |why: &str| Err(Error::invalid(format!("{what} {why}")));
        if buffer.info::<u32>(ffi::CL_MEM_TYPE)? != ffi::CL_MEM_OBJECT_BUFFER {
            return refuse("is an image or a pipe, not a plain buffer");
        }
        let (extent, flags) = self.locate(&buffer)?;
        let size = extent.bytes.len();
        if size < bytes {
            return refuse(&format!("is too short: it has {size} bytes and needs {bytes}"));
        }
        if !extent.bytes.start.is_multiple_of(ALIGNMENT) {
            return refuse(&format!(
                "is misaligned: it must start at a multiple of {ALIGNMENT} bytes"
            ));
        }
        match access {
            Access::Read if flags & ffi::CL_MEM_WRITE_ONLY != 0 => return refuse("is write-only"),
            Access::Write if flags & ffi::CL_MEM_READ_ONLY != 0 => return refuse("is read-only"),
            _ => {}
        }
        let claim = self.claims.add(Claim { what, extent, access, flags })?;
        Ok(Buffer::foreign(&context.core, buffer.handle, bytes, claim))
    }

    /// Where a buffer lies, and its flags with those of any parent, which not every driver reports.
    fn locate(&self, buffer: &Retained) -> Result<(Extent, u64)> {
        let parent = buffer.pointer(ffi::CL_MEM_ASSOCIATED_MEMOBJECT)?;
        let raw = if parent.is_null() { buffer.handle.raw() } else { parent };
        // SAFETY: the buffer is live, and keeps its parent alive.
        let whole = unsafe { Retained::new(self.driver(), &MEMORY, raw) }?;
        let flags =
            buffer.info::<u64>(ffi::CL_MEM_FLAGS)? | whole.info::<u64>(ffi::CL_MEM_FLAGS)?;
        let (within, base) = match flags & ffi::CL_MEM_USE_HOST_PTR {
            0 => (Some(raw.addr()), 0),
            _ => (None, whole.info::<usize>(ffi::CL_MEM_HOST_PTR)?),
        };
        let start = base + buffer.info::<usize>(ffi::CL_MEM_OFFSET)?;
        Ok((
            Extent { within, bytes: start..start + buffer.info::<usize>(ffi::CL_MEM_SIZE)? },
            flags,
        ))
    }

    fn check_context(&self, what: &str, context: Raw) -> Result<()> {
        if context == self.queue.pointer(ffi::CL_QUEUE_CONTEXT)? {
            return Ok(());
        }
        let message = format!("{what} belongs to another context than the engine's queue");
        Err(Error::new(ErrorKind::WrongEngine, message))
    }

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        self.driver().call("clFlush", || unsafe { ffi::clFlush(self.queue.handle.raw()) })
    }

    fn driver(&self) -> &Driver {
        self.queue.handle.driver()
    }
}
