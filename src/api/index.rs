//! The index: points made ready for searching.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::admission::{Admission, Admitted};
use super::engine::Engine;
use super::holes::Holes;
use super::input::{CheckedInput, Input};
use super::neighbours::Neighbours;
use super::periodic_box::PeriodicBox;
use super::query::Query;
use super::standby::Standby;
use crate::host::HostShard;
use crate::index::{HostRows, Origin, Replica, Replicas, Rows, prepare};
use crate::model::{
    Division, Error, Hook, Metric, Periodic, PointSource, Report, Result, Role, RowForm, Space,
    Strategy,
};
use crate::plan::Load;
use crate::search::{Blueprint, Searches, build_for_load, build_replicas};
use crate::system::{in_standard_mode, lock};

/// Points up to this size are copied on the host, in case their searches turn out to be small.
const MOST_BYTES_COPIED_IN_CASE: usize = 64 << 20;

/// Options for an [`Index`], from [`Engine::index`].
#[derive(Debug)]
#[must_use]
pub struct IndexBuilder<'a> {
    engine: Engine,
    input: Input<'a>,
    metric: Metric,
    strategy: Strategy,
    box_lengths: Option<Vec<f64>>,
    skips_invalid: bool,
    /// The number of queries and the k of its only search, if that is known.
    only_search: Option<(usize, usize)>,
}

/// Points that are built once and searched often, by any number of threads at once.
pub struct Index {
    engine: Engine,
    columns: usize,
    strategy: Strategy,
    pub(crate) replicas: Arc<Replicas>,
    /// If `replicas` is the host in the device's place, the device's own, once it has been needed.
    deferred: Option<Mutex<Option<Arc<Replicas>>>>,
    /// The caller's values, where the replicas hold others.
    originals: Option<Rows<'static>>,
    pub(super) admission: Admission,
    holes: Option<Holes>,
    /// The points on the host, if they lie in a periodic box.
    boxed_points: Option<Arc<dyn PointSource>>,
    /// The points as the latest pre hook maps them.
    mapped: Mutex<Option<(Hook, Arc<Replicas>)>>,
}

impl<'a> IndexBuilder<'a> {
    pub(crate) fn new(engine: Engine, input: Input<'a>) -> Self {
        let (metric, strategy, box_lengths, skips_invalid, only_search) = Default::default();
        Self { engine, input, metric, strategy, box_lengths, skips_invalid, only_search }
    }

