//! An opened device: its memory, its programs, its transfers and its launches.
//!
//! The layers above take the driver's types from here, so that they need not know the driver.

mod accelerator;
mod pool;
mod record;
mod run;
mod store;
mod transfer;

pub(crate) use crate::opencl::{Arg, Buffer, Grid, Program, Source, refuse_after_fork};
pub(crate) use accelerator::{Accelerator, OpenDevice, ResultBuffers};
pub(crate) use run::{Groups, Kernel, Run};
pub(crate) use store::Resident;
