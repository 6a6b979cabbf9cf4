//! A built program of either launcher.

use std::sync::Arc;

use crate::cuda;
use crate::model::Result;
use crate::opencl;

pub(crate) enum Program {
    OpenCl(Arc<opencl::Program>),
    Cuda(Arc<cuda::Program>),
}

impl Program {
    /// The largest work-group that the driver says it can run this kernel with.
    pub fn group_limit(&self, kernel: &'static str) -> Result<usize> {
        match self {
            Self::OpenCl(program) => program.group_limit(kernel),
            Self::Cuda(program) => program.group_limit(kernel),
        }
    }

    /// Fails if the device cannot run the kernel in work-groups of this size.
    pub fn check_fits(&self, kernel: &'static str, group_size: usize) -> Result<()> {
        match self {
            Self::OpenCl(program) => program.check_fits(kernel, group_size),
            Self::Cuda(program) => program.check_fits(kernel, group_size),
        }
    }
}
