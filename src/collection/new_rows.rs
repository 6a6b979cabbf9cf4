//! Rows on their way into a collection.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayView1, AsArray, Ix1, ViewRepr};

use crate::model::Points;

/// `ArrayView1` names its element through a trait, which would keep `'a` from shortening.
type Values<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix1, T>;

/// Rows for [`Collection::add`](crate::Collection::add) or
/// [`upsert`](crate::Collection::upsert), with their ids and labels.
///
/// Anything that converts to [`Points`] converts to this too, with neither ids nor labels.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewRows<'a> {
    pub(super) points: Points<'a>,
    pub(super) ids: Option<Values<'a, usize>>,
    pub(super) labels: Option<Values<'a, i64>>,
    pub(super) column_names: Option<Arc<[String]>>,
    pub(super) may_round: bool,
}

pub(super) fn contiguous<'a, T: Clone + 'a>(values: impl AsArray<'a, T>) -> Cow<'a, [T]> {
    let values: ArrayView1<'a, T> = values.into();
    values.to_slice().map_or_else(|| values.to_vec().into(), Cow::Borrowed)
}

impl<'a> NewRows<'a> {
    /// The points must have the collection's number of columns, and its type unless they may be
    /// [rounded](Self::round).
    pub fn new(points: impl Into<Points<'a>>) -> Self {
        Self {
            points: points.into(),
            ids: None,
            labels: None,
            column_names: None,
            may_round: false,
        }
    }

    /// An id for each row, from 0 to `isize::MAX`. Without them, the collection counts ids out.
    pub fn ids(self, ids: impl AsArray<'a, usize>) -> Self {
        Self { ids: Some(ids.into()), ..self }
    }

    /// A label for each row. Without them, a new row gets 0, and one that replaces another gets
    /// that row's label.
    pub fn labels(self, labels: impl AsArray<'a, i64>) -> Self {
        Self { labels: Some(labels.into()), ..self }
    }

    /// Whether points of another type become the nearest values of the collection's. A value beyond
    /// that type's range is still an error.
    pub fn round(self, may_round: bool) -> Self {
        Self { may_round, ..self }
    }

    /// A name for each column. A collection that has no names takes these with the rows, and keeps
    /// them for good. One that has other names, or these in another order, refuses the rows.
    pub fn column_names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { column_names: Some(names.into_iter().map(Into::into).collect()), ..self }
    }
}

impl<'a, T: Into<Points<'a>>> From<T> for NewRows<'a> {
    fn from(points: T) -> Self {
        Self::new(points)
    }
}
