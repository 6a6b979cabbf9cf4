//! The index: points made ready for searching.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::engine::Engine;
use super::input::{CheckedInput, Input};
use super::neighbours::Neighbours;
use super::query::Query;
use crate::index::{Origin, Replicas, Rows, prepare};
use crate::model::{
    Division, Error, Hook, Metric, Report, Result, Role, RowForm, Strategy, in_standard_mode, lock,
};
use crate::search::{Blueprint, build_replicas};

/// Options for an [`Index`], from [`Engine::index`].
#[derive(Debug)]
#[must_use]
pub struct IndexBuilder<'a> {
    engine: Engine,
    input: Input<'a>,
    metric: Metric,
    strategy: Strategy,
}

/// Points that are built once and searched often, by any number of threads at once.
pub struct Index {
    engine: Engine,
    columns: usize,
    strategy: Strategy,
    pub(crate) replicas: Arc<Replicas>,
    /// The caller's values, where the replicas hold others.
    originals: Option<Rows<'static>>,
    /// The points as the latest pre hook maps them.
    mapped: Mutex<Option<(Hook, Arc<Replicas>)>>,
}

impl<'a> IndexBuilder<'a> {
    pub(crate) fn new(engine: Engine, input: Input<'a>) -> Self {
        Self { engine, input, metric: Metric::default(), strategy: Strategy::default() }
    }

    /// Divides the points into so many clouds of equal size, as a 3-D array does.
    ///
    /// Each cloud of queries is searched in its own cloud of points, and indices count from the
    /// start of that cloud.
    pub fn batch(mut self, clouds: usize) -> Self {
        self.input.division = Division::Equal(clouds);
        self
    }

    /// Divides the points into clouds of any size: cloud `i` is rows `offsets[i]..offsets[i + 1]`.
    ///
    /// Each cloud of queries is searched in its own cloud of points. Indices are rows of the whole.
    pub fn offsets(mut self, offsets: &'a [usize]) -> Self {
        self.input.division = Division::Offsets(offsets);
        self
    }

    /// How distance is defined. The default is Euclidean.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metric = metric;
        self
    }

    /// Forces a strategy, for tests and measurements. The default picks the fastest.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.strategy = strategy;
        self
    }

    /// Checks the points and moves them to each of the engine's devices.
    ///
    /// # Errors
    /// If there are no points, a value is not finite, the metric refuses a row, the offsets do not
    /// ascend from 0 to the number of rows, a forced strategy does not apply, or the driver fails.
    pub fn build(self) -> Result<Index> {
        in_standard_mode(|| self.check_and_build())
    }

    fn check_and_build(self) -> Result<Index> {
        let Self { engine, input, metric, strategy } = self;
        engine.check_process()?;
        let CheckedInput { rows: mut points, origin, clouds } =
            input.check(&engine, metric, Role::Points)?;
        if points.rows() == 0 {
            return Err(Error::invalid("there are 0 points; an index needs at least 1"));
        }
        let originals =
            (metric.definition().form == RowForm::Degrees).then(|| points.keep()).transpose()?;
        let (columns, report) = (points.columns(), &mut Report::for_times());
        let points = prepare(points, origin, metric, None, report)?;
        let blueprint = Blueprint { metric, strategy, clouds: clouds.into() };
        let replicas = build_replicas(engine.opened(), points, blueprint, report)?;
        log::debug!("the build's kernels took {:?}", report.kernel_times());
        let (replicas, mapped) = (replicas.into(), Mutex::default());
        Ok(Index { engine, columns, strategy, replicas, originals, mapped })
    }
}

impl Index {
    /// The number of points, in all clouds together.
    pub fn rows(&self) -> usize {
        self.replicas.clouds.total_rows()
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How distance is defined.
    pub fn metric(&self) -> Metric {
        self.replicas.space.metric
    }

    /// The engine that it lives on.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Finds the `k` nearest points for each query. Short for `query(queries).nearest(k)`.
    ///
    /// # Errors
    /// As [`Query::nearest`].
    pub fn search<'a>(&'a self, queries: impl Into<Input<'a>>, k: usize) -> Result<Neighbours> {
        self.query(queries).nearest(k)
    }

    /// Starts a search with options. The queries may differ in type from the points.
    pub fn query<'a>(&'a self, queries: impl Into<Input<'a>>) -> Query<'a> {
        Query::new(self, Some(queries.into()))
    }

    /// Finds each point's `k` nearest other points. Short for `query_self().nearest(k)`.
    ///
    /// # Errors
    /// As [`Query::nearest`].
    pub fn graph(&self, k: usize) -> Result<Neighbours> {
        self.query_self().nearest(k)
    }

    /// Starts a search whose queries are the points themselves.
    ///
    /// Each leaves itself out, by its index, so it still finds its copies.
    pub fn query_self(&self) -> Query<'_> {
        Query::new(self, None)
    }

    /// The points as a pre hook maps them. They are kept until a search has another hook or other data.
    pub(crate) fn mapped_by(&self, hook: &Hook, report: &mut Report) -> Result<Arc<Replicas>> {
        let mut mapped = lock(&self.mapped);
        // Taking the old ones first frees their memory for the new.
        let replicas = match mapped.take().filter(|(known, _)| known == hook) {
            Some((_, replicas)) => replicas,
            None => {
                let points = self
                    .originals
                    .clone()
                    .map_or_else(|| self.replicas.points(0..self.rows()), Ok)?;
                let origin = Origin { role: Role::Points, first_row: 0, is_finite: true };
                let (metric, clouds) = (self.metric(), self.replicas.clouds.clone());
                let points = prepare(points, origin, metric, self.engine.mapping(hook), report)?;
                let blueprint = Blueprint { metric, strategy: self.strategy, clouds };
                build_replicas(self.engine.opened(), points, blueprint, report)?.into()
            }
        };
        Ok(mapped.insert((hook.clone(), replicas)).1.clone())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("rows", &self.rows())
            .field("columns", &self.columns)
            .field("metric", &self.metric())
            .field("engine", &self.engine)
            .finish()
    }
}
