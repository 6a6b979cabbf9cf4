//! The index: points made ready for searching.

use std::fmt;
use std::sync::Arc;

use crate::search::{DeviceReplica, Replica};
use crate::{
    Device, Engine, Error, ErrorKind, Metric, Neighbours, PointSource, Points, Queries, Query,
};
use crate::{Result, Strategy};

pub(crate) enum Input<'a> {
    Borrowed(Points<'a>),
    Shared(Arc<dyn PointSource>),
}

/// Options for an [`Index`], from [`Engine::index`].
#[must_use]
pub struct IndexBuilder<'a> {
    engine: Engine,
    input: Input<'a>,
    metric: Metric,
    strategy: Strategy,
}

/// Points that are built once and searched often, by any number of threads at once.
pub struct Index {
    pub(crate) engine: Engine,
    pub(crate) replicas: Vec<(Device, Replica)>,
    rows: usize,
    columns: usize,
    metric: Metric,
}

impl<'a> IndexBuilder<'a> {
    pub(crate) fn new(engine: Engine, input: Input<'a>) -> Self {
        Self { engine, input, metric: Metric::default(), strategy: Strategy::default() }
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
    /// If there are no points, a value is not finite, a forced strategy does not run on a device,
    /// or the driver fails.
    pub fn build(self) -> Result<Index> {
        let Self { engine, input, metric, strategy } = self;
        let (points, mut shared) = match &input {
            Input::Borrowed(points) => (*points, None),
            Input::Shared(source) => (source.points(), Some(source.clone())),
        };
        engine.check_process()?;
        points.check("points")?;
        if points.rows() == 0 {
            return Err(Error::invalid("there are 0 points; an index needs at least 1"));
        }

        let mut share = || match &shared {
            Some(source) => Ok(source.clone()),
            None => Ok(shared.insert(points.to_shared()?).clone()),
        };
        let mut replicas = Vec::new();
        for (device, accelerator) in engine.devices().iter().zip(engine.accelerators()) {
            let replica = match (accelerator, strategy) {
                (Some(accelerator), _) => Replica::Device(DeviceReplica::build(
                    accelerator,
                    points,
                    strategy,
                    &mut share,
                )?),
                (None, Strategy::Auto | Strategy::Exact) => Replica::Host(share()?),
                (None, _) => {
                    let message =
                        format!("the {strategy} strategy needs an OpenCL device, not host");
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            };
            replicas.push((device.clone(), replica));
        }
        Ok(Index { engine, replicas, rows: points.rows(), columns: points.columns(), metric })
    }
}

impl Index {
    /// The number of points.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How distance is defined.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The engine that it lives on.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Finds the `k` nearest points for each query. Short for `query(queries).nearest(k)`.
    ///
    /// # Errors
    /// As [`Query::nearest`].
    pub fn search<'a>(&'a self, queries: impl Into<Queries<'a>>, k: usize) -> Result<Neighbours> {
        self.query(queries).nearest(k)
    }

    /// Starts a search with options. The queries may differ in type from the points.
    pub fn query<'a>(&'a self, queries: impl Into<Queries<'a>>) -> Query<'a> {
        Query::new(self, queries.into())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("rows", &self.rows)
            .field("columns", &self.columns)
            .field("metric", &self.metric)
            .field("engine", &self.engine)
            .finish()
    }
}
