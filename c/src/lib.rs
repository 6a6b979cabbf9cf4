//! The C interface. `include/clknn.h` is generated from these files, and their doc comments are its
//! comments.
//!
//! Every function has the same contract, on which its `unsafe` blocks rest: a pointer that is not
//! null points to a live object of its type, or to as many values as the call says.

mod arguments;
mod devices;
mod engine;
mod index;
mod opencl;
mod options;
mod points;
mod radius;
mod search;
mod status;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[no_mangle]
pub extern "C" fn clknn_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
