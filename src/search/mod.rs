//! One search, from the choice of its route to the last of its queries.
//!
//! From the outside in: `nearest` and `within` are the entries, and `route` chooses a side of the `corpus`
//! and its rows. `schedule` shares the queries out, `shards` takes a chunk through the shards of one
//! device, and `descent` through the strategies on one shard. `clusters` is made of three searches, and
//! `brief` has the searches that need no route.

mod brief;
mod build;
mod clusters;
mod corpus;
mod costs;
mod descent;
mod follow;
mod found;
mod groups;
mod nearest;
mod on_device;
mod on_host;
mod plain;
mod prepare;
mod pricing;
mod renumber;
mod route;
mod savings;
mod schedule;
mod selections;
mod shards;
mod view;
mod within;

pub(crate) use brief::{nearest_if_brief, nearest_in_tree};
pub(crate) use build::Blueprint;
pub(crate) use clusters::clusters;
pub(crate) use corpus::Corpus;
pub(crate) use found::{Delivery, Found, Held};
pub(crate) use nearest::nearest;
#[cfg(test)]
pub(crate) use on_host::search_on_host;
pub(crate) use prepare::{prepare, rehearsed_rows};
pub(crate) use selections::Selection;
pub(crate) use within::{count, count_in_bins, list, list_as, within_into};
