//! Device memory of either launcher.

use crate::cuda;
use crate::model::{Error, ErrorKind, Result};
use crate::opencl;

pub(crate) type Arg<'a> = opencl::Arg<'a, Buffer>;

/// Untyped device memory. It may be dropped while queued commands still use it.
pub(crate) enum Buffer {
    OpenCl(opencl::Buffer),
    Cuda(cuda::Buffer),
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        match self {
            Self::OpenCl(buffer) => buffer.bytes(),
            Self::Cuda(buffer) => buffer.bytes(),
        }
    }

    pub fn in_opencl(&self) -> Result<&opencl::Buffer> {
        let Self::OpenCl(buffer) = self else { return Err(of_other_launcher("buffer")) };
        Ok(buffer)
    }

    pub fn in_cuda(&self) -> Result<&cuda::Buffer> {
        let Self::Cuda(buffer) = self else { return Err(of_other_launcher("buffer")) };
        Ok(buffer)
    }
}

pub(super) fn of_other_launcher(what: &str) -> Error {
    Error::new(ErrorKind::WrongEngine, format!("the {what} belongs to another engine"))
}
