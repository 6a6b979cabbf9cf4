//! The collection as its callers see it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ndarray::{Array2, ArrayView1, AsArray};

use super::change::{Change, Existing, ids_for};
use super::current::{Changes, Current};
use super::home::Home;
use super::merging;
use super::new_rows::NewRows;
use super::query::CollectionQuery;
use super::room::{collected, reserved};
use super::rounding::rounded;
use super::schema::Schema;
use super::search::{Asked, nearest};
use super::sharing::Sharing;
use super::state::State;
use super::stored::Saves;
use super::together::Question;
use crate::api::{Engine, Neighbours};
use crate::model::{Element, ElementType, Error, Metric, Points, Result, Role, zeroed};
use crate::search::rehearsed_rows;
use crate::system::in_standard_mode;

/// Points that change, each known by an id. Any number of threads may change and search it at once.
///
/// A search gives the answer of f64 brute force over the rows of one moment, with ties by lower id.
/// One from [`open`](Self::open) has each change on the disk when its call returns. Any other lives in
/// memory, until [`save`](Self::save) writes it.
///
/// ```
/// use clknn::{Collection, Engine, Metric, NO_MATCH, NewRows, ndarray::array};
///
/// let collection = Collection::new::<f32>(&Engine::new("auto".parse()?)?, 2, Metric::Euclidean)?;
/// collection.add(NewRows::new(&array![[0_f32, 0.0], [3.0, 4.0], [6.0, 8.0]]).ids(&[7, 8, 9]))?;
/// collection.remove(&[7])?;
/// let found = collection.search(&array![[0.0, 0.0]], 3)?;
/// assert_eq!(found.indices(), array![[8, 9, NO_MATCH]]);
/// # Ok::<(), clknn::Error>(())
/// ```
pub struct Collection {
    pub(super) home: Home,
    pub(super) current: Current,
    /// Whether a search has come since the last large merge.
    is_in_use: AtomicBool,
    pub(super) sharing: Sharing<Question, Neighbours>,
    pub(super) saves: Saves,
}

