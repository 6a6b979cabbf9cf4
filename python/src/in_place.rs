//! A NumPy array that an index keeps reading where it lies.

use std::sync::Arc;

use clknn::ndarray::{Ix2, RawArrayView};
use clknn::{PointSource, Points};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::Matrix;

struct InPlace<T> {
    view: RawArrayView<T, Ix2>,
    /// It keeps the memory alive.
    _array: Py<PyAny>,
}

// SAFETY: the view is only read, its values are plain numbers, and a `Py` may go to any thread.
unsafe impl<T: Sync> Send for InPlace<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for InPlace<T> {}

impl<T: clknn::Element> PointSource for InPlace<T> {
    fn points(&self) -> Points<'_> {
        // SAFETY: it was made from a valid view of the array, which is still alive. That the array
        // does not change is the duty that `copy=False` puts on its caller.
        unsafe { self.view.deref_into_view() }.into()
    }
}

pub fn in_place(matrix: &Matrix<'_>) -> Arc<dyn PointSource> {
    fn keep<T: clknn::Element + numpy::Element>(
        array: &PyReadonlyArray2<T>,
    ) -> Arc<dyn PointSource> {
        Arc::new(InPlace {
            view: array.as_array().raw_view(),
            _array: array.as_any().clone().unbind(),
        })
    }
    match matrix {
        Matrix::F32(array) => keep(array),
        Matrix::F64(array) => keep(array),
        Matrix::F16(array) => keep(array),
        Matrix::U8(array) => keep(array),
        Matrix::I8(array) => keep(array),
    }
}
