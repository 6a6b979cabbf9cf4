//! Small calls on plain arrays, for which Python's own checks would take longer than the search. Each
//! gives `None` unless it has the answer, and the package then takes its usual way.

use clknn::ndarray::{Axis, Ix1, Ix2, Ix3, IxDyn};
use clknn::{Element, Input, f16};
use numpy::{PyArray, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use crate::logging::without_gil;

/// The indices, the distances, and the report's strategy, rescored pairs and exact queries.
pub type Answer<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, (&'static str, u64, u64));

/// One query is at most so long if it goes down a tree, and has at most so many results.
const MOST_COLUMNS: usize = 16;
const MOST_K: usize = 1024;

/// Evaluates `$body` with `$view` as a view of the array, if that has a type of coordinate.
macro_rules! with_view {
    ($array:expr, $dimension:ty, $view:ident => $body:expr) => {
        with_view!(@ $array, $dimension, $view, $body, f32, f64, f16, u8, i8)
    };
    (@ $array:expr, $dimension:ty, $view:ident, $body:expr, $($type:ty),*) => {
        $(if let Ok(typed) = $array.cast::<PyArray<$type, $dimension>>() {
            // SAFETY: the array is aligned and outlives the view. This module changes no array of the
            // caller's, and that no other thread does during a call is the caller's duty.
            let $view = unsafe { typed.as_array() };
            Some($body)
        } else)* {
            None
        }
    };
}

fn plain<'a, 'py>(values: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, PyUntypedArray>> {
    let array = values.cast_exact::<PyUntypedArray>().ok()?;
    (array.is_aligned() && !array.is_empty()).then_some(array)
}

fn input<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Option<Input<'a>> {
    match array.ndim() {
        1 => with_view!(array, Ix1, row => row.insert_axis(Axis(0)).into()),
        2 => with_view!(array, Ix2, rows => rows.into()),
        // Any other batch would be copied, perhaps in vain.
        3 if array.is_c_contiguous() => with_view!(array, Ix3, clouds => clouds.into()),
        _ => None,
    }
}

/// The k and the radius, if they are plain numbers.
fn limits(k: &Bound<'_, PyAny>, radius: &Bound<'_, PyAny>) -> Option<(usize, f64)> {
    Some((k.cast_exact::<PyInt>().ok()?.extract().ok()?, radius.cast::<PyFloat>().ok()?.value()))
}

/// Copies flat results into the shape of the queries, with k in the place of the last length. For so
/// few, that is faster than handing their memory over.
fn shaped<'py, T: numpy::Element + Copy>(
    queries: &Bound<'py, PyUntypedArray>,
    k: usize,
    values: &[T],
) -> Bound<'py, PyAny> {
    let mut shape = IxDyn(queries.shape());
    shape[queries.ndim() - 1] = k;
    let array = PyArrayDyn::zeros(queries.py(), shape, false);
    // SAFETY: the array is new, so nothing else refers to it.
    unsafe { array.as_slice_mut() }.expect("a new array has no gaps").copy_from_slice(values);
    array.into_any()
}

fn answer<'py>(
    (queries, k): (&Bound<'py, PyUntypedArray>, usize),
    (indices, distances): (&[usize], &[f64]),
    report: (&'static str, u64, u64),
) -> Answer<'py> {
    let signed = bytemuck::cast_slice::<usize, isize>(indices);
    (shaped(queries, k, signed), shaped(queries, k, distances), report)
}

pub fn search_once<'py>(
    engine: &clknn::Engine,
    [points, queries, metric, k, radius]: [&Bound<'py, PyAny>; 5],
) -> PyResult<Option<Answer<'py>>> {
    let arguments = || {
        let (points, queries) = (plain(points).filter(|own| own.ndim() > 1)?, plain(queries)?);
        let metric: clknn::Metric =
            metric.extract::<std::borrow::Cow<'_, str>>().ok()?.parse().ok()?;
        Some((queries, [input(points)?, input(queries)?], metric, limits(k, radius)?))
    };
    let Some((queries, both, metric, limits)) = arguments() else { return Ok(None) };
    let found = without_gil(queries.py(), || engine.search_if_brief(both, metric, limits))?;
    Ok(found.map(|found| {
        let report = found.report();
        let report = (report.strategy().name(), report.rescored(), report.exact_queries());
        let (indices, distances) = found.into_arrays();
        let flat = (indices.into_raw_vec_and_offset().0, distances.into_raw_vec_and_offset().0);
        answer((queries, limits.0), (&flat.0, &flat.1), report)
    }))
}

pub fn search_in_tree<'py>(
    index: &clknn::Index,
    [query, k, radius]: [&Bound<'py, PyAny>; 3],
) -> PyResult<Option<Answer<'py>>> {
    fn search<'py, T: Element>(
        (index, query): (&clknn::Index, &Bound<'py, PyUntypedArray>),
        values: Option<&[T]>,
        (k, radius): (usize, f64),
    ) -> PyResult<Option<Answer<'py>>> {
        let Some(values) = values else { return Ok(None) };
        let (mut indices, mut distances) = (vec![0; k], vec![0.0; k]);
        let search = || index.search_in_tree(values, radius, &mut indices, &mut distances);
        let scored = without_gil(query.py(), search)?;
        let report = |scored| (clknn::Strategy::Pruned.name(), scored, 0);
        Ok(scored.map(|scored| answer((query, k), (&indices, &distances), report(scored))))
    }

    let query =
        plain(query).filter(|own| matches!(own.shape(), [..=MOST_COLUMNS] | [1, ..=MOST_COLUMNS]));
    let (Some(query), Some(limits @ (..=MOST_K, _))) = (query, limits(k, radius)) else {
        return Ok(None);
    };
    let found = match query.ndim() {
        1 => with_view!(query, Ix1, row => search((index, query), row.to_slice(), limits)?),
        _ => with_view!(query, Ix2, row => search((index, query), row.to_slice(), limits)?),
    };
    Ok(found.flatten())
}
