//! The two launchers, OpenCL's and CUDA's, behind one set of types.

mod buffer;
mod context;
mod program;
mod queue;

pub(crate) use buffer::{Arg, Buffer};
pub(crate) use context::Context;
pub(crate) use program::Program;
pub(crate) use queue::{Event, Queue};
