//! The ways to answer queries on one shard. Each has a folder, and a line in `choice.rs`.

mod choice;
mod classes;
mod consume;
mod direct;
mod exact;
mod finish;
mod fused;
mod hopper;
mod method;
mod noise;
mod pairwise;
mod pruned;
mod query_blocks;
mod scratch;
mod screen;
mod shard_search;
mod tensor;
mod tensor_fused;
mod tiled;
mod vector;
mod vnni;

#[cfg(test)]
pub(crate) use choice::serving;
pub(crate) use choice::{Choice, METHODS, named, offers, offers_afresh, to_build_for};
#[cfg(feature = "cli")]
pub(crate) use choice::{Guess, guess};
pub(crate) use consume::{AllAtoms, Consuming, Exits, Kept, Outlet, list_images};
#[cfg(test)]
pub(crate) use direct::Direct;
pub(crate) use finish::contract::{Finish, ResultSlots};
pub(crate) use finish::device::OnDevice;
pub(crate) use finish::host::OnHost;
pub(crate) use method::{Estimating, Method};
#[cfg(test)]
pub(crate) use scratch::Screened;
#[cfg(test)]
pub(crate) use screen::audit::{Audit, AuditRadius};
pub(crate) use screen::duplicates::find_duplicates;
#[cfg(test)]
pub(crate) use screen::method::Screen;
#[cfg(test)]
pub(crate) use screen::scanner::{Scan, ScanKernel, Scanner};
#[cfg(test)]
pub(crate) use screen::{bands::Bands, launches::Launches};
pub(crate) use shard_search::ShardSearch;
#[cfg(test)]
pub(crate) use tensor_fused::Pass;
