//! The index: points made ready for searching.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::admission::{Admission, Admitted};
use super::engine::Engine;
use super::holes::Holes;
use super::input::{CheckedInput, Input};
use super::neighbours::Neighbours;
use super::periodic_box::PeriodicBox;
use super::query::Query;
use crate::index::{Origin, Rows, prepare};
use crate::model::{
    Clouds, Division, Error, Hook, Metric, Report, Result, Role, RowForm, Space, Strategy,
};
use crate::search::{self, Blueprint, Corpus};
use crate::system::{in_standard_mode, lock};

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
    may_stand_by: bool,
    is_kept: bool,
    may_check_later: bool,
    is_vouched_for: bool,
}

/// Points that are built once and searched often, by any number of threads at once.
///
/// ```
/// use clknn::{Engine, Metric};
///
/// let points = [[1.0_f32, 0.0], [0.0, 1.0], [1.0, 1.0]];
/// let index = Engine::new("auto".parse()?)?.index(&points).metric(Metric::Cosine).build()?;
/// assert_eq!(index.search(&[[5.0, 4.0]], 1)?.indices()[[0, 0]], 2);
/// # Ok::<(), clknn::Error>(())
/// ```
pub struct Index {
    engine: Engine,
    columns: usize,
    pub(crate) corpus: Arc<Corpus>,
    /// The caller's values, where the corpus holds others.
    originals: Option<Rows<'static>>,
    pub(super) admission: Admission,
    holes: Option<Holes>,
    /// Whether the values of the points have passed their check.
    is_checked: AtomicBool,
    /// The points as the latest pre hook maps them.
    mapped: Mutex<Option<(Hook, Arc<Corpus>)>>,
}

impl<'a> IndexBuilder<'a> {
    pub(crate) fn new(engine: Engine, input: Input<'a>) -> Self {
        let (metric, strategy, box_lengths, skips_invalid) = Default::default();
        let may_stand_by = engine.has_standby();
        Self {
            engine,
            input,
            metric,
            strategy,
            box_lengths,
            skips_invalid,
            may_stand_by,
            is_kept: true,
            may_check_later: false,
            is_vouched_for: false,
        }
    }

    /// Says whether the index will have only one search. It then builds nothing before that, and only
    /// what that repays. This is for the bindings and the program, and may change in any release.
    #[doc(hidden)]
    pub fn used_once(self, is_used_once: bool) -> Self {
        Self { is_kept: !is_used_once, ..self }
    }

    /// Lets an index that is used once leave the check of its values to its search, which then gives
    /// the error. This is for the bindings, and may change in any release.
    #[doc(hidden)]
    pub fn checked_by_its_search(self) -> Self {
        Self { may_check_later: true, ..self }
    }

    /// Lets the host answer where it is faster, even though the caller has named a device.
    pub(crate) fn with_standby(self) -> Self {
        Self { may_stand_by: true, ..self }
    }

    /// Says that the values have passed the metric's checks, so that they need not be read again.
    pub(crate) fn vouched_for(self) -> Self {
        Self { is_vouched_for: true, ..self }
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
    /// In a column of length `L`, every value must be from 0 to `L`, and a difference is taken the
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
        let Self {
            engine,
            input,
            metric,
            strategy,
            box_lengths,
            skips_invalid,
            may_stand_by,
            is_kept,
            may_check_later,
            is_vouched_for,
        } = self;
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
        let waits = may_check_later
            && !is_kept
            && strategy == Strategy::Auto
            && admission.can_wait_for(&points, origin);
        let is_ready = waits || is_vouched_for && admission.can_wait_for(&points, origin);
        let points =
            if is_ready { points } else { admission.prepare(points, origin, None, report)? };
        let box_lengths =
            admission.periodic_box.iter().flat_map(|own| own.lengths.clone()).collect();
        let space = Space { metric, columns: points.columns() };
        let blueprint = Blueprint { strategy, clouds: clouds.into(), is_kept, box_lengths };
        let may_stand_by = may_stand_by && !is_uploaded;
        let corpus = Corpus::new(engine.devices.clone(), points, (space, blueprint), may_stand_by)?;
        let (corpus, is_checked, mapped) = (corpus.into(), (!waits).into(), Mutex::default());
        Ok(Index { engine, columns, corpus, originals, admission, holes, is_checked, mapped })
    }
}

impl Index {
    /// The number of points, in all clouds together.
    pub fn rows(&self) -> usize {
        self.clouds().total_rows()
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How distance is defined.
    pub fn metric(&self) -> Metric {
        self.corpus.space.metric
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
        let mut rows = self.given_points()?;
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

    /// Builds and compiles in advance all that searches of so many queries for the `k` nearest will use.
    ///
    /// Otherwise an index builds each such thing when its searches have lost enough time for want of it.
    /// This searches some of the points themselves, and takes at most as long as a first search would.
    ///
    /// # Errors
    /// If `queries` or `k` is 0, or the driver fails.
    pub fn prepare(&self, queries: usize, k: usize) -> Result<()> {
        in_standard_mode(|| {
            self.check_points()?;
            search::prepare(&self.corpus, queries, k)
        })
    }

    pub(super) fn is_checked(&self) -> bool {
        self.is_checked.load(Ordering::Relaxed)
    }

    /// Makes up for a check that the build has left out.
    pub(super) fn check_points(&self) -> Result<()> {
        if !self.is_checked() {
            let origin = Origin { role: Role::Points, first_row: 0, is_finite: false };
            self.admission.prepare(self.given_points()?, origin, None, &mut Report::for_times())?;
            self.is_checked.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(super) fn clouds(&self) -> &Arc<Clouds> {
        &self.corpus.blueprint.clouds
    }

    /// The points before they were put on the sphere.
    fn given_points(&self) -> Result<Rows<'static>> {
        let stored = self.corpus.points(0..self.rows())?;
        Ok(self.originals.clone().unwrap_or(stored))
    }

    /// Whether each point is valid, unless all are.
    pub(super) fn are_valid(&self) -> Option<&[bool]> {
        self.holes.as_ref().map(|holes| &holes.is_valid[..])
    }

    /// The points as a pre hook maps them. They are kept until a search has another hook or other data.
    pub(super) fn mapped_by(&self, hook: &Hook, report: &mut Report) -> Result<Arc<Corpus>> {
        let mut mapped = lock(&self.mapped);
        // Taking the old ones first frees their memory for the new.
        let corpus = match mapped.take().filter(|(known, _)| known == hook) {
            Some((_, corpus)) => corpus,
            None => {
                let Corpus { devices, space, blueprint, .. } = &*self.corpus;
                let origin = Origin { role: Role::Points, first_row: 0, is_finite: true };
                let mapping = self.engine.mapping(hook);
                let points = prepare(self.given_points()?, origin, space.metric, mapping, report)?;
                Corpus::new(devices.clone(), points, (*space, blueprint.clone()), false)?.into()
            }
        };
        Ok(mapped.insert((hook.clone(), corpus)).1.clone())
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
