//! What `clknn.faiss` needs beside a collection.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clknn::replace::Replacement;
use numpy::{
    PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::calls::call;
use crate::logging::without_gil;

#[pyfunction]
pub fn scale_to_unit_length(py: Python<'_>, mut rows: PyReadwriteArray2<f32>) -> PyResult<()> {
    let (columns, values) = (rows.shape()[1], rows.as_slice_mut()?);
    without_gil(py, || clknn::scale_to_unit_length(values, columns))
}

/// Rounds in one pass, and gives a missing match the worst finite distance. Between rows of f32, only
/// a missing match is infinitely far in f64.
#[pyfunction]
pub fn faiss_distances<'py>(
    exact: PyReadonlyArrayDyn<'py, f64>,
    negates: bool,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    // NumPy's own constructor raises a `MemoryError`, where the crate's would panic.
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let empty = EMPTY.import(exact.py(), "numpy", "empty")?;
    let rounded = call(empty, (exact.shape(), "f"))?.cast_into::<PyArrayDyn<f32>>()?;
    let (mut writable, _mode) = (rounded.try_readwrite()?, clknn::StandardMode::enter());
    for (to, &distance) in writable.as_slice_mut()?.iter_mut().zip(exact.as_slice()?) {
        let finite = if distance == f64::INFINITY { f32::MAX } else { distance as f32 };
        // Unlike negation, subtraction makes no -0.
        *to = if negates { 0.0 - finite } else { finite };
    }
    Ok(rounded)
}

/// A file that takes its path only when it is whole and on the disk.
#[pyclass(module = "clknn._native")]
pub struct NewFile {
    path: PathBuf,
    unfinished: Option<(Replacement, File)>,
}

/// Python picks the subclass by the code.
fn os_error(error: io::Error, path: &Path) -> PyErr {
    let message = format!("{}: {error}", path.display());
    match error.raw_os_error() {
        Some(code) => PyOSError::new_err((code, message, None::<String>, code)),
        None => io::Error::new(error.kind(), message).into(),
    }
}

#[pymethods]
impl NewFile {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let begun = Replacement::begin(&path).map_err(|error| os_error(error, &path))?;
        Ok(Self { path, unfinished: Some(begun) })
    }

    fn write(&mut self, py: Python<'_>, bytes: &[u8]) -> PyResult<()> {
        let write = || self.unfinished.as_mut().ok_or_else(ended)?.1.write_all(bytes);
        without_gil(py, write)?.map_err(|error| os_error(error, &self.path))
    }

    fn commit(&mut self, py: Python<'_>) -> PyResult<()> {
        let commit = || {
            let (replacement, file) = self.unfinished.take().ok_or_else(ended)?;
            replacement.commit_durably(file)
        };
        without_gil(py, commit)?.map_err(|error| os_error(error, &self.path))
    }

    /// Deletes it, unless it was committed.
    fn discard(&mut self) {
        // Windows deletes no file that is open.
        drop(self.unfinished.take().map(|(replacement, _file)| replacement));
    }
}

fn ended() -> io::Error {
    io::Error::other("the new file was committed or discarded")
}
