//! The native half of the Python package. The modules in `clknn/` check and shape its arguments.

mod arrays;
mod atoms;
mod brief;
mod calls;
mod card;
mod collection;
mod elements;
mod engine;
mod faiss;
mod float_mode;
mod in_place;
mod index;
mod interrupt;
mod logging;
mod results;

use clknn::ErrorKind;
use pyo3::exceptions::{
    PyBlockingIOError, PyFileExistsError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::atoms::neighbour_list;
    #[pymodule_export]
    use crate::card::{Card, CardIndex};
    #[pymodule_export]
    use crate::collection::Collection;
    #[pymodule_export]
    use crate::engine::{Engine, devices, set_threads, threads};
    #[pymodule_export]
    use crate::faiss::{faiss_distances, save_blocks, scale_to_unit_length};
    #[pymodule_export]
    use crate::float_mode::StandardMode;
    #[pymodule_export]
    use crate::index::{Hook, Index};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::logging::install(module.py())
    }
}

fn exception(error: clknn::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::InvalidInput => PyValueError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Locked => PyBlockingIOError::new_err(message),
        ErrorKind::Conflict => PyFileExistsError::new_err(message),
        ErrorKind::Io => match error.raw_os_error() {
            // Python picks the subclass by the first code, or on Windows by the last.
            Some(code) => PyOSError::new_err((code, message, None::<String>, code)),
            None => PyOSError::new_err(message),
        },
        _ => PyRuntimeError::new_err(message),
    }
}
