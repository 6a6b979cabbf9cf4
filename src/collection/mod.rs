//! Rows that change, known by id. They lie in immutable indexes, with marks for the removed ones.
//!
//! A `state` is some `segment`s and a `tail`. A `change` makes the `current` one's next, and `merging` keeps
//! its segments few. A `query` picks the `allowed` rows of one state, and `search` ranks them.

mod allowed;
mod askers;
mod change;
mod current;
mod handle;
mod home;
mod merging;
mod new_rows;
mod query;
mod room;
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
pub use query::CollectionQuery;
