//! A search with its options.

use std::borrow::Cow;
use std::fmt;
use std::ops::{ControlFlow, Range};

use ndarray::{ArrayView1, AsArray, Ix2};

use super::candidates::Candidates;
use super::checked::Wanted;
use super::index::Index;
use super::input::Input;
use super::neighbours::{DeviceNeighbours, Neighbours};
use super::options::{GivenLabels, Options};
use crate::model::{AddressedFilters, Division, Error, Hook, Result, Route};
use crate::search::Delivery;

/// A search that has not started yet, from [`Index::query`] or [`Index::query_self`].
///
/// ```
/// let index = clknn::Engine::new("auto".parse()?)?.index(&[[0.0], [1.0], [3.0]]).build()?;
/// let found = index.query(&[[0.0]]).filter(&[false, true, true]).max_distance(2.0).nearest(2)?;
/// assert_eq!(found.rows().next(), Some((&[1][..], &[1.0][..])));
/// # Ok::<(), clknn::Error>(())
/// ```
///
/// Different options all apply, and giving one again replaces it. In a batch, masks,
/// labels and hooks number the rows of all clouds together.
#[must_use]
pub struct Query<'a> {
    pub(super) options: Options<'a>,
}

fn contiguous<T: Clone>(values: ArrayView1<'_, T>) -> Cow<'_, [T]> {
    values.to_slice().map_or_else(|| values.to_vec().into(), Cow::Borrowed)
}

impl<'a> Query<'a> {
    pub(crate) fn new(index: &'a Index, queries: Option<Input<'a>>) -> Self {
        let options = Options {
            index,
            queries,
            rows: None,
            includes_self: false,
            radius: f64::INFINITY,
            radii: None,
            pads: false,
            mask: None,
            same_label: None,
            other_labels: None,
            addressed: AddressedFilters::default(),
            candidates: None,
            route: None,
            own_division: Division::None,
            pre_hook: None,
            post_hook: None,
            callback: None,
        };
        Self { options }
    }

    /// Divides the queries into so many clouds of equal size, one for each of the index's.
    ///
    /// [`Index::query_self`] has the clouds of the index, and any others are an error.
    pub fn batch(self, clouds: usize) -> Self {
        self.divided(Division::Equal(clouds))
    }

    /// Divides the queries as [`IndexBuilder::offsets`](crate::IndexBuilder::offsets) does points.
    pub fn offsets(self, offsets: &'a [usize]) -> Self {
        self.divided(Division::Offsets(offsets))
    }

    fn divided(mut self, division: Division<'a>) -> Self {
        match &mut self.options.queries {
            Some(queries) => queries.division = division,
            None => self.options.own_division = division,
        }
        self
    }

    /// Searches for only these of the queries, so that a large result can be taken in parts.
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { options: Options { rows: Some(rows), ..self.options } }
    }

    /// Whether [`Index::query_self`] lets a point find itself. By default it does not.
    pub fn include_self(self, includes_self: bool) -> Self {
        Self { options: Options { includes_self, ..self.options } }
    }

    /// Leaves out points that are farther than this, in the metric's own unit.
    pub fn max_distance(self, radius: f64) -> Self {
        Self { options: Options { radius, ..self.options } }
    }

    /// The same with a distance for each query. To search by these alone, give an infinite radius to
    /// [`within`](Self::within) or [`count`](Self::count).
    pub fn max_distances(self, radii: impl AsArray<'a, f64>) -> Self {
        Self { options: Options { radii: Some(contiguous(radii.into())), ..self.options } }
    }

    /// Whether k may be more than the number of points, so that rows end in
    /// [`NO_MATCH`](crate::NO_MATCH). By default that is an error, outside a batch.
    pub fn pad(self, pads: bool) -> Self {
        Self { options: Options { pads, ..self.options } }
    }

    /// Searches only the points whose entry is true.
    pub fn filter(self, allowed: impl AsArray<'a, bool>) -> Self {
        Self { options: Options { mask: Some(contiguous(allowed.into())), ..self.options } }
    }

    /// Searches only the points that have the query's label.
    pub fn same_label(self, points: impl AsArray<'a, u32>, queries: impl AsArray<'a, u32>) -> Self {
        let [points, queries] = [points.into(), queries.into()].map(contiguous);
        Self {
            options: Options { same_label: Some(GivenLabels { points, queries }), ..self.options },
        }
    }

    /// Searches only the points whose label is not the query's. It can be combined with
    /// [`same_label`](Self::same_label), with labels of its own.
    pub fn other_labels(
        self,
        points: impl AsArray<'a, u32>,
        queries: impl AsArray<'a, u32>,
    ) -> Self {
        let [points, queries] = [points.into(), queries.into()].map(contiguous);
        Self {
            options: Options {
                other_labels: Some(GivenLabels { points, queries }),
                ..self.options
            },
        }
    }

    /// Searches for each query only the points in its row of this array, such as the hits of an approximate index.
    ///
    /// They are numbered as results are. [`NO_MATCH`](crate::NO_MATCH) stands for none, and a repeat counts once.
    /// Only a search for the k nearest takes them.
    pub fn candidates(self, rows: impl AsArray<'a, usize, Ix2>) -> Self {
        let candidates = Some(Candidates::Given(rows.into().into()));
        Self { options: Options { candidates, ..self.options } }
    }

    /// Maps each coordinate of the points and the queries before distances are taken.
    ///
    /// The index keeps an f64 copy of the mapped points, and maps them again when the hook or its
    /// data changes. Every device of the engine needs fp64.
    pub fn pre_hook(self, hook: &'a Hook) -> Self {
        Self { options: Options { pre_hook: Some(hook), ..self.options } }
    }

    /// Maps each pair's f64 distance before selection, or drops the pair.
    ///
    /// Nothing bounds what a hook returns, so every pair is scored in f64. Every device of the
    /// engine needs fp64.
    pub fn post_hook(self, hook: &'a Hook) -> Self {
        Self { options: Options { post_hook: Some(hook), ..self.options } }
    }

    /// Calls back with the share that is done, from 0 to 1, after each round of launches.
    ///
    /// Returning `Break` ends the search with [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn on_progress(self, callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { options: Options { callback: Some(Box::new(callback)), ..self.options } }
    }

    /// Forces the route that [`Report::route`](crate::Report::route) names so, for tests and
    /// measurements. It is `Unsupported` where that does not apply, and may change in any release.
    #[doc(hidden)]
    pub fn route(self, name: &str) -> Self {
        let named = Route::ALL.into_iter().find(|route| route.name() == name);
        let route = Some(named.ok_or_else(|| Error::invalid(format!("{name:?} is not a route"))));
        Self { options: Options { route, ..self.options } }
    }

    /// Finds the `k` nearest points for each query.
    ///
    /// # Errors
    /// If `k` is 0 or, outside a batch and without [`pad`](Self::pad), more than the number of
    /// points; if the dimensions, the clouds or the lengths of a filter do not match; if a candidate is not a
    /// point; if a value is not finite, the metric refuses a row, or a query is outside the periodic box;
    /// if the queries are another engine's; if a hook does not compile; if the search is
    /// cancelled; or if the driver fails.
    pub fn nearest(self, k: usize) -> Result<Neighbours> {
        self.options.nearest(k)?.into_host()
    }

    /// Like [`nearest`](Self::nearest), but leaves the results on the device.
    ///
    /// Where the host has to merge or finish them, or they do not fit, they wait on the host instead.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest).
    pub fn nearest_on_device(self, k: usize) -> Result<DeviceNeighbours> {
        self.options.run(Wanted::Nearest(k), |checked| checked.nearest(Delivery::OnDevice))
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options { index, queries, radius, .. } = &self.options;
        f.debug_struct("Query")
            .field("index", index)
            .field("queries", queries)
            .field("max_distance", radius)
            .finish_non_exhaustive()
    }
}
