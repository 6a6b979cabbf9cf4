//! The only code that talks to OpenCL.
//!
//! Calls go through `ocl::ffi`, because the layers of `ocl` above it panic on a status they do not
//! know, on a failed release and on empty sizes. Each call passes one gate, [`driver::Driver`],
//! which turns statuses into errors, refuses to work in a forked child and, in tests, injects
//! faults.

mod context;
mod driver;
mod event;
#[cfg(test)]
pub(crate) mod faults;
#[cfg(feature = "interop")]
mod foreign;
mod fork;
mod launch;
#[cfg(dynamic_loader)]
mod loader;
mod memory;
mod posted;
mod probe;
mod program;
mod queue;
mod source;
mod status;
#[cfg(test)]
mod tests;
mod widening;

pub(crate) use context::Context;
pub(crate) use event::{Event, Transfer};
#[cfg(feature = "interop")]
pub(crate) use foreign::{Access, ForeignQueue};
pub(crate) use fork::refuse_after_fork;
pub(crate) use launch::{Arg, Grid};
pub(crate) use memory::{Buffer, Pinned};
pub(crate) use posted::Posted;
pub(crate) use probe::{DeviceFacts, DeviceId, PlatformFacts, ProbeFailure, probe};
pub(crate) use program::Program;
pub(crate) use queue::Queue;
pub(crate) use source::Source;

use crate::parallel::lock;
