//! Pure functions from a device's limits and a shape to samples, chunks and shards.

mod chunk;
mod clouds;
mod exact;
mod groups;
mod memory;
mod rates;
mod sampling;
mod shape;
mod tree;
mod walk;

pub(crate) use chunk::{Attempt, ChunkPlan};
pub(crate) use clouds::ShardClouds;
pub(crate) use exact::ExactPlan;
pub(crate) use groups::{first_merge_width, measured_together, query_group_size};
pub(crate) use memory::{Budget, MemoryPlan, Residence, Room};
pub(crate) use rates::f32_products_per_second;
pub(crate) use sampling::Sampling;
pub(crate) use shape::{ScanShape, Shape};
pub(crate) use tree::{TreePlan, WalkLaunch};
pub(crate) use walk::{WalkPlan, Walker};
