//! One search over devices, chunks and shards.
//!
//! From the outside in: `nearest` is the entry, `schedule` shares the queries out, `shards` takes
//! a chunk through the shards of one device, and `step_down` through the strategies on one shard.

mod build;
mod forecast;
mod found;
mod nearest;
mod on_host;
mod schedule;
mod shards;
mod step_down;
mod within;

pub(crate) use build::{Blueprint, build_replicas};
pub(crate) use found::Found;
#[cfg(feature = "interop")]
pub(crate) use found::Held;
pub(crate) use nearest::nearest;
#[cfg(feature = "interop")]
pub(crate) use nearest::nearest_into;
pub(crate) use within::{FIRST_K, MatchLists, within};
