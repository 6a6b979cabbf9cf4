//! The collection as its callers see it, and the locks that order their calls.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use ndarray::{Array2, AsArray};

use super::change::{Change, Existing, ids_for};
use super::home::Home;
use super::merging::merged;
use super::new_rows::{NewRows, contiguous};
use super::query::CollectionQuery;
use super::schema::Schema;
use super::sharing::Sharing;
use super::state::State;
use super::stored::Saves;
use super::together::Question;
use crate::api::{Engine, Neighbours};
use crate::model::{Element, ElementType, Error, Metric, Points, Result, Role, zeroed};
use crate::system::lock;

/// A merge that has failed is likely to fail again, and each try is slow.
const CHANGES_AFTER_A_FAILED_MERGE: u32 = 256;

/// Points that change, each known by an id. Any number of threads may change and search it at once.
///
/// A search gives the answer of f64 brute force over the rows of one moment, with ties by lower id.
/// Changes live in memory only, until [`save`](Self::save) writes them.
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
    /// It is locked only to take the state, or to apply a change that has been worked out.
    state: Mutex<Arc<State>>,
    /// It is locked for the whole of a change and its merge. No search takes it.
    turn: Mutex<Turn>,
    /// Whether a search has come since the last large merge.
    is_in_use: AtomicBool,
    pub(super) sharing: Sharing<Question, Neighbours>,
    pub(super) saves: Saves,
}

#[derive(Default)]
struct Turn {
    changes_until_a_merge: u32,
}

impl Collection {
    /// An empty collection for rows of so many values of the type `T`.
    ///
    /// # Errors
    /// If `columns` is 0 or past the limit, or the metric is not defined on such rows.
    pub fn new<T: Element>(engine: &Engine, columns: usize, metric: Metric) -> Result<Self> {
        let schema = Schema::new(columns, ElementType::of::<T>(), metric)?;
        Ok(Self::holding(Home::new(engine, schema)?, State::default()))
    }

    pub(super) fn holding(home: Home, state: State) -> Self {
        Self {
            home,
            state: Mutex::new(state.into()),
            turn: Mutex::default(),
            is_in_use: AtomicBool::new(false),
            sharing: Sharing::new(),
            saves: Saves::default(),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        lock(&self.state).len()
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
    pub fn ids(&self) -> Vec<usize> {
        self.state().rows().iter().map(|row| row.id).collect()
    }

    /// A copy of the rows with these ids, in their order.
    ///
    /// # Errors
    /// If no row has one of the ids, or `T` is not the collection's type.
    pub fn get<'a, T: Element>(&self, ids: impl AsArray<'a, usize>) -> Result<Array2<T>> {
        let (state, schema) = (self.state(), self.home.schema);
        schema.element.check_is::<T>()?;
        let rows = state.rows_of(&contiguous(ids))?;
        let mut copy = zeroed::<T>(rows.len(), schema.columns)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(copy.as_slice_mut().unwrap_or_default());
        for (row, to) in rows.iter().zip(bytes.chunks_exact_mut(schema.row_bytes())) {
            to.copy_from_slice(row.bytes);
        }
        Ok(copy)
    }

    /// The labels of the rows with these ids, in their order.
    ///
    /// # Errors
    /// If no row has one of the ids.
    pub fn labels<'a>(&self, ids: impl AsArray<'a, usize>) -> Result<Vec<i64>> {
        Ok(self.state().rows_of(&contiguous(ids))?.iter().map(|row| row.label).collect())
    }

    /// Adds rows, and returns their ids. An id that is counted out is above all earlier ones.
    ///
    /// # Errors
    /// If an id exists, comes twice or is too large; if the type, the dimensions, the columns'
    /// names or the number of ids or labels do not match; if a value is not finite or the metric
    /// refuses a row; or if memory or the driver fails. Nothing has then changed.
    pub fn add<'a>(&self, rows: impl Into<NewRows<'a>>) -> Result<Vec<usize>> {
        self.insert(&rows.into(), Existing::Refuse)
    }

    /// Replaces the rows whose ids exist and adds the others, in one change.
    ///
    /// # Errors
    /// If the rows have no ids, and otherwise as [`add`](Self::add). Nothing has then changed.
    pub fn upsert(&self, rows: NewRows<'_>) -> Result<()> {
        if rows.ids.is_none() {
            return Err(Error::invalid("an upsert needs the ids of its rows"));
        }
        self.insert(&rows, Existing::Replace).map(drop)
    }

    /// Removes the rows with these ids, and returns how many there were. An id need not exist.
    ///
    /// # Errors
    /// If memory fails, or the process was forked during a change. Nothing has then changed.
    pub fn remove<'a>(&self, ids: impl AsArray<'a, usize>) -> Result<usize> {
        let turn = lock(&self.turn);
        let change = Change::removing(&self.state(), &contiguous(ids));
        let count = change.removed_rows();
        self.commit(change, turn);
        Ok(count)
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

    pub(super) fn state(&self) -> Arc<State> {
        lock(&self.state).clone()
    }

    pub(super) fn state_to_search(&self) -> Arc<State> {
        self.is_in_use.store(true, Ordering::Relaxed);
        self.state()
    }

    fn insert(&self, new: &NewRows<'_>, existing: Existing) -> Result<Vec<usize>> {
        self.home.schema.check(new.points, Role::Points)?;
        let copy = new.points.as_bytes().is_none().then(|| new.points.to_shared()).transpose()?;
        let points = copy.as_ref().map_or(new.points, |copy| copy.points());

        let turn = lock(&self.turn);
        let state = self.state();
        let ids = ids_for(new, &state)?;
        let rows = (new, &ids[..], points.as_bytes().unwrap_or_default());
        let change = Change::adding(&self.home, &state, rows, existing)?;
        // A state that nothing else holds is changed in place.
        drop(state);
        self.commit(change, turn);
        Ok(ids)
    }

    /// The change stands even if the merge fails, since a merge only saves time and memory.
    fn commit(&self, change: Change<'_>, mut turn: MutexGuard<'_, Turn>) {
        change.apply(Arc::make_mut(&mut lock(&self.state)));
        if turn.changes_until_a_merge > 0 {
            turn.changes_until_a_merge -= 1;
            return;
        }
        // While this is held, the old segments are not freed under the lock that searches take.
        let before = self.state();
        match merged(&self.home, &before, || self.is_in_use.swap(false, Ordering::Relaxed)) {
            Ok(None) => {}
            Ok(Some(after)) => *lock(&self.state) = after.into(),
            Err(error) => {
                turn.changes_until_a_merge = CHANGES_AFTER_A_FAILED_MERGE;
                drop(turn);
                log::warn!("the collection's segments are left unmerged for now: {error}");
            }
        }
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
