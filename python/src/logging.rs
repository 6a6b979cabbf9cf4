//! Sends the library's warnings to Python's `logging`.
//!
//! A thread that logs waits for the GIL, and may hold one of the library's locks meanwhile. So no
//! thread may wait for the library while it has the GIL: calls go through [`without_gil`], and
//! what has a destructor is held in a [`DroppedWithoutGil`].

use std::ops::Deref;

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::exceptions::PyRuntimeError;
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::calls::call;

/// It is not the crate `pyo3-log`, which aborts the process if Python exits during a handler.
struct Logger;

static GET_LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

pub fn install(py: Python<'_>) -> PyResult<()> {
    GET_LOGGER.import(py, "logging", "getLogger")?;
    // Lower levels would make every search wait for the GIL.
    log::set_max_level(LevelFilter::Warn);
    log::set_logger(&Logger).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        let tell = |py: Python<'_>| {
            let name = record.target().replace("::", ".");
            let logger = call(GET_LOGGER.import(py, "logging", "getLogger")?, (name,))?;
            call(&logger.getattr("warning")?, (record.args().to_string(),)).map(drop)
        };
        Python::try_attach(|py| {
            let (earlier, own) = (PyErr::take(py), tell(py).err());
            earlier.or(own).into_iter().for_each(|error| error.restore(py));
        });
    }

    fn flush(&self) {}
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
