//! NumPy arrays in and out, without copies.

use clknn::{HookData, Points, f16};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// An aligned matrix with any strides.
pub enum Matrix<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    F16(PyReadonlyArray2<'py, f16>),
    U8(PyReadonlyArray2<'py, u8>),
    I8(PyReadonlyArray2<'py, i8>),
}

/// The derived conversion makes an exception for each type that it tries, which takes longer than a
/// search for one query.
impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        macro_rules! try_types {
            ($($variant:ident),*) => {$(
                if let Ok(array) = array.cast::<PyArray2<_>>() {
                    return Ok(Self::$variant(array.try_readonly()?));
                }
            )*};
        }
        try_types!(F32, F64, F16, U8, I8);
        Err(PyTypeError::new_err("the rows are not a matrix of a type that clknn reads"))
    }
}

impl Matrix<'_> {
    pub fn points(&self) -> Points<'_> {
        match self {
            Self::F32(array) => array.as_array().into(),
            Self::F64(array) => array.as_array().into(),
            Self::F16(array) => array.as_array().into(),
            Self::U8(array) => array.as_array().into(),
            Self::I8(array) => array.as_array().into(),
        }
    }
}

/// Points or queries, and how they divide into clouds.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    pub matrix: Matrix<'py>,
    pub batch: Option<usize>,
    offsets: Option<PyReadonlyArray1<'py, usize>>,
}

impl Rows<'_> {
    pub fn offsets(&self) -> PyResult<Option<&[usize]>> {
        Ok(self.offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?)
    }
}

/// Reading the same memory as signed makes `NO_MATCH` into -1.
pub fn signed(py: Python<'_>, indices: Vec<usize>) -> Bound<'_, PyArray1<isize>> {
    bytemuck::cast_vec::<usize, isize>(indices).into_pyarray(py)
}

/// Copies an array of 0, 1 or 2 dimensions, if a hook can read its type.
pub fn hook_data(array: &Bound<'_, PyAny>) -> Option<HookData> {
    macro_rules! try_types {
        ($($type:ty),*) => {$(
            if let Ok(scalar) = array.extract::<numpy::PyReadonlyArray0<$type>>() {
                return Some(scalar.as_array()[()].into());
            } else if let Ok(vector) = array.extract::<PyReadonlyArray1<$type>>() {
                return Some(vector.as_array().into());
            } else if let Ok(matrix) = array.extract::<PyReadonlyArray2<$type>>() {
                return Some(matrix.as_array().into());
            }
        )*};
    }
    try_types!(f64, f32, i64, u64, i32, u32, i8, u8);
    None
}
