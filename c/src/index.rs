//! Building an index.

use std::ffi::c_char;

use crate::arguments::{borrow, create, optional_text, release};
use crate::engine::Engine;
use crate::points::Points;
use crate::status::Status;

/// Points that are ready to be searched, by any number of threads at once.
pub struct Index(pub(crate) clknn::Index);

/// Checks the points and moves them to the engine's devices.
///
/// `metric` is a name such as "cosine", or NULL for "euclidean".
#[no_mangle]
pub unsafe extern "C" fn clknn_index_build(
    engine: *const Engine,
    points: *const Points,
    metric: *const c_char,
    index: *mut *mut Index,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(index, "index", || {
            let (engine, points) = (borrow(engine, "engine")?, borrow(points, "points")?);
            let metric = optional_text(metric).map(|name| name.parse()).transpose()?;
            Ok(Index(engine.0.index(points.input()).metric(metric.unwrap_or_default()).build()?))
        })
    }
}

/// Releases an index, or does nothing for NULL.
#[no_mangle]
pub unsafe extern "C" fn clknn_index_release(index: *mut Index) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(index) }
}
