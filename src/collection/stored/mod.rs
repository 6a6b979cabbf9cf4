//! The stored format, which `docs/collection.md` describes. It is a safetensors file:
//!
//! ```text
//! header's length | header, in JSON | ids | labels | rows | CRC-32 of all that came before
//! ```

mod header;
mod read;
mod saves;
mod tally;
mod write;

pub(crate) use header::Header;
pub(crate) use read::Reader;
pub(super) use saves::Saves;
pub(super) use write::write;
