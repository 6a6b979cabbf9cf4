//! An opened device: its memory, its programs, its transfers and its launches.
//!
//! The layers above take the driver's types from here, so that they need not know the driver.

mod accelerator;
mod devices;
mod launcher;
mod pool;
mod record;
mod run;
mod store;
mod transfer;

pub(crate) use crate::opencl::{Grid, Source, refuse_after_fork};
pub(crate) use accelerator::{Accelerator, ResultBuffers};
pub(crate) use devices::{Devices, OpenDevice};
pub(crate) use launcher::{Arg, Buffer, Context, Program};
pub(crate) use run::{Groups, Kernel, Run};
pub(crate) use store::Resident;