    /// Builds what one search of so many queries needs, and no more.
    pub(super) fn for_search(self, queries: usize, k: usize) -> Self {
        Self { only_search: Some((queries, k)), ..self }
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

    /// Puts the points and the queries in a box that wraps around, with a length for each column.
    ///
    /// In a column of length `L`, every value must be in `[0, L)`, and a difference is taken the
    /// shorter way round. A column of length 0 does not wrap.
    pub fn periodic(mut self, lengths: &[f64]) -> Self {
        self.box_lengths = Some(lengths.to_vec());
        self
    }

    /// Whether points and queries with a NaN or an infinity match nothing, and keep their numbers.
    /// By default they are an error.
    pub fn skip_invalid(mut self, skips_invalid: bool) -> Self {
        self.skips_invalid = skips_invalid;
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
    /// ascend from 0 to the number of rows, a point is outside the periodic box, a forced strategy
    /// does not apply, or the driver fails.
    pub fn build(self) -> Result<Index> {
        in_standard_mode(|| self.check_and_build())
    }

    fn check_and_build(self) -> Result<Index> {
        let Self { engine, input, metric, strategy, box_lengths, skips_invalid, only_search } =
            self;
        let CheckedInput { rows: points, origin, clouds, is_uploaded } =
            input.check(&engine, metric, Role::Points)?;
        if points.rows() == 0 {
            return Err(Error::invalid("there are 0 points; an index needs at least 1"));
        }
        let periodic_box = match box_lengths {
            Some(lengths) => PeriodicBox::new(lengths, points.columns(), metric)?,
            None => None,
        };
        let admission = Admission { metric, periodic_box, skips_invalid };
        let Admitted { rows: mut points, origin, holes } = admission.admit(points, origin)?;
        let originals =
            (metric.definition().form == RowForm::Degrees).then(|| points.keep()).transpose()?;
        let (columns, report) = (points.columns(), &mut Report::for_times());
        let mut points = admission.prepare(points, origin, None, report)?;
        let boxed_points = admission.periodic_box.as_ref().map(|_| points.share()).transpose()?;
        let blueprint = Blueprint { metric, strategy, clouds: clouds.into() };
        let standby = engine.standby().filter(|standby| {
            !is_uploaded
                && strategy == Strategy::Auto
                && starts_on_host(&engine, standby, &points, &blueprint)
        });
        let devices = standby.map_or_else(|| engine.opened(), |standby| Ok(&standby.host))?;
        let space = Space { metric, columns: points.columns() };
        let load = Load::expected(space, points.element(), &blueprint.clouds);
        let searches = only_search.map_or(Searches::Like(load), |(queries, k)| {
            Searches::Only(Load { queries: queries.max(1), k: k.clamp(1, points.rows()), ..load })
        });
        let (replicas, deferred) = (
            build_for_load(devices, points, blueprint, searches, report)?,
            standby.map(|_| Mutex::default()),
        );
        log::debug!("the build's kernels took {:?}", report.kernel_times());
        let (replicas, mapped) = (replicas.into(), Mutex::default());
        Ok(Index {
            engine,
            columns,
            strategy,
            replicas,
            deferred,
            originals,
            admission,
            holes,
            boxed_points,
            mapped,
        })
    }
}

/// An index does not know its searches yet. So it waits on the host, if that costs little.
fn starts_on_host(
    engine: &Engine,
    standby: &Standby,
    points: &Rows<'_>,
    blueprint: &Blueprint,
) -> bool {
    let Rows::Host(rows) = points else { return false };
    let is_cheap = match rows {
        _ if engine.has_started() => {
            let space = Space { metric: blueprint.metric, columns: points.columns() };
            let shard = HostShard::new(space, &blueprint.clouds, 0..points.rows(), |_| true);
            standby.is_sooner(
                shard.seconds(Load::expected(space, points.element(), &blueprint.clouds)),
                true,
            )
        }
        HostRows::Shared(..) => true,
        HostRows::Borrowed(rows) => rows.rows() * rows.row_bytes() <= MOST_BYTES_COPIED_IN_CASE,
    };
    is_cheap || !engine.has_gpu()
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

    /// A copy of the points as they were given, with the rows of one cloud after those of another.
    ///
    /// # Errors
    /// If `T` is not their type, the host has no room for them, or the driver fails.
    pub fn copy_points<T: crate::Element>(&self) -> Result<ndarray::Array2<T>> {
        if self.deferred.is_none() {
            // This refuses to read a device in a forked child.
            self.engine.opened()?;
        }
        let stored = || self.replicas.points(0..self.rows());
        let mut rows = self.originals.clone().map_or_else(stored, Ok)?;
        let points = rows.move_to_host()?.points();
        self.holes.as_ref().map_or_else(|| points.to_array(), |holes| holes.restored(points))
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

    /// Whether each point is valid, unless all are.
    pub(super) fn are_valid(&self) -> Option<&[bool]> {
        self.holes.as_ref().map(|holes| &holes.is_valid[..])
    }

    pub(super) fn periodic(&self) -> Option<Periodic<'_>> {
        let lengths = &self.admission.periodic_box.as_ref()?.lengths;
        Some(Periodic { lengths, points: self.boxed_points.as_ref()?.points() })
    }

    /// The replicas that answer so many queries soonest. `needs_device` rules out the host's standby.
    pub(crate) fn replicas_for(
        &self,
        queries: usize,
        k: usize,
        needs_device: bool,
        report: &mut Report,
    ) -> Result<Arc<Replicas>> {
        let (engine, Replicas { space, clouds, list, .. }) = (&self.engine, &*self.replicas);
        let (Some(deferred), Some(standby), [Replica::Host(host)]) =
            (&self.deferred, engine.standby(), &list[..])
        else {
            return engine.opened().map(|_| self.replicas.clone());
        };
        let is_sooner = || {
            let expected = Load::expected(*space, host.source.points().element_type(), clouds);
            let seconds = host.shard.seconds(Load { queries, k, ..expected });
            let is_sooner = standby.is_sooner(seconds, engine.has_started());
            standby.spend(seconds);
            is_sooner
        };
        if !needs_device && (!engine.may_have_gpu() || is_sooner() || !engine.has_gpu()) {
            return Ok(self.replicas.clone());
        }
        let devices = engine.opened()?;
        if devices[0].accelerator.is_none() {
            return Ok(self.replicas.clone());
        }
        let mut deferred = lock(deferred);
        if let Some(replicas) = &*deferred {
            return Ok(replicas.clone());
        }
        let blueprint =
            Blueprint { metric: space.metric, strategy: self.strategy, clouds: clouds.clone() };
        let replicas = build_replicas(devices, host.source.clone().into(), blueprint, report)?;
        Ok(deferred.insert(replicas.into()).clone())
    }

    /// The points as a pre hook maps them. They are kept until a search has another hook or other data.
    pub(crate) fn mapped_by(&self, hook: &Hook, report: &mut Report) -> Result<Arc<Replicas>> {
        let devices = self.engine.opened()?;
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
                build_replicas(devices, points, blueprint, report)?.into()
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
