//! Which devices there are, what they can do, and how to name one.

mod description;
#[cfg(test)]
mod fixtures;
mod hints;
mod listing;
mod quirks;
mod resolve;
mod selector;
mod system;

pub use description::Device;
pub use hints::device_hints;
pub use listing::devices;
#[cfg(test)]
pub(crate) use quirks::vendor_quirks;
pub use selector::Selector;
pub(crate) use system::physical_memory;
