//! What `clknn.faiss` needs beside a collection.

use std::path::PathBuf;

use numpy::{
    PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::calls::call;
use crate::exception;
use crate::logging::without_gil;

#[pyfunction]
pub fn scale_to_unit_length(py: Python<'_>, mut rows: PyReadwriteArray2<f32>) -> PyResult<()> {
    let (columns, values) = (rows.shape()[1], rows.as_slice_mut()?);
    without_gil(py, || clknn::scale_to_unit_length(values, columns))
}

#[pyfunction]
pub fn faiss_distances<'py>(
    exact: PyReadonlyArrayDyn<'py, f64>,
    negates: bool,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    // NumPy's own constructor raises a `MemoryError`, where the crate's would panic.
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let empty = EMPTY.import(exact.py(), "numpy", "empty")?;
    let rounded = call(empty, (exact.shape(), "f"))?.cast_into::<PyArrayDyn<f32>>()?;
    clknn::round_distances(exact.as_slice()?, rounded.try_readwrite()?.as_slice_mut()?, negates);
    Ok(rounded)
}

/// Saves a collection's file, whose blocks `next_block` gives until one is empty.
#[pyfunction]
pub fn save_blocks(py: Python<'_>, path: PathBuf, next_block: Py<PyAny>) -> PyResult<()> {
    let mut raised = None;
    let block = |py: Python<'_>| Ok(call(next_block.bind(py), ())?.extract::<&[u8]>()?.to_vec());
    let next = || Python::try_attach(block)?.map_err(|error: PyErr| raised = Some(error)).ok();
    let blocks = std::iter::repeat_with(next)
        .take_while(|own| own.as_ref().is_none_or(|own| !own.is_empty()));
    let saved = without_gil(py, || clknn::Collection::save_pieces(&path, blocks))?;
    raised.map_or(saved.map_err(exception), Err)
}
