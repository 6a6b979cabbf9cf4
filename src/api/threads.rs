//! The number of threads that searches use on the host.

use crate::model::{Error, Result};
use crate::system::limit_threads;

/// Sets how many threads each search may use on the host, its caller's included.
///
/// It holds for the whole process. Zero restores the default, which is `CLKNN_THREADS`, or else the
/// number of processors that the process may use. An OpenCL driver's own threads are not counted.
///
/// # Errors
/// If the number is above 4096.
pub fn set_threads(count: usize) -> Result<()> {
    limit_threads(count).map_err(Error::invalid)
}

/// How many threads a search may use on the host.
pub fn threads() -> usize {
    crate::system::threads()
}
