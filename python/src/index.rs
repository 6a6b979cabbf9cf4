//! Indexes and their searches.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Rows, hook_data, signed};
use crate::brief::{Answer, search_in_tree};
use crate::elements::with_element;
use crate::engine::Engine;
use crate::exception;
use crate::in_place::in_place;
use crate::interrupt::{Progress, watched};
use crate::logging::{DroppedWithoutGil, without_gil};
use crate::results::{Distances, Indices, Matches, Neighbours, matches, neighbours};

type Labels<'py> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>);

#[pyclass(frozen, module = "clknn._native")]
pub struct Hook(clknn::Hook);

#[pymethods]
impl Hook {
    #[new]
    fn new(body: &str, data: &Bound<'_, PyDict>) -> PyResult<Self> {
        // SAFETY: `clknn.Hook` passes the same duty on to its caller, as `ctypes` does.
        let mut hook = unsafe { clknn::Hook::new(body) };
        for (name, array) in data {
            let name: String = name.extract()?;
            let values = hook_data(&array).ok_or_else(|| {
                PyTypeError::new_err(format!(
                    "a hook's data {name:?} must be a scalar or a 1-D or 2-D array, of float64, \
                     float32, bool, or integers of 8, 32 or 64 bits"
                ))
            })?;
            hook.set(&name, values);
        }
        Ok(Self(hook))
    }
}

/// All of a search but its k or its radius.
#[derive(FromPyObject)]
struct Request<'py> {
    /// `None` for the index's own points.
    queries: Option<Rows<'py>>,
    include_self: bool,
    pad: bool,
    radii: Option<PyReadonlyArray1<'py, f64>>,
    mask: Option<PyReadonlyArray1<'py, bool>>,
    same_label: Option<Labels<'py>>,
    other_labels: Option<Labels<'py>>,
    candidates: Option<PyReadonlyArray2<'py, usize>>,
    pre_hook: Option<Bound<'py, Hook>>,
    post_hook: Option<Bound<'py, Hook>>,
    progress: Progress<'py>,
}

impl Request<'_> {
    fn query<'a>(&'a self, index: &'a clknn::Index) -> PyResult<clknn::Query<'a>> {
        let mut query = match &self.queries {
            None => index.query_self().include_self(self.include_self),
            Some(rows) => match (index.query(rows.matrix.points()), rows.batch, rows.offsets()?) {
                (query, Some(clouds), _) => query.batch(clouds),
                (query, _, Some(offsets)) => query.offsets(offsets),
                (query, None, None) => query,
            },
        };
        query = query.pad(self.pad);
        if let Some(radii) = &self.radii {
            query = query.max_distances(radii.as_array());
        }
        if let Some(mask) = &self.mask {
            query = query.filter(mask.as_array());
        }
        if let Some((points, queries)) = &self.same_label {
            query = query.same_label(points.as_array(), queries.as_array());
        }
        if let Some((points, queries)) = &self.other_labels {
            query = query.other_labels(points.as_array(), queries.as_array());
        }
        if let Some(rows) = &self.candidates {
            query = query.candidates(rows.as_array());
        }
        if let Some(hook) = &self.pre_hook {
            query = query.pre_hook(&hook.get().0);
        }
        if let Some(hook) = &self.post_hook {
            query = query.post_hook(&hook.get().0);
        }
        Ok(query)
    }

    fn run<'a, T: Send>(
        &'a self,
        py: Python<'_>,
        index: &'a clknn::Index,
        search: impl FnOnce(clknn::Query<'a>) -> clknn::Result<T> + Send,
    ) -> PyResult<T> {
        let query = self.query(index)?;
        watched(py, &self.progress, |watch| search(query.on_progress(watch)))
    }
}

#[pyclass(frozen, module = "clknn._native")]
pub struct Index(DroppedWithoutGil<clknn::Index>);

