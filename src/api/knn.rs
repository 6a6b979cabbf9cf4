//! A whole search in one call.

use super::engine::Engine;
use super::input::Input;
use super::neighbours::Neighbours;
use crate::device::Selector;
use crate::model::Result;

/// Finds the `k` nearest points for each query, by Euclidean distance.
///
/// It uses the device that `CLKNN_DEVICE` names, or else the best one. Each call opens that device
/// and builds its kernels anew, so keep an [`Engine`] for more than one search.
///
/// # Errors
/// As [`Engine::new`], [`IndexBuilder::build`](crate::IndexBuilder::build) and
/// [`Query::nearest`](crate::Query::nearest).
pub fn knn<'a>(
    points: impl Into<Input<'a>>,
    queries: impl Into<Input<'a>>,
    k: usize,
) -> Result<Neighbours> {
    Engine::new(Selector::from_env()?)?.index(points).build()?.search(queries.into(), k)
}
