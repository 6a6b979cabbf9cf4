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
//! A [`Collection`] holds points that change, knows them by id, and can live in a file.
//!
//! Rows are points. Results have a row for each query, best first, with ties in the order of their
//! indices. [`Metric`] defines each distance.

#![deny(missing_docs, missing_debug_implementations)]

// The layers, from the lowest. Each uses only those before it; docs/architecture.md has the map.
mod system;

mod model;

mod plan;

mod opencl;

mod cuda;

mod device;

mod compute;

mod host;

mod kernels;

mod index;

mod strategy;

mod search;

mod api;

mod collection;

#[cfg(feature = "formats")]
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "it is outside the public API")]
pub mod formats;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tune;

#[cfg(test)]
mod tests;

#[doc(hidden)]
pub use api::cuda as on_cuda;
pub use api::{
    Atoms, Clusters, Counts, DeviceNeighbours, DevicePoints, Engine, EngineBuilder, Index,
    IndexBuilder, Input, Matches, NeighbourList, Neighbours, Pairs, Query, knn, set_threads,
};
#[doc(hidden)]
pub use api::{round_distances, scale_to_unit_length, threads};
pub use collection::{Collection, CollectionBuilder, CollectionQuery, NewRows};
pub use device::{Device, Selector, device_hints, devices};
pub use half::f16;
pub use model::{
    DeviceKind, Element, Error, ErrorKind, Hook, HookData, MAX_DIMENSIONS, MAX_POINTS, Metric,
    NO_MATCH, PointSource, Points, Report, Result, Strategy, UnitCell,
};
pub use ndarray;
#[cfg(feature = "interop")]
pub use ocl;
#[doc(hidden)]
pub use system::StandardMode;
#[doc(hidden)]
pub use system::replace;
