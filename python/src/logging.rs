//! Sends the library's warnings to Python's `logging`.
//!
//! A thread that logs waits for the GIL, and may hold one of the library's locks meanwhile. So no
//! thread may wait for the library while it has the GIL: calls go through [`without_gil`], and
//! what has a destructor is held in a [`DroppedWithoutGil`].

use std::ops::Deref;

use log::LevelFilter;
use pyo3::exceptions::PyRuntimeError;
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3_log::{Caching, Logger};

pub fn install(py: Python<'_>) -> PyResult<()> {
    // Lower levels would make every search wait for the GIL. Python's own levels are not cached,
    // since a program may set them at any time.
    let logger = Logger::new(py, Caching::Loggers)?.filter(LevelFilter::Warn);
    logger.install().map(drop).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// Raises what a log handler raised on this thread, such as the `KeyboardInterrupt` of a Ctrl-C
/// that came while it ran. The logger has no way to return that, and leaves it pending.
pub fn check_handlers(py: Python<'_>) -> PyResult<()> {
    PyErr::take(py).map_or(Ok(()), Err)
}

pub fn without_gil<T: Ungil>(py: Python<'_>, call: impl Ungil + FnOnce() -> T) -> PyResult<T> {
    let result = py.detach(call);
    check_handlers(py).map(|()| result)
}

pub struct DroppedWithoutGil<T: Send>(Option<T>);

impl<T: Send> From<T> for DroppedWithoutGil<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> Deref for DroppedWithoutGil<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only drop takes the value")
    }
}

impl<T: Send> Drop for DroppedWithoutGil<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        Python::try_attach(|py| py.detach(|| drop(value)));
    }
}
