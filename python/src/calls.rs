//! Calls from the library into the caller's Python code.
//!
//! When Python exits, it ends a daemon thread that wants the GIL by unwinding its stack, and that
//! aborts the process once it reaches Rust. Such a thread waits for the end here instead, as it does
//! by itself from Python 3.14 on.

use std::hint::black_box;
use std::thread;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

type Plain = unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
type Unwinding = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;

struct WaitsForEver;

impl Drop for WaitsForEver {
    fn drop(&mut self) {
        loop {
            thread::park();
        }
    }
}

pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    let arguments = arguments.into_pyobject(py).map_err(Into::into)?;
    let if_unwound = WaitsForEver;
    // SAFETY: the two types differ only in that the second lets the function unwind, which it can.
    // `black_box` hides PyO3's declaration that it cannot. The GIL is held, the objects are live, and
    // the call gives a new reference, or null with an exception set.
    unsafe {
        let invoke = black_box(std::mem::transmute::<Plain, Unwinding>(ffi::PyObject_CallObject));
        let result = invoke(function.as_ptr(), arguments.as_ptr());
        std::mem::forget(if_unwound);
        Bound::from_owned_ptr_or_err(py, result)
    }
}
