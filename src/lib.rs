//! Exact k-nearest-neighbour search on any OpenCL device.
//!
//! The answer is the one that float64 brute force gives, with the same bits on every device.
//!
//! ```
//! use clknn::ndarray::array;
//!
//! let points = array![[0.0_f32, 0.0], [3.0, 4.0], [6.0, 8.0]];
//! let queries = array![[6.0_f32, 8.0]];
//! let found = clknn::knn(points.view(), queries.view(), 2)?;
//! assert_eq!(found.indices(), array![[2, 1]]);
//! assert_eq!(found.distances(), array![[0.0, 5.0]]);
//! # Ok::<(), clknn::Error>(())
//! ```
//!
//! To choose the device, or to search the same points again, make an [`Engine`] and an [`Index`]:
//!
//! ```
//! use clknn::{Engine, Metric, ndarray::array};
//!
//! let engine = Engine::new("auto".parse()?)?;
//! let points = array![[0_u8, 0], [3, 4], [6, 8]];
//! let index = engine.index(&points).metric(Metric::SqEuclidean).build()?;
//! let found = index.search(&array![[3.0, 5.0]], 1)?;
//! assert_eq!((found.indices()[[0, 0]], found.distances()[[0, 0]]), (1, 1.0));
//! # Ok::<(), clknn::Error>(())
//! ```
//!
//! Rows are points. Results have a row for each query, best first, with ties in the order of their
//! indices. [`Metric`] defines each distance.

mod accelerator;
mod device;
mod device_points;
mod engine;
mod error;
mod frame;
mod host;
mod index;
mod metric;
mod names;
mod neighbours;
mod parallel;
mod plan;
mod points;
mod progress;
mod query;
mod ranking;
mod report;
mod runtime;
mod search;
mod strategy;
#[cfg(test)]
mod tests;

pub use device::{Device, DeviceKind, Selector, device_hints, devices};
pub use device_points::DevicePoints;
pub use engine::{Engine, EngineBuilder};
pub use error::{Error, ErrorKind, Result};
pub use half::f16;
pub use index::{Index, IndexBuilder};
pub use metric::Metric;
pub use ndarray;
pub use neighbours::{DeviceNeighbours, Neighbours};
pub use points::{Element, MAX_DIMENSIONS, MAX_POINTS, PointSource, Points};
pub use query::{Queries, Query};
pub use report::Report;
pub use strategy::Strategy;

/// Finds the `k` nearest points for each query, by Euclidean distance.
///
/// It uses the device that `CLKNN_DEVICE` names, or else the best one. Each call opens that device
/// and builds its kernels anew, so keep an [`Engine`] for more than one search.
///
/// # Errors
/// As [`Engine::new`], [`IndexBuilder::build`] and [`Query::nearest`].
pub fn knn<'a>(
    points: impl Into<Points<'a>>,
    queries: impl Into<Points<'a>>,
    k: usize,
) -> Result<Neighbours> {
    Engine::new(Selector::from_env()?)?.index(points).build()?.search(queries.into(), k)
}
