//! Exact k-nearest-neighbour search on any OpenCL device.

mod error;

pub use error::{Error, ErrorKind, Result};
pub use half::f16;
pub use ndarray;
