//! Collections: their changes, their searches and their files.

use std::path::PathBuf;

use clknn::{CollectionQuery, ErrorKind, NewRows};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{Matrix, signed};
use crate::elements::with_element;
use crate::engine::Engine;
use crate::exception;
use crate::interrupt::{Progress, watched, watched_change};
use crate::logging::{DroppedWithoutGil, without_gil};
use crate::results::{Indices, Matches, Neighbours, matches, neighbours};

/// A negative id is read as one past the largest, which no row has.
type Ids<'py> = PyReadonlyArray1<'py, usize>;
type Labels<'py> = PyReadonlyArray1<'py, i64>;

/// All of a search but its k or its radius: the queries, the only ids and those to leave out, one label or several for
/// each query, and the candidates.
#[derive(FromPyObject)]
struct Request<'py>(
    Matrix<'py>,
    (Option<Ids<'py>>, Option<Ids<'py>>),
    (Option<Labels<'py>>, Option<PyReadonlyArray2<'py, i64>>),
    Option<PyReadonlyArray2<'py, usize>>,
    Progress<'py>,
);

impl Request<'_> {
    fn run<'a, T: Send>(
        &'a self,
        py: Python<'_>,
        collection: &'a clknn::Collection,
        search: impl FnOnce(CollectionQuery<'a>) -> clknn::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(queries, (only, excluded), (labels, several), candidates, progress) = self;
        let mut query = collection.query(queries.points());
        if let Some(ids) = only {
            query = query.only(ids.as_array());
        }
        if let Some(labels) = labels {
            query = query.same_label(labels.as_array());
        }
        if let Some(labels) = several {
            query = query.any_label(labels.as_array());
        }
        if let Some(ids) = excluded {
            query = query.exclude(ids.as_array());
        }
        if let Some(ids) = candidates {
            query = query.candidates(ids.as_array());
        }
        watched(py, progress, |watch| search(query.on_progress(watch)))
    }
}

fn new_rows<'a>(
    points: &'a Matrix,
    ids: &'a Option<Ids>,
    labels: &'a Option<Labels>,
    column_names: Option<Vec<String>>,
    may_round: bool,
) -> NewRows<'a> {
    let mut rows = NewRows::new(points.points()).round(may_round);
    if let Some(ids) = ids {
        rows = rows.ids(ids.as_array());
    }
    if let Some(labels) = labels {
        rows = rows.labels(labels.as_array());
    }
    if let Some(names) = column_names {
        rows = rows.column_names(names);
    }
    rows
}

/// The one bad input to a look-up is an id that no row has.
fn missing_key(error: clknn::Error) -> PyErr {
    match error.kind() {
        ErrorKind::InvalidInput => PyKeyError::new_err(error.to_string()),
        _ => exception(error),
    }
}

#[pyclass(frozen, module = "clknn._native")]
pub struct Collection(DroppedWithoutGil<clknn::Collection>);

#[pymethods]
impl Collection {
    #[new]
    fn new(engine: &Engine, columns: usize, element: &str, metric: &str) -> PyResult<Self> {
        let metric = metric.parse().map_err(exception)?;
        let new =
            with_element!(element, T => clknn::Collection::new::<T>(&engine.0, columns, metric));
        Ok(Self(new.map_err(exception)?.into()))
    }

    #[staticmethod]
    fn open(
        py: Python<'_>,
        engine: &Engine,
        path: PathBuf,
        columns: Option<usize>,
        element: Option<&str>,
        metric: Option<&str>,
        is_read_only: bool,
    ) -> PyResult<Self> {
        let mut builder = clknn::Collection::open(&engine.0, path).read_only(is_read_only);
        if let Some(columns) = columns {
            builder = builder.columns(columns);
        }
        if let Some(element) = element {
            builder = with_element!(element, T => builder.element::<T>());
        }
        if let Some(metric) = metric {
            builder = builder.metric(metric.parse().map_err(exception)?);
        }
        watched(py, &None, |watch| builder.build_watched(watch).map(|opened| Self(opened.into())))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        without_gil(py, || self.0.close())?.map_err(exception)
    }

