//! What callers see. It checks their input once, and hands a `Search` down.

mod admission;
mod atoms;
mod brief;
mod candidates;
mod checked;
mod clusters;
mod counts;
#[allow(missing_debug_implementations, reason = "it is outside the public API")]
pub mod cuda;
mod device_points;
mod engine;
mod export;
mod for_faiss;
mod holes;
mod index;
mod input;
#[cfg(feature = "interop")]
mod interop;
mod knn;
mod labels;
mod lent;
mod matches;
mod neighbour_list;
mod neighbours;
mod options;
mod pairs;
mod periodic_box;
mod postponed;
mod query;
mod recall;
mod threads;
mod within;

pub use atoms::Atoms;
pub(crate) use candidates::candidates_need_k;
pub use clusters::Clusters;
pub use counts::Counts;
pub use device_points::DevicePoints;
pub use engine::{Engine, EngineBuilder};
pub use for_faiss::{round_distances, scale_to_unit_length};
pub use index::{Index, IndexBuilder};
pub use input::Input;
pub(crate) use input::check_form;
pub use knn::knn;
pub use matches::Matches;
pub use neighbour_list::NeighbourList;
pub use neighbours::{DeviceNeighbours, Neighbours};
pub(crate) use options::{check_candidates, check_length, check_radius};
pub use pairs::Pairs;
pub use query::Query;
pub use threads::{set_threads, threads};
