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
//! [`Query`] has the options: filters, hooks, a radius, and results that stay on the device.
//!
//! ```
//! use clknn::{Engine, ndarray::array};
//!
//! let index = Engine::new("auto".parse()?)?.index(&array![[0.0], [1.0], [3.0]]).build()?;
//! assert_eq!(index.graph(1)?.indices(), array![[1], [0], [1]]);
//!
//! let queries = array![[0.0]];
//! assert_eq!(index.query(&queries).within(1.0)?.indices(), [0, 1]);
//! let found = index.query(&queries).filter(&[false, false, true]).nearest(1)?;
//! assert_eq!(found.indices(), array![[2]]);
//! # Ok::<(), clknn::Error>(())
//! ```
//!
//! Rows are points. Results have a row for each query, best first, with ties in the order of their
//! indices. [`Metric`] defines each distance.

mod accelerator;
mod clouds;
mod data;
mod device;
mod device_points;
mod engine;
mod error;
#[cfg(feature = "formats")]
#[doc(hidden)]
pub mod formats;
mod frame;
mod hook;
mod host;
mod index;
mod input;
#[cfg(feature = "interop")]
mod interop;
mod matches;
mod measure;
mod metric;
mod names;
mod neighbours;
mod parallel;
mod plan;
mod points;
mod prepare;
mod progress;
mod query;
mod ranking;
mod report;
mod request;
mod runtime;
mod search;
mod space;
mod sphere;
mod strategy;
#[cfg(test)]
mod tests;

pub use device::{Device, DeviceKind, Selector, device_hints, devices};
pub use device_points::DevicePoints;
pub use engine::{Engine, EngineBuilder};
pub use error::{Error, ErrorKind, Result};
pub use half::f16;
pub use hook::{Hook, HookData};
pub use index::{Index, IndexBuilder};
pub use input::Input;
pub use matches::Matches;
pub use metric::Metric;
pub use ndarray;
pub use neighbours::{DeviceNeighbours, NO_MATCH, Neighbours};
#[cfg(feature = "interop")]
pub use ocl;
pub use points::{Element, MAX_DIMENSIONS, MAX_POINTS, PointSource, Points};
pub use query::Query;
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
    points: impl Into<Input<'a>>,
    queries: impl Into<Input<'a>>,
    k: usize,
) -> Result<Neighbours> {
    Engine::new(Selector::from_env()?)?.index(points).build()?.search(queries.into(), k)
}
