//! The stored formats, which `docs/collection.md` describes. A collection's file is a safetensors file:
//!
//! ```text
//! header's length | header, in JSON | ids | labels | rows | CRC-32 of all that came before
//! ```
//!
//! While it is open for writing, a `journal` puts its changes in a `log` beside it, as `entry`s. The
//! `place` has the names of these files and their lock.

mod entry;
mod header;
mod journal;
mod log;
mod mapped;
mod place;
mod read;
mod saves;
mod tally;
mod write;

pub(super) use entry::replay;
pub(crate) use header::Header;
pub(super) use journal::{Claim, Journal};
pub(super) use mapped::map;
pub(super) use place::{Found, Place, Version};
pub(super) use read::Contents;
#[cfg(feature = "formats")]
pub(crate) use read::InPlace;
pub(crate) use read::Reader;
pub(super) use saves::{IfChanged, Saves};
pub(super) use tally::Fingerprint;
pub(super) use write::write;