pub(super) fn unwatched(_share: f64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

impl Collection {
    /// An empty collection for rows of so many values of the type `T`.
    ///
    /// # Errors
    /// If `columns` is 0 or past the limit, or the metric is not defined on such rows.
    pub fn new<T: Element>(engine: &Engine, columns: usize, metric: Metric) -> Result<Self> {
        let schema = Schema::new(columns, ElementType::of::<T>(), metric)?;
        Ok(Self::holding(Home::new(engine, schema)?, Arc::default(), Changes::InMemory))
    }

    pub(super) fn holding(home: Home, state: Arc<State>, changes: Changes) -> Self {
        Self {
            home,
            current: Current::new(state, changes),
            is_in_use: AtomicBool::new(false),
            sharing: Sharing::new(),
            saves: Saves::default(),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.current.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of coordinates in each row.
    pub fn columns(&self) -> usize {
        self.home.schema.columns
    }

    /// The names of the columns, if rows have [come with them](NewRows::column_names).
    pub fn column_names(&self) -> Option<Vec<String>> {
        self.state().column_names.as_deref().map(<[String]>::to_vec)
    }

    /// The type of the coordinates: `"f32"`, `"f64"`, `"f16"`, `"u8"` or `"i8"`.
    pub fn element(&self) -> &'static str {
        self.home.schema.element.name()
    }

    /// How distance is defined.
    pub fn metric(&self) -> Metric {
        self.home.schema.metric
    }

    /// The engine that it lives on.
    pub fn engine(&self) -> &Engine {
        &self.home.engine
    }

    /// Whether a row has this id.
    pub fn contains(&self, id: usize) -> bool {
        self.state().find(id).is_some()
    }

    /// The ids of all rows, from the lowest.
    ///
    /// # Panics
    /// If the host has no room for them.
    pub fn ids(&self) -> Vec<usize> {
        self.try_ids().unwrap_or_else(|error| panic!("{error}"))
    }

    /// A copy of the rows with these ids, in their order.
    ///
    /// # Errors
    /// If no row has one of the ids, or `T` is not the collection's type.
    pub fn get<'a, T: Element>(&self, ids: impl AsArray<'a, usize>) -> Result<Array2<T>> {
        let (state, schema) = (self.state(), self.home.schema);
        schema.element.check_is::<T>()?;
        let ids: ArrayView1<'a, usize> = ids.into();
        let mut copy = zeroed::<T>(ids.len(), schema.columns)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(copy.as_slice_mut().unwrap_or_default());
        for (&id, to) in ids.iter().zip(bytes.chunks_exact_mut(schema.row_bytes())) {
            to.copy_from_slice(state.row(id)?.bytes);
        }
        Ok(copy)
    }

    /// The labels of the rows with these ids, in their order.
    ///
    /// # Errors
    /// If no row has one of the ids.
    pub fn labels<'a>(&self, ids: impl AsArray<'a, usize>) -> Result<Vec<i64>> {
        let (state, ids): (_, ArrayView1<'a, usize>) = (self.state(), ids.into());
        let mut labels = reserved(ids.len())?;
        for &id in ids {
            labels.push(state.row(id)?.label);
        }
        Ok(labels)
    }

    /// Adds rows, and returns their ids. An id that is counted out is above all earlier ones.
    ///
    /// # Errors
    /// If an id exists, comes twice or is too large; if the type, the dimensions, the columns'
    /// names or the number of ids or labels do not match; if a value is not finite or the metric
    /// refuses a row; if memory, the driver or the disk fails; or if the collection is read-only or
    /// closed. Nothing has then changed.
    pub fn add<'a>(&self, rows: impl Into<NewRows<'a>>) -> Result<Vec<usize>> {
        self.add_watched(rows.into(), unwatched)
    }

    /// Replaces the rows whose ids exist and adds the others, in one change.
    ///
    /// # Errors
    /// If the rows have no ids, and otherwise as [`add`](Self::add). Nothing has then changed.
    pub fn upsert(&self, rows: NewRows<'_>) -> Result<()> {
        self.upsert_watched(rows, unwatched)
    }

    /// Removes the rows with these ids, and returns how many there were. An id need not exist.
    ///
    /// # Errors
    /// If memory or the disk fails, the collection is read-only or closed, or the process was forked
    /// during a change. Nothing has then changed.
    pub fn remove<'a>(&self, ids: impl AsArray<'a, usize>) -> Result<usize> {
        self.remove_watched(ids.into(), unwatched)
    }

    /// Finds the `k` nearest rows for each query. Short for `query(queries).nearest(k)`.
    ///
    /// # Errors
    /// As [`CollectionQuery::nearest`].
    pub fn search<'a>(&'a self, queries: impl Into<Points<'a>>, k: usize) -> Result<Neighbours> {
        self.query(queries).nearest(k)
    }

    /// Starts a search with options. The queries may differ in type from the rows.
    pub fn query<'a>(&'a self, queries: impl Into<Points<'a>>) -> CollectionQuery<'a> {
        CollectionQuery::new(self, queries.into())
    }

    /// As [`Index::prepare`](crate::Index::prepare). It holds until the next change.
    ///
    /// # Errors
    /// If `queries` or `k` is 0, or the driver fails.
    pub fn prepare(&self, queries: usize, k: usize) -> Result<()> {
        let (home, state) = (&self.home, self.state_to_search());
        let segments = state.searchable(home)?;
        let largest = segments.first().map(|marked| marked.segment.points.points());
        let shape = (largest.map_or(1, |points| points.rows()), self.columns());
        let rows = rehearsed_rows(queries, k, shape)?;
        let Some(own) = largest.map(|points| points.select(&rows, 0)).transpose()? else {
            return Ok(());
        };
        let asked = Asked { prepares: true, ..Asked::plain(own.points()) };
        in_standard_mode(|| nearest(home, &state, asked, k.min(state.len()), None)).map(drop)
    }

    pub(super) fn state(&self) -> Arc<State> {
        self.current.state()
    }

    pub(super) fn state_to_search(&self) -> Arc<State> {
        self.is_in_use.store(true, Ordering::Relaxed);
        self.state()
    }

    fn insert(
        &self,
        new: &NewRows<'_>,
        existing: Existing,
        last_word: impl FnOnce(f64) -> ControlFlow<()>,
    ) -> Result<Vec<usize>> {
        let (schema, given) = (self.home.schema, new.points);
        let copy = if new.may_round && given.element_type() != schema.element {
            Schema { element: given.element_type(), metric: Metric::Euclidean, ..schema }
                .check(given, Role::Points)?;
            let copy = rounded(given, schema.element)?;
            schema.check(copy.points(), Role::Points).map(|()| Some(copy))?
        } else {
            schema.check(given, Role::Points)?;
            given.as_bytes().is_none().then(|| given.to_shared()).transpose()?
        };
        let points = copy.as_ref().map_or(given, |copy| copy.points());
        let work_out = |state: &State| {
            let ids = ids_for(new, state)?;
            let rows = (new, &ids[..], points.as_bytes().unwrap_or_default());
            Ok((Change::adding(&self.home, state, rows, existing)?, ids))
        };
        self.change(work_out, last_word)
    }

    /// All that takes long, the merge included, comes before `last_word`, which may still cancel.
    fn change<T>(
        &self,
        work_out: impl Fn(&State) -> Result<(Change, T)>,
        last_word: impl FnOnce(f64) -> ControlFlow<()>,
    ) -> Result<T> {
        let mut last_word = Some(last_word);
        // It starts again if a callback or a log handler has made a change of its own, or if the disk
        // has refused one that it built on.
        loop {
            let turn = self.current.turn()?;
            let before = turn.latest()?;
            let (change, outcome) = match work_out(&before) {
                Ok(worked_out) => worked_out,
                Err(error) if turn.confirm(&before)? => return Err(error),
                Err(_) => continue,
            };
            let mut after = turn.copy_of(&before);
            change.apply(&mut after)?;
            let is_in_use = || self.is_in_use.swap(false, Ordering::Relaxed);
            let merged = merging::due(&self.home, &after)
                .map(|first| merging::merge(&self.home, &mut after, first, is_in_use));
            last_word.take().map_or(Ok(()), |callback| Error::unless_continued(callback(1.0)))?;
            if turn.commit(before, change, after, merged.is_some())? {
                // The change stands all the same, since a merge only saves time and memory.
                if let Some(Err(error)) = merged {
                    log::warn!("the collection's segments are left unmerged for now: {error}");
                }
                return Ok(outcome);
            }
        }
    }
}

