//! Searching on the processor in Rust. It knows nothing of devices.
//!
//! `answer` runs the strategies of a `shard`: the screens, `fused`, the tree, and `all_pairs`.
//! `finish` proves answers from candidates, also for a device without fp64. In a radius search
//! the pairs go to a `taker`.

mod aligned;
mod all_pairs;
mod answer;
mod crossing;
mod doubts;
mod duplicates;
mod far_rows;
mod finish;
mod floats;
mod fused;
mod gather;
mod images;
mod listed;
mod look;
mod norms;
mod pairs;
mod prepare;
mod ranks;
mod screen;
mod shard;
mod simd;
mod structure;
mod summing;
mod taker;
mod task;
mod tiny_clouds;
mod tree;

pub(crate) use answer::{plan_for, search_all_pairs, search_in_place, take_all_pairs};
pub(crate) use doubts::take_parcel;
pub(crate) use finish::{Candidates, Originals, Provenance};
pub(crate) use images::{HostImages, NeighbourParts, objection_to};
pub(crate) use look::{Axes, Look};
pub(crate) use pairs::{Measurer, Pair};
pub(crate) use prepare::{check_rows, check_suspects, to_sphere};
#[cfg(test)]
pub(crate) use screen::{audit, audit_cells};
pub(crate) use shard::{HostShard, STRATEGIES};
pub(crate) use task::{Outcome, Task};
