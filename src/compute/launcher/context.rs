//! One device under either launcher, from which queues, buffers and programs are made.

use std::sync::Arc;

use super::buffer::{Buffer, of_other_launcher};
use super::program::Program;
use super::queue::Queue;
use crate::cuda;
use crate::device::Device;
use crate::model::{Error, Result};
use crate::opencl;
use crate::opencl::Source;
use crate::system::test_switch;

pub(crate) enum Context {
    OpenCl(opencl::Context),
    Cuda(cuda::Context),
}

impl Context {
    /// With OpenCL's launcher, unless `CLKNN_LAUNCHER` asks for CUDA's so that tests can run on it.
    pub fn new(device: &Device) -> Result<Self> {
        match test_switch("CLKNN_LAUNCHER").unwrap_or_default().trim() {
            "" | "opencl" => Ok(Self::OpenCl(open_in_opencl(device)?)),
            "cuda" => Self::with_cuda(device, device.cuda_ordinal()?),
            other => {
                Err(Error::invalid(format!("CLKNN_LAUNCHER is {other:?}; use opencl or cuda")))
            }
        }
    }

    /// `ordinal` is CUDA's number for the device.
    pub fn with_cuda(device: &Device, ordinal: usize) -> Result<Self> {
        cuda::Context::new(ordinal, open_in_opencl(device)?).map(Self::Cuda)
    }

    pub fn in_opencl(&self) -> Result<&opencl::Context> {
        let Self::OpenCl(context) = self else { return Err(of_other_launcher("context")) };
        Ok(context)
    }

    pub fn in_cuda(&self) -> Result<&cuda::Context> {
        let Self::Cuda(context) = self else { return Err(of_other_launcher("context")) };
        Ok(context)
    }

    /// A new queue. Unless it `is_timed`, OpenCL gives its kernels no events.
    pub fn queue(&self, is_timed: bool) -> Result<Queue> {
        match self {
            Self::OpenCl(context) if is_timed => context.queue().map(Queue::OpenCl),
            Self::OpenCl(context) => context.untimed_queue().map(Queue::OpenCl),
            Self::Cuda(context) => Ok(Queue::Cuda(context.queue()?.into())),
        }
    }

    /// The caller's stream, while this thread is making a call on it.
    pub fn callers_queue(&self) -> Option<Queue> {
        let Self::Cuda(context) = self else { return None };
        context.callers_queue().map(Queue::Cuda)
    }

    /// Memory from the caller's allocator, during such a call. That allocator keeps what is idle,
    /// and sets the limit, so these buffers go to no pool and count in no peak.
    pub fn callers_buffers<const N: usize>(
        &self,
        sizes: [usize; N],
    ) -> Option<Result<[Buffer; N]>> {
        let Self::Cuda(context) = self else { return None };
        Some(context.callers_buffers(sizes)?.map(|buffers| buffers.map(Buffer::Cuda)))
    }

    /// Device memory with unspecified contents. Running out may show only when it is first used.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        match self {
            Self::OpenCl(context) => context.buffer(bytes).map(Buffer::OpenCl),
            Self::Cuda(context) => context.buffer(bytes, true).map(Buffer::Cuda),
        }
    }

    /// Like [`buffer`](Self::buffer), but left out of [`peak_bytes`](Self::peak_bytes).
    pub fn uncounted_buffer(&self, bytes: usize) -> Result<Buffer> {
        if let Some(lent) = self.callers_buffers([bytes]) {
            return lent.map(|[buffer]| buffer);
        }
        match self {
            Self::OpenCl(context) => context.uncounted_buffer(bytes).map(Buffer::OpenCl),
            Self::Cuda(context) => context.buffer(bytes, false).map(Buffer::Cuda),
        }
    }

    /// Builds `source`, or gives the outcome of the earlier build.
    pub fn program(&self, source: &Source) -> Result<Arc<Program>> {
        Ok(Arc::new(match self {
            Self::OpenCl(context) => Program::OpenCl(context.program(source)?),
            Self::Cuda(context) => Program::Cuda(context.program(source)?),
        }))
    }

    /// Whether a build of `source` has been started.
    pub fn has_built(&self, source: &Source) -> bool {
        match self {
            Self::OpenCl(context) => context.has_built(source),
            Self::Cuda(context) => context.has_built(source),
        }
    }

    /// The most bytes that were in live buffers at once.
    pub fn peak_bytes(&self) -> u64 {
        match self {
            Self::OpenCl(context) => context.peak_bytes(),
            Self::Cuda(context) => context.peak_bytes(),
        }
    }
}

fn open_in_opencl(device: &Device) -> Result<opencl::Context> {
    opencl::Context::new(device.usable_id()?, device.limits())
}
