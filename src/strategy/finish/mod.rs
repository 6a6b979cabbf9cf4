//! The two who can finish: the device and the host.

pub(super) mod all_pairs;
pub(super) mod candidates;
pub(super) mod contract;
pub(super) mod device;
pub(super) mod host;
pub(super) mod shortlist;
pub(super) mod slices;
