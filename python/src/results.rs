//! Results in the forms that Python takes, with no copy.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::signed;

pub type Indices<'py> = Bound<'py, PyArray1<isize>>;
pub type Distances<'py> = Bound<'py, PyArray1<f64>>;

/// The indices and the distances are flat, row after row.
pub type Neighbours<'py> = (Indices<'py>, Distances<'py>, Report);
/// The offsets come first.
pub type Matches<'py> = (Indices<'py>, Indices<'py>, Distances<'py>, Report);

/// The fields of `clknn.Report`.
#[derive(IntoPyObject)]
pub struct Report {
    device: String,
    route: String,
    strategy: &'static str,
    kernel_ms: Vec<(&'static str, f64)>,
    rescored: u64,
    stepped_down: u64,
    exact_queries: u64,
    scratch_bytes: u64,
}

impl From<&clknn::Report> for Report {
    fn from(report: &clknn::Report) -> Self {
        let times = report.kernel_times().iter();
        Self {
            device: report.device().into(),
            route: report.route().into(),
            strategy: report.strategy().name(),
            kernel_ms: times.map(|(stage, time)| (*stage, time.as_secs_f64() * 1e3)).collect(),
            rescored: report.rescored(),
            stepped_down: report.stepped_down(),
            exact_queries: report.exact_queries(),
            scratch_bytes: report.scratch_bytes(),
        }
    }
}

pub fn neighbours(py: Python<'_>, found: clknn::Neighbours) -> Neighbours<'_> {
    let report = found.report().into();
    let (indices, distances) = found.into_arrays();
    let (indices, _) = indices.into_raw_vec_and_offset();
    let (distances, _) = distances.into_raw_vec_and_offset();
    (signed(py, indices), distances.into_pyarray(py), report)
}

pub fn matches(py: Python<'_>, found: clknn::Matches) -> Matches<'_> {
    let report = found.report().into();
    let (offsets, indices, distances) = found.into_vecs();
    (signed(py, offsets), signed(py, indices), distances.into_pyarray(py), report)
}
