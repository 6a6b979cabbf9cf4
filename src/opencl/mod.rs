//! The only code that talks to OpenCL.
//!
//! Calls go through `ocl::ffi`, because the layers of `ocl` above it panic on a status they do not
//! know, on a failed release and on empty sizes. Each call passes one gate, [`driver::Driver`],
//! which turns statuses into errors, refuses to work in a forked child and, in tests, injects
//! faults.

mod buffer;
mod cache;
mod context;
mod core;
mod driver;
mod event;
mod facts;
#[cfg(test)]
pub(crate) mod faults;
#[cfg(feature = "interop")]
mod foreign;
mod fork;
mod kernel;
#[cfg(dynamic_loader)]
mod loader;
mod pinned;
mod posted;
mod program;
mod queue;
mod source;
mod status;
#[cfg(test)]
mod tests;
mod widening;

pub(crate) use buffer::Buffer;
pub(crate) use cache::{Built, Failure, ProgramCache};
pub(crate) use context::Context;
pub(crate) use core::Usage;
pub(crate) use event::Event;
pub(crate) use facts::{DeviceFacts, DeviceId, ListingFailure, PlatformFacts, ask_drivers};
#[cfg(feature = "interop")]
pub(crate) use foreign::claim::Access;
#[cfg(feature = "interop")]
pub(crate) use foreign::queue::ForeignQueue;
#[cfg(feature = "interop")]
pub(crate) use foreign::{CallersEvent, CommandQueue, Mem};
pub(crate) use fork::refuse_after_fork;
pub(crate) use kernel::{Arg, Grid, in_kernel};
pub(crate) use pinned::{Pinned, Transfer};
pub(crate) use posted::Posted;
pub(crate) use program::Program;
pub(crate) use queue::{Queue, check_fits};
pub(crate) use source::Source;
