//! The released Rust API, written out so that a change which breaks a caller fails here.
//!
//! Lines are added at each release. Changing or removing one breaks the promise, and needs its
//! upgrade step in `CHANGELOG.md`.

// For most of this, compiling is the test: nothing calls it, and its types are spelled out in full.
#![allow(dead_code, clippy::type_complexity, clippy::extra_unused_lifetimes)]

mod collection;
mod names;
mod signatures;
mod traits;
