//! A search of a collection, with its options.

use std::borrow::Cow;
use std::fmt;
use std::ops::ControlFlow;

use ndarray::{ArrayView2, AsArray, Axis, Ix2};

use super::allowed::{Filters, run_of};
use super::handle::Collection;
use super::new_rows::contiguous;
use super::room::collected;
use super::search::{Asked, nearest, within};
use super::together::{Question, answer_all, most_passes};
use crate::api::{
    Matches, Neighbours, candidates_need_k, check_candidates, check_length, check_radius,
};
use crate::model::{Callback, Error, MAX_POINTS, Points, Result, Role, Watcher};
use crate::system::in_standard_mode;

/// A search that has not started yet, from [`Collection::query`]. The indices of its result are ids.
///
/// Different options all apply, and giving one again replaces it.
#[must_use]
pub struct CollectionQuery<'a> {
    collection: &'a Collection,
    queries: Points<'a>,
    radius: f64,
    only: Option<Cow<'a, [usize]>>,
    excluded: Cow<'a, [usize]>,
    /// With whether one row may serve all the queries.
    labels: Option<(ArrayView2<'a, i64>, bool)>,
    candidates: Option<ArrayView2<'a, usize>>,
    callback: Option<Callback<'a>>,
}

impl<'a> CollectionQuery<'a> {
    pub(super) fn new(collection: &'a Collection, queries: Points<'a>) -> Self {
        Self {
            collection,
            queries,
            radius: f64::INFINITY,
            only: None,
            excluded: Cow::default(),
            labels: None,
            candidates: None,
            callback: None,
        }
    }

    /// Searches only the rows with these ids. An id may come twice, and need not exist.
    pub fn only(self, ids: impl AsArray<'a, usize>) -> Self {
        Self { only: Some(contiguous(ids)), ..self }
    }

    /// Leaves out the rows with these ids. An id may come twice, and need not exist.
    pub fn exclude(self, ids: impl AsArray<'a, usize>) -> Self {
        Self { excluded: contiguous(ids), ..self }
    }

    /// Gives each query a label, and searches only the rows that have it.
    pub fn same_label(self, query_labels: impl AsArray<'a, i64>) -> Self {
        Self { labels: Some((query_labels.into().insert_axis(Axis(1)), false)), ..self }
    }

    /// In the place of [`same_label`](Self::same_label), gives each query a row of labels, and searches only the rows
    /// that have one of them. A single row serves all the queries. A query with fewer labels repeats one.
    pub fn any_label(self, query_labels: impl AsArray<'a, i64, Ix2>) -> Self {
        Self { labels: Some((query_labels.into(), true)), ..self }
    }

    /// Searches for each query only the ids in its row of this array, such as the hits of an approximate index.
    ///
    /// An id may come twice, and need not exist, as [`NO_MATCH`](crate::NO_MATCH) does not. Only a search for the k
    /// nearest takes them.
    pub fn candidates(self, ids: impl AsArray<'a, usize, Ix2>) -> Self {
        Self { candidates: Some(ids.into()), ..self }
    }

    /// Leaves out rows that are farther than this, in the metric's own unit.
    pub fn max_distance(self, radius: f64) -> Self {
        Self { radius, ..self }
    }

    /// As [`Query::on_progress`](crate::Query::on_progress). A search that shares its pass with
    /// other threads calls back only at its end.
    pub fn on_progress(self, callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { callback: Some(Box::new(callback)), ..self }
    }

    /// Finds the `k` nearest rows for each query. With fewer matches than that, a row of the result
    /// ends in [`NO_MATCH`](crate::NO_MATCH).
    ///
    /// # Errors
    /// If `k` is 0; if the dimensions or the rows of labels or candidates do not match; if a value is not finite
    /// or the metric refuses a row; if the search is cancelled; or if the driver fails.
    pub fn nearest(mut self, k: usize) -> Result<Neighbours> {
        let (collection, callback) = (self.collection, self.callback.take());
        in_standard_mode(|| {
            let (asked, home) = (self.checked(f64::INFINITY)?, &collection.home);
            if !(1..=MAX_POINTS).contains(&k) {
                let message = format!("k is {k}; it must be from 1 to {MAX_POINTS}");
                return Err(Error::invalid(message));
            }
            let shared = Question::new(asked, k, collection.len())?.and_then(|question| {
                collection.sharing.ask(question, most_passes(), |questions| {
                    answer_all(home, &collection.state_to_search(), questions).unwrap_or_default()
                })
            });
            match shared {
                Some(found) => Watcher::new(0, 0, callback).conclude().map(|()| found),
                None => nearest(home, &collection.state_to_search(), asked, k, callback),
            }
        })
    }

    /// Finds all rows at this distance or less. A smaller [`max_distance`](Self::max_distance)
    /// applies too.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest) and [`Query::within`](crate::Query::within).
    pub fn within(mut self, radius: f64) -> Result<Matches> {
        let (collection, callback) = (self.collection, self.callback.take());
        in_standard_mode(|| {
            let asked = self.checked(radius)?;
            if self.candidates.is_some() {
                return Err(candidates_need_k());
            }
            within(&collection.home, &collection.state_to_search(), asked, callback)
        })
    }

    fn checked(&self, radius: f64) -> Result<Asked<'_>> {
        let (schema, queries) = (self.collection.home.schema, self.queries);
        schema.check(queries, Role::Queries)?;
        let radius =
            check_radius(radius, schema.metric)?.min(check_radius(self.radius, schema.metric)?);
        if let Some((labels, are_several)) = self.labels
            && !(are_several && labels.nrows() == 1)
        {
            let what = if are_several { "rows of query labels" } else { "query labels" };
            check_length(labels.nrows(), what, queries.rows(), "queries")?;
        }
        self.candidates.iter().try_for_each(|ids| check_candidates(ids.dim(), queries.rows()))?;
        let filters = Filters {
            only: self.only.as_deref(),
            excluded: &self.excluded,
            labels: self.labels.as_ref().map(|(labels, _)| labels.view()),
            candidates: self.candidates.as_ref().map(|ids| ids.view()),
        };
        Ok(Asked { radius, filters, ..Asked::plain(queries) })
    }
}

impl Collection {
    /// The ids of the rows with this label, from the lowest.
    ///
    /// # Errors
    /// If the host has no room for them.
    pub fn ids_with_label(&self, label: i64) -> Result<Vec<usize>> {
        let state = self.state();
        let runs = Vec::from_iter(state.segments.iter().map(|marked| {
            let by_label = &marked.segment.by_label;
            (marked, &by_label[run_of(label, by_label, &marked.segment)])
        }));
        let in_segments = runs.iter().flat_map(|&(marked, run)| {
            let live = run.iter().map(|&at| at as usize).filter(|&at| marked.counts(at));
            live.map(|at| marked.segment.ids[at])
        });
        let in_tail = state.tail.rows().filter(|row| row.label == label).map(|row| row.id);
        let most = runs.iter().map(|(_, run)| run.len()).sum::<usize>() + state.tail.len();
        let mut ids = collected(most, in_segments.chain(in_tail))?;
        ids.sort_unstable();
        Ok(ids)
    }
}

impl fmt::Debug for CollectionQuery<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CollectionQuery")
            .field("collection", self.collection)
            .field("queries", &self.queries.rows())
            .field("max_distance", &self.radius)
            .finish_non_exhaustive()
    }
}
