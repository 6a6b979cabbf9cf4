//! Which devices there are, what they can do, and how to name one.

pub(crate) mod architectures;
mod cuda_cards;
mod description;
#[cfg(test)]
mod fixtures;
mod hints;
mod host_memory;
mod listing;
mod quirks;
mod remedies;
mod resolve;
mod selector;
mod system;
pub(crate) mod tuning_file;

pub(crate) use cuda_cards::device_of_card;
pub use description::Device;
pub use hints::device_hints;
pub(crate) use host_memory::{host_memory, host_memory_left};
pub use listing::devices;
pub(crate) use listing::{HOST_NAME, host};
#[cfg(test)]
pub(crate) use quirks::vendor_quirks;
pub(crate) use resolve::best_device;
pub use selector::Selector;
