//! One search over devices, chunks and shards.
//!
//! From the outside in: `nearest` is the entry, `schedule` shares the queries out, `shards` takes
//! a chunk through the shards of one device, and `step_down` through the strategies on one shard.
//! `within`, `periodic`, `subsets` and `recentred` each turn their kind of search into plain ones.

mod build;
mod by_label;
mod forecast;
mod found;
mod gathered;
mod groups;
mod nearest;
mod on_host;
mod periodic;
mod plain;
mod recentred;
mod schedule;
mod shards;
mod step_down;
mod subsets;
mod within;

pub(crate) use build::{Blueprint, Searches, build_for_load, build_replicas};
pub(crate) use found::Found;
#[cfg(feature = "interop")]
pub(crate) use found::Held;
pub(crate) use nearest::nearest;
pub(crate) use plain::nearest_into;
pub(crate) use within::{FIRST_K, MatchLists, within};
