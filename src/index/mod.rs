//! Points as they lie on a device: shards, packed copies and trees. It searches nothing.

mod by_cell;
mod cells;
mod centres;
mod curve;
mod design;
mod duplicates;
mod packed;
mod points;
mod prepare;
mod replica;
mod replicas;
mod resident;
mod rows;
mod shard;
mod tree;

pub(crate) use by_cell::{ByCell, Piece};
pub(crate) use cells::Cells;
pub(crate) use centres::Centres;
pub(crate) use curve::CurveSort;
pub(crate) use design::{Design, Structure};
pub(crate) use duplicates::Duplicates;
pub(crate) use packed::{Basis, Packed};
pub(crate) use points::ShardPoints;
pub(crate) use prepare::{Mapping, prepare};
pub(crate) use replica::{DeviceReplica, Shards};
pub(crate) use replicas::{HostReplica, Replica, Replicas, View, has_room_on_host};
pub(crate) use resident::{Origin, ResidentRows};
pub(crate) use rows::{HostRows, Rows};
pub(crate) use shard::Shard;
pub(crate) use tree::Tree;
