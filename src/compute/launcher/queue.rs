//! An in-order queue of either launcher.

use std::sync::Arc;
use std::time::Duration;

use super::buffer::{Arg, Buffer, of_other_launcher};
use super::program::Program;
use crate::cuda;
use crate::model::Result;
use crate::opencl;
use crate::opencl::{Grid, Posted};

/// Runs commands in order. Another queue is sure to see their effects only after a wait.
pub(crate) enum Queue {
    OpenCl(opencl::Queue),
    Cuda(Arc<cuda::Queue>),
}

/// A queued kernel.
pub(crate) enum Event {
    OpenCl(opencl::Event),
    Cuda(cuda::Timing),
}

impl Queue {
    /// The arguments must have the types that the kernel declares. On an untimed queue, and on the
    /// caller's own stream, a kernel gets no event.
    pub fn launch(
        &self,
        program: &Program,
        kernel: &'static str,
        grid: Grid,
        args: &[Arg<'_>],
    ) -> Result<Option<Event>> {
        Ok(match (self, program) {
            (Self::OpenCl(queue), Program::OpenCl(program)) => {
                let args = Arg::convert(args, Buffer::in_opencl)?;
                if !queue.is_timed() {
                    return queue.launch_without_event(program, kernel, grid, &args).map(|()| None);
                }
                Some(Event::OpenCl(queue.launch(program, kernel, grid, &args)?))
            }
            (Self::Cuda(queue), Program::Cuda(program)) => {
                let args = Arg::convert(args, Buffer::in_cuda)?;
                queue.launch(program, kernel, grid, &args)?.map(Event::Cuda)
            }
            _ => return Err(of_other_launcher("program")),
        })
    }

    /// Copies `data` to the buffer, and returns once `data` is no longer needed.
    pub fn write(&self, to: &Buffer, offset: usize, data: &[u8]) -> Result<()> {
        match self {
            Self::OpenCl(queue) => queue.write(to.in_opencl()?, offset, data),
            Self::Cuda(queue) => queue.write(to.in_cuda()?, offset, data),
        }
    }

    /// Writes a few bytes to the start of a buffer, with no wait. CUDA's driver keeps them itself.
    pub fn post(&self, to: &Buffer, data: &[u8]) -> Result<Option<Posted>> {
        match self {
            Self::OpenCl(queue) => queue.post(to.in_opencl()?, data.to_vec()).map(Some),
            Self::Cuda(_) => self.write(to, 0, data).map(|()| None),
        }
    }

    /// Fills `data` from the buffer, after every earlier command.
    pub fn read(&self, from: &Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        match self {
            Self::OpenCl(queue) => queue.read(from.in_opencl()?, offset, data),
            Self::Cuda(queue) => queue.read(from.in_cuda()?, offset, data),
        }
    }

    /// Waits for every queued command, unless a call on the caller's stream is deferring its waits.
    pub fn wait(&self) -> Result<()> {
        match self {
            Self::OpenCl(queue) => queue.wait(),
            Self::Cuda(queue) => queue.wait(),
        }
    }

    /// Whether its commands go into a CUDA graph, so that nothing can be read.
    pub fn is_captured(&self) -> bool {
        matches!(self, Self::Cuda(queue) if queue.is_captured())
    }

    /// Whether a check of the caller's rows is still to come before its first kernel.
    pub fn owes_check(&self) -> bool {
        matches!(self, Self::Cuda(queue) if queue.has_prologue())
    }

    /// Does work that takes any values in the caller's rows, and says whether all were valid. If they were, a check
    /// of them that is still owed is dropped.
    pub fn in_place_of_check<T>(&self, work: impl FnOnce() -> Result<(T, bool)>) -> Result<T> {
        match self {
            Self::OpenCl(_) => Ok(work()?.0),
            Self::Cuda(queue) => queue.in_place_of_prologue(work),
        }
    }

    pub fn in_opencl(&self) -> Result<&opencl::Queue> {
        let Self::OpenCl(queue) = self else { return Err(of_other_launcher("queue")) };
        Ok(queue)
    }

    pub fn in_cuda(&self) -> Result<&cuda::Queue> {
        let Self::Cuda(queue) = self else { return Err(of_other_launcher("queue")) };
        Ok(queue)
    }
}

impl Event {
    /// Fails if the kernel did. To be asked after its queue's wait, which under CUDA has told that.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::OpenCl(event) => event.wait(),
            Self::Cuda(_) => Ok(()),
        }
    }

    /// How long the kernel ran on the device, once it has ended.
    pub fn duration(&self) -> Result<Duration> {
        match self {
            Self::OpenCl(event) => event.duration(),
            Self::Cuda(timing) => timing.duration(),
        }
    }
}
