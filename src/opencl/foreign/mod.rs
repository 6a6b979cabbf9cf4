//! Work in an OpenCL context of the caller's.

pub(super) mod claim;
mod copy;
pub(super) mod queue;

pub(crate) use ocl::Event as CallersEvent;
pub(crate) use ocl::core::{CommandQueue, Mem};
