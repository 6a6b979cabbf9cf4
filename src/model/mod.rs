//! The plain data and the arithmetic that every layer shares. It knows of no device at work.

mod bound;
mod clouds;
mod error;
mod finisher;
mod float_mode;
mod format;
mod frame;
mod hook;
mod huge_pages;
mod instructions;
mod kernel_file;
mod limits;
mod metric;
mod names;
mod pair_bound;
pub(crate) mod parallel;
mod points;
mod pool;
mod progress;
mod ranking;
mod repeats;
mod report;
mod results;
mod scatter;
mod search;
mod space;
mod strategy;
mod tuning;
mod typed;
mod vendor_instructions;

pub(crate) use bound::{Arithmetic, Bound, Packing};
pub(crate) use clouds::{Clouds, Division, count_from_cloud};
pub(crate) use error::{Blame, if_able, if_usable};
pub use error::{Error, ErrorKind, Result};
pub(crate) use finisher::Finisher;
pub(crate) use float_mode::in_standard_mode;
pub(crate) use format::{Capacity, Format, Layout};
pub(crate) use frame::{FRAME_LIMIT, Frame};
pub(crate) use hook::HookKind;
pub use hook::{Hook, HookData};
pub(crate) use instructions::{
    Instructions, is_disabled, prefetch, vectorised, warning_of_unknown_features,
};
pub(crate) use kernel_file::{KernelFile, kernel_file};
pub use limits::DeviceKind;
pub(crate) use limits::{Limits, Quirks, Vendor};
pub use metric::Metric;
pub(crate) use metric::definition::{Norm, RowForm, Scaling};
pub(crate) use metric::formula::{Column, Formula, Strided, Sums, TOGETHER};
pub(crate) use metric::haversine::unit_vector;
pub(crate) use pair_bound::{PairBound, RowFacts};
pub use points::{Element, MAX_DIMENSIONS, MAX_POINTS, PointSource, Points};
pub(crate) use points::{ElementType, View, check_shape, half_to_float, zeroed, zeroed_vec};
pub use pool::set_threads;
pub(crate) use pool::{lock, threads, threads_from_env};
pub(crate) use progress::{Callback, Watcher};
pub use ranking::NO_MATCH;
pub(crate) use ranking::{Best, Entry, NO_ROW};
pub(crate) use repeats::{Repeats, confirm_equal, first_with_fingerprint};
pub use report::Report;
pub(crate) use results::{ResultRows, Results, SharedRows};
pub(crate) use scatter::Scatter;
pub(crate) use search::{
    AddressedFilters, Kept, LabelRule, Labels, Periodic, QueryIndices, Search,
};
pub(crate) use space::{Role, Space, grow_extent};
pub use strategy::Strategy;
pub(crate) use tuning::Tuning;
pub(crate) use vendor_instructions::{ByteDot, MatrixUnit, VendorInstructions};
