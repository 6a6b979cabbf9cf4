//! Lends the library's floating-point mode to the conversions that Python does.

use pyo3::prelude::*;

/// It takes no function to call, since a daemon thread that Python ends under a frame of Rust's
/// aborts the process.
#[pyclass(module = "clknn._native")]
pub struct StandardMode(Option<clknn::StandardMode>);

#[pymethods]
impl StandardMode {
    #[new]
    fn enter() -> Self {
        Self(Some(clknn::StandardMode::enter()))
    }

    fn leave(&mut self) {
        self.0 = None;
    }
}