/// For Python. A callback hears of 1 just before the change stands, and may still cancel it.
#[doc(hidden)]
impl Collection {
    pub fn try_ids(&self) -> Result<Vec<usize>> {
        let state = self.state();
        collected(state.len(), state.rows().map(|row| row.id))
    }

    pub fn next_id(&self) -> usize {
        self.state().next_id
    }

    pub fn add_watched(
        &self,
        rows: NewRows<'_>,
        callback: impl FnOnce(f64) -> ControlFlow<()>,
    ) -> Result<Vec<usize>> {
        self.insert(&rows, Existing::Refuse, callback)
    }

    pub fn upsert_watched(
        &self,
        rows: NewRows<'_>,
        callback: impl FnOnce(f64) -> ControlFlow<()>,
    ) -> Result<()> {
        if rows.ids.is_none() {
            return Err(Error::invalid("an upsert needs the ids of its rows"));
        }
        self.insert(&rows, Existing::Replace, callback).map(drop)
    }

    pub fn remove_watched(
        &self,
        ids: ArrayView1<'_, usize>,
        callback: impl FnOnce(f64) -> ControlFlow<()>,
    ) -> Result<usize> {
        let work_out = |state: &State| {
            let change = Change::removing(state, ids)?;
            let count = change.removed_ids.len();
            Ok((change, count))
        };
        self.change(work_out, callback)
    }
}

impl fmt::Debug for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Collection")
            .field("rows", &self.len())
            .field("columns", &self.columns())
            .field("element", &self.element())
            .field("metric", &self.metric())
            .field("engine", self.engine())
            .finish()
    }
}
