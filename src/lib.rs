//! Exact k-nearest-neighbour search on any OpenCL device.

#[allow(dead_code)]
mod device;
mod error;
#[allow(dead_code, unused_imports)]
mod runtime;

pub use device::{Device, DeviceKind, Selector, device_hints, devices};
pub use error::{Error, ErrorKind, Result};
pub use half::f16;
pub use ndarray;