#[pymethods]
impl Index {
    #[new]
    fn new(
        py: Python<'_>,
        engine: &Engine,
        points: Rows<'_>,
        metric: &str,
        strategy: &str,
        admission: (Option<Vec<f64>>, bool),
        holding: (bool, bool),
    ) -> PyResult<Self> {
        let ((box_lengths, skips_invalid), (copies, is_kept)) = (admission, holding);
        let builder = match copies && is_kept {
            true => engine.0.index(points.matrix.points()),
            false => engine.0.index_shared(in_place(&points.matrix)),
        };
        let builder = builder
            .metric(metric.parse().map_err(exception)?)
            .strategy(strategy.parse().map_err(exception)?)
            .skip_invalid(skips_invalid)
            .used_once(!is_kept)
            .checked_by_its_search();
        let builder =
            box_lengths.iter().fold(builder, |builder, lengths| builder.periodic(lengths));
        let builder = match (points.batch, points.offsets()?) {
            (Some(clouds), _) => builder.batch(clouds),
            (_, Some(offsets)) => builder.offsets(offsets),
            (None, None) => builder,
        };
        without_gil(py, || builder.build().map(|index| Self(index.into())))?.map_err(exception)
    }

    fn metric(&self) -> &'static str {
        self.0.metric().name()
    }

    fn copy_points<'py>(&self, py: Python<'py>, element: &str) -> PyResult<Bound<'py, PyAny>> {
        with_element!(element, T => {
            let points = without_gil(py, || self.0.copy_points::<T>())?.map_err(exception)?;
            Ok(points.into_pyarray(py).into_any())
        })
    }

    fn prepare(&self, py: Python<'_>, queries: usize, k: usize) -> PyResult<()> {
        without_gil(py, || self.0.prepare(queries, k))?.map_err(exception)
    }

    fn count_hits(
        &self,
        py: Python<'_>,
        request: Request<'_>,
        found: PyReadonlyArray2<'_, usize>,
    ) -> PyResult<usize> {
        let found = found.as_array();
        request.run(py, &self.0, |query| query.count_hits(found).map(|[hits, _]| hits))
    }

    fn nearest<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        k: usize,
        max_distance: f64,
    ) -> PyResult<Neighbours<'py>> {
        let found =
            request.run(py, &self.0, |query| query.max_distance(max_distance).nearest(k))?;
        Ok(neighbours(py, found))
    }

    fn search_in_tree<'py>(
        &self,
        query: &Bound<'py, PyAny>,
        k: &Bound<'py, PyAny>,
        max_distance: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Answer<'py>>> {
        search_in_tree(&self.0, [query, k, max_distance])
    }

    fn within<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radius: f64,
    ) -> PyResult<Matches<'py>> {
        let found = request.run(py, &self.0, |query| query.within(radius))?;
        Ok(matches(py, found))
    }

    fn count<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radius: f64,
    ) -> PyResult<Indices<'py>> {
        let found = request.run(py, &self.0, |query| query.count(radius))?;
        Ok(signed(py, found.into_vec()))
    }

    fn pair_counts<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radii: Vec<f64>,
    ) -> PyResult<Indices<'py>> {
        let found = request.run(py, &self.0, |query| query.pair_counts(&radii))?;
        Ok(signed(py, found.into_vec()))
    }

    /// The indices are flat, pair after pair.
    fn pairs<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radius: f64,
        has_distances: bool,
    ) -> PyResult<(Indices<'py>, Distances<'py>)> {
        let pairs =
            if has_distances { clknn::Query::pairs_with_distances } else { clknn::Query::pairs };
        let (indices, distances) =
            request.run(py, &self.0, |query| pairs(query, radius))?.into_parts();
        Ok((signed(py, indices.into_raw_vec_and_offset().0), distances.into_pyarray(py)))
    }

    fn clusters<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radius: f64,
        min_points: usize,
    ) -> PyResult<Indices<'py>> {
        let found = request.run(py, &self.0, |query| query.clusters(radius, min_points))?;
        Ok(signed(py, found.into_vec()))
    }
}
