//! The one way to run a kernel, with the checks that drivers skip or answer with a crash.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use bytemuck::bytes_of;
use ocl::ffi;

use super::buffer::Buffer;
use super::core::Core;
use super::driver::{Handle, Raw};
use super::event::Event;
use super::queue::Queue;
use super::widening::Records;
use crate::model::{Blame, Error, ErrorKind, Limits, Result};
use crate::system::lock;

const LAUNCH: &str = "clEnqueueNDRangeKernel";

/// An argument of a kernel, whose launcher has buffers of the type `B`.
pub(crate) enum Arg<'a, B = Buffer> {
    Buffer(&'a B),
    U32(u32),
    U64(u64),
    F32(f32),
    F32x8([f32; 8]),
}

macro_rules! args_from {
    ($($variant:ident($type:ty)),*) => {$(
        impl<'a, B> From<$type> for Arg<'a, B> {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

args_from!(Buffer(&'a B), U32(u32), U64(u64), F32(f32), F32x8([f32; 8]));

impl<'a, B> Arg<'a, B> {
    /// The same arguments, with buffers of another type.
    pub(crate) fn convert<C>(
        args: &[Self],
        convert: impl Fn(&'a B) -> Result<&'a C>,
    ) -> Result<Vec<Arg<'a, C>>> {
        let mut converted = Vec::with_capacity(args.len());
        for arg in args {
            converted.push(match *arg {
                Self::Buffer(buffer) => Arg::Buffer(convert(buffer)?),
                Self::U32(value) => Arg::U32(value),
                Self::U64(value) => Arg::U64(value),
                Self::F32(value) => Arg::F32(value),
                Self::F32x8(value) => Arg::F32x8(value),
            });
        }
        Ok(converted)
    }

    /// The value as the kernel takes it. `of_buffer` gives a buffer's.
    pub(crate) fn bytes<'b>(&'b self, of_buffer: impl FnOnce(&'a B) -> &'b [u8]) -> &'b [u8] {
        match self {
            Self::Buffer(buffer) => of_buffer(buffer),
            Self::U32(value) => bytes_of(value),
            Self::U64(value) => bytes_of(value),
            Self::F32(value) => bytes_of(value),
            Self::F32x8(value) => bytes_of(value),
        }
    }
}

/// A rectangle of work-groups, each a row of `group_size` work-items along the first dimension.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub groups: [usize; 2],
    pub group_size: usize,
}

pub(super) struct KernelObject {
    /// Arguments are state of the kernel object, so setting them and queueing are one locked step.
    handle: Mutex<Handle>,
    name: &'static str,
    arg_count: usize,
    group_limit: usize,
    local_memory: u64,
    records: Records,
}

impl KernelObject {
    pub(super) fn new(core: &Core, program: &Handle, name: &'static str) -> Result<Self> {
        let driver = core.driver();
        let c_name = CString::new(name).map_err(|error| Error::invalid(error.to_string()))?;
        // SAFETY: the program is live and built, and the name ends in a zero.
        let handle = driver
            .create("clCreateKernel", ffi::clReleaseKernel, |status| unsafe {
                ffi::clCreateKernel(program.raw(), c_name.as_ptr(), status)
            })
            .map_err(|error| in_kernel(name, error))?;
        let kernel = handle.raw();

        // SAFETY: the kernel is live, and `value` passes as much room as it says.
        let arg_count: u32 = driver.value("clGetKernelInfo", |room, value, size| unsafe {
            ffi::clGetKernelInfo(kernel, ffi::CL_KERNEL_NUM_ARGS, room, value, size)
        })?;
        let group_info = |key| {
            // SAFETY: as above.
            move |room, value, size| unsafe {
                ffi::clGetKernelWorkGroupInfo(kernel, core.device(), key, room, value, size)
            }
        };
        let call = "clGetKernelWorkGroupInfo";
        let group_limit = if core.limits.quirks.misreports_group_limits {
            core.limits.max_group_size
        } else {
            driver.value(call, group_info(ffi::CL_KERNEL_WORK_GROUP_SIZE))?
        };
        let local_memory = driver.value(call, group_info(ffi::CL_KERNEL_LOCAL_MEM_SIZE))?;

        let (handle, arg_count) = (Mutex::new(handle), arg_count as usize);
        Ok(Self { handle, name, arg_count, group_limit, local_memory, records: Records::default() })
    }

    pub(super) fn group_limit(&self) -> usize {
        self.group_limit
    }

    pub(super) fn check_fits(&self, limits: &Limits, group_size: usize) -> Result<()> {
        let refuse = |why| Err(Error::new(ErrorKind::Unsupported, why).blaming(Blame::Build));
        let trusted = !limits.quirks.understates_kernel_limits;
        let largest_group = if trusted {
            limits.max_group_size.min(self.group_limit)
        } else {
            limits.max_group_size
        };
        if group_size > largest_group {
            return refuse(format!(
                "a work-group of {group_size} is over the limit of {largest_group}"
            ));
        }
        // PoCL aborts the process rather than report this.
        if trusted && self.local_memory > limits.local_memory {
            let (needed, limit) = (self.local_memory, limits.local_memory);
            return refuse(format!("{needed} bytes of local memory are over the limit of {limit}"));
        }
        Ok(())
    }

    pub(super) fn launch(&self, queue: &Queue, grid: Grid, args: &[Arg]) -> Result<Event> {
        let (core, sizes) = (queue.core(), self.checked_sizes(queue, grid, args)?);
        let enqueue = || {
            self.with_args(queue, sizes, args, |enqueue| {
                Event::enqueue(core.driver(), LAUNCH, self.name, |event| enqueue(event))
            })
        };
        if core.limits.quirks.aborts_on_widening_grids {
            return self.records.launch(grid.group_size, sizes[0][0].max(grid.groups[1]), enqueue);
        }
        enqueue()
    }

    pub(super) fn launch_without_event(
        &self,
        queue: &Queue,
        grid: Grid,
        args: &[Arg],
    ) -> Result<()> {
        self.with_args(queue, self.checked_sizes(queue, grid, args)?, args, |enqueue| {
            queue.core().driver().call(LAUNCH, || enqueue(null_mut()))
        })
    }

    /// The global and the local sizes.
    fn checked_sizes(&self, queue: &Queue, grid: Grid, args: &[Arg]) -> Result<[[usize; 2]; 2]> {
        if args.len() != self.arg_count {
            let message = format!("it takes {} arguments, not {}", self.arg_count, args.len());
            return Err(Error::invalid(message));
        }
        let width = grid.groups[0].checked_mul(grid.group_size);
        let Some(width) = width.filter(|&width| width > 0 && grid.groups[1] > 0) else {
            return Err(Error::invalid(format!("{grid:?} is empty or too wide")));
        };
        self.check_fits(&queue.core().limits, grid.group_size)?;
        Ok([[width, grid.groups[1]], [grid.group_size, 1]])
    }

    /// Sets the arguments, and gives `launch` the call that queues the kernel. That takes the place
    /// for its event, or null.
    fn with_args<T>(
        &self,
        queue: &Queue,
        [global, local]: [[usize; 2]; 2],
        args: &[Arg],
        launch: impl FnOnce(&dyn Fn(*mut Raw) -> ffi::cl_int) -> Result<T>,
    ) -> Result<T> {
        let core = queue.core();
        let handle = lock(&self.handle);
        let kernel = handle.raw();
        for (index, arg) in (0..).zip(args) {
            set_arg(core, kernel, index, arg)
                .map_err(|error| error.within(format_args!("argument {index}")))?;
        }
        // SAFETY: the queue and kernel are live and of one context, every argument was just set
        // under the lock, and both size arrays have the two dimensions that the call is told of.
        launch(&|event| unsafe {
            let (queue, global, local) = (queue.raw(), global.as_ptr(), local.as_ptr());
            ffi::clEnqueueNDRangeKernel(queue, kernel, 2, null(), global, local, 0, null(), event)
        })
    }
}

fn set_arg(core: &Core, kernel: Raw, index: u32, arg: &Arg) -> Result<()> {
    let address = match arg {
        Arg::Buffer(buffer) => buffer.raw_in(core)?.expose_provenance(),
        _ => 0,
    };
    let value = arg.bytes(|_| bytes_of(&address));
    // SAFETY: the caller holds the kernel's lock, and the driver copies the value before returning.
    core.driver().call("clSetKernelArg", || unsafe {
        ffi::clSetKernelArg(kernel, index, value.len(), value.as_ptr().cast())
    })
}

pub(crate) fn in_kernel(kernel: &str, error: Error) -> Error {
    error.within(format_args!("kernel {kernel}"))
}
