//! A search of a collection, with its options.

use std::borrow::Cow;
use std::fmt;
use std::ops::ControlFlow;

use ndarray::AsArray;

use super::handle::Collection;
use super::new_rows::contiguous;
use super::search::{Asked, nearest, within};
use super::together::{Question, answer_all, most_passes};
use crate::api::{Matches, Neighbours, check_length, check_radius};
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
    labels: Option<Cow<'a, [i64]>>,
    callback: Option<Callback<'a>>,
}

impl<'a> CollectionQuery<'a> {
    pub(super) fn new(collection: &'a Collection, queries: Points<'a>) -> Self {
        Self {
            collection,
            queries,
            radius: f64::INFINITY,
            only: None,
            labels: None,
            callback: None,
        }
    }

    /// Searches only the rows with these ids. An id may come twice, and need not exist.
    pub fn only(self, ids: impl AsArray<'a, usize>) -> Self {
        Self { only: Some(contiguous(ids)), ..self }
    }

    /// Gives each query a label, and searches only the rows that have it.
    pub fn same_label(self, query_labels: impl AsArray<'a, i64>) -> Self {
        Self { labels: Some(contiguous(query_labels)), ..self }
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
    /// If `k` is 0; if the dimensions or the number of labels do not match; if a value is not finite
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
            within(&collection.home, &collection.state_to_search(), asked, callback)
        })
    }

    fn checked(&self, radius: f64) -> Result<Asked<'_>> {
        let (schema, queries) = (self.collection.home.schema, self.queries);
        schema.check(queries, Role::Queries)?;
        let radius =
            check_radius(radius, schema.metric)?.min(check_radius(self.radius, schema.metric)?);
        let (only, labels) = (self.only.as_deref(), self.labels.as_deref());
        labels.map_or(Ok(()), |own| {
            check_length(own.len(), "query labels", queries.rows(), "queries")
        })?;
        Ok(Asked { radius, only, labels, ..Asked::plain(queries) })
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