    #[staticmethod]
    fn load(py: Python<'_>, engine: &Engine, path: PathBuf, progress: Progress) -> PyResult<Self> {
        watched(py, &progress, |watch| {
            let loaded = clknn::Collection::load_with_progress(&engine.0, path, watch);
            loaded.map(|collection| Self(collection.into()))
        })
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, engine: &Engine, bytes: &[u8]) -> PyResult<Self> {
        let read = || clknn::Collection::from_bytes(&engine.0, bytes).map(|new| Self(new.into()));
        without_gil(py, read)?.map_err(exception)
    }

    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        overwrites: bool,
        progress: Progress,
    ) -> PyResult<()> {
        watched_change(py, &progress, |watch| self.0.save_watched(&path, overwrites, watch))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = without_gil(py, || self.0.to_bytes())?.map_err(exception)?;
        PyBytes::new_with(py, bytes.len(), |to| {
            to.copy_from_slice(&bytes);
            Ok(())
        })
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn column_names(&self, py: Python<'_>) -> PyResult<Option<Vec<String>>> {
        without_gil(py, || self.0.column_names())
    }

    fn element(&self) -> &'static str {
        self.0.element()
    }

    fn metric(&self) -> &'static str {
        self.0.metric().name()
    }

    /// It keeps the GIL, since the one lock that it takes is held by no thread that logs.
    fn rows(&self) -> usize {
        self.0.len()
    }

    fn next_id(&self, py: Python<'_>) -> PyResult<usize> {
        without_gil(py, || self.0.next_id())
    }

    fn contains(&self, py: Python<'_>, id: usize) -> PyResult<bool> {
        without_gil(py, || self.0.contains(id))
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        Ok(signed(py, without_gil(py, || self.0.try_ids())?.map_err(exception)?))
    }

    fn ids_with_label<'py>(&self, py: Python<'py>, label: i64) -> PyResult<Indices<'py>> {
        Ok(signed(py, without_gil(py, || self.0.ids_with_label(label))?.map_err(exception)?))
    }

    fn get<'py>(&self, py: Python<'py>, ids: Ids<'py>) -> PyResult<Bound<'py, PyAny>> {
        let ids = ids.as_array();
        with_element!(self.0.element(), T => {
            let rows = without_gil(py, || self.0.get::<T>(ids))?.map_err(missing_key)?;
            Ok(rows.into_pyarray(py).into_any())
        })
    }

    fn labels<'py>(&self, py: Python<'py>, ids: Ids<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let ids = ids.as_array();
        Ok(without_gil(py, || self.0.labels(ids))?.map_err(missing_key)?.into_pyarray(py))
    }

    #[pyo3(signature = (points, ids, labels, column_names=None, may_round=false))]
    fn add<'py>(
        &self,
        py: Python<'py>,
        points: Matrix<'py>,
        ids: Option<Ids<'py>>,
        labels: Option<Labels<'py>>,
        column_names: Option<Vec<String>>,
        may_round: bool,
    ) -> PyResult<Indices<'py>> {
        let rows = new_rows(&points, &ids, &labels, column_names, may_round);
        Ok(signed(py, watched_change(py, &None, |watch| self.0.add_watched(rows, watch))?))
    }

    #[pyo3(signature = (points, ids, labels, column_names=None, may_round=false))]
    fn upsert(
        &self,
        py: Python<'_>,
        points: Matrix,
        ids: Option<Ids>,
        labels: Option<Labels>,
        column_names: Option<Vec<String>>,
        may_round: bool,
    ) -> PyResult<()> {
        let rows = new_rows(&points, &ids, &labels, column_names, may_round);
        watched_change(py, &None, |watch| self.0.upsert_watched(rows, watch))
    }

    fn remove(&self, py: Python<'_>, ids: Ids) -> PyResult<usize> {
        let ids = ids.as_array();
        watched_change(py, &None, |watch| self.0.remove_watched(ids, watch))
    }

    fn prepare(&self, py: Python<'_>, queries: usize, k: usize) -> PyResult<()> {
        without_gil(py, || self.0.prepare(queries, k))?.map_err(exception)
    }

    /// The ids and the distances are flat, row after row.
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

    fn within<'py>(
        &self,
        py: Python<'py>,
        request: Request<'py>,
        radius: f64,
    ) -> PyResult<Matches<'py>> {
        let found = request.run(py, &self.0, |query| query.within(radius))?;
        Ok(matches(py, found))
    }
}
