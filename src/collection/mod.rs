//! Rows that change, known by id. They lie in immutable indexes, with marks for the removed ones.
//!
//! A `state` is some `segment`s and a `tail`. A `change` makes the `current` one's next, and `merging` keeps
//! its segments few. A `query` picks the `allowed` rows of one state, and `search` ranks them.
//! If the collection lives in a file, `commits` has each change `stored` before a search can see it.

mod allowed;
mod askers;
mod change;
mod commits;
mod current;
mod handle;
mod home;
mod merging;
mod new_rows;
mod opening;
mod query;
mod reading;
mod room;
mod rounding;
mod saving;
mod schema;
mod search;
mod segment;
mod sharing;
mod state;
pub(crate) mod stored;
mod tail;
mod together;

pub use handle::Collection;
pub use new_rows::NewRows;
pub use opening::CollectionBuilder;
pub use query::CollectionQuery;
#[cfg(feature = "formats")]
pub(crate) use saving::with_its_log;
