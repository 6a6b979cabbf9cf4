//! Pure functions from a device's limits and a shape to samples, chunks, shards and estimates of time.

mod bands;
mod cells;
mod chunk;
mod clouds;
mod exact;
mod experience;
mod fused;
mod groups;
mod host;
mod keys;
pub(crate) mod ledger;
pub(crate) mod link;
mod load;
mod memory;
mod pairwise;
mod prefix;
mod rates;
mod sampling;
mod screen;
mod shape;
mod slices;
mod subset;
mod tactic;
mod ties;
mod tiles;
mod tree;
mod walk;
mod within;

pub(crate) use bands::BandPlan;
pub(crate) use cells::CellPlan;
pub(crate) use chunk::{Attempt, ChunkPlan};
pub(crate) use clouds::ShardClouds;
pub(crate) use exact::{ExactPlan, exact_seconds, listing_seconds};
pub(crate) use experience::{Experience, Experiences, TRIAL_QUERIES};
pub(crate) use fused::FusedPlan;
pub(crate) use groups::{first_merge_width, groups_ahead, measured_together, query_group_size};
pub(crate) use host::HostPlan;
pub(crate) use keys::{KeyPlan, KeyScan};
pub(crate) use load::Load;
pub(crate) use memory::{Budget, MemoryPlan, Residence, Room};
pub(crate) use pairwise::PairwisePlan;
pub(crate) use prefix::PrefixPlan;
pub(crate) use rates::{Rates, f32_products_per_second, may_be_short};
pub(crate) use sampling::Sampling;
pub(crate) use screen::{
    duplicates_seconds, least_screen_seconds, packing_seconds, screen_seconds,
};
pub(crate) use shape::{ScanShape, Shape};
pub(crate) use slices::SlicePlan;
pub(crate) use subset::SubsetPlan;
pub(crate) use tactic::{Saving, Tactic};
pub(crate) use tiles::{Summing, Tile};
pub(crate) use tree::{TreePlan, WalkLaunch};
pub(crate) use walk::{WalkPlan, Walker};
pub(crate) use within::{AllPairsPlan, OrderPlan, PartyPlan};
