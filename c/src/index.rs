//! Building an index.

use std::ffi::c_char;

use clknn::IndexBuilder;

use crate::arguments::{borrow, copy_of, create, optional_text, release};
use crate::engine::Engine;
use crate::points::Points;
use crate::status::{Outcome, Status};

/// Points that are ready to be searched, by any number of threads at once.
pub struct Index(pub(crate) clknn::Index);

/// # Safety
/// Each pointer is null or live for `'a`.
unsafe fn builder<'a>(
    engine: *const Engine,
    points: *const Points,
    metric: *const c_char,
) -> Outcome<IndexBuilder<'a>> {
    // SAFETY: the caller vouches for the pointers.
    let (engine, points, metric) =
        unsafe { (borrow(engine, "engine")?, borrow(points, "points")?, optional_text(metric)) };
    let metric = metric.map(|name| name.parse()).transpose()?.unwrap_or_default();
    let builder = engine.0.index(points.input()).metric(metric);
    Ok(points.offsets.as_deref().into_iter().fold(builder, IndexBuilder::offsets))
}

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
    unsafe { create(index, "index", || Ok(Index(builder(engine, points, metric)?.build()?))) }
}

/// Like clknn_index_build, in a box that wraps around.
///
/// `lengths` has one for each of the `columns`. A column's values must lie from 0 to its length, and a
/// column of length 0 does not wrap.
#[no_mangle]
pub unsafe extern "C" fn clknn_index_build_in_box(
    engine: *const Engine,
    points: *const Points,
    metric: *const c_char,
    lengths: *const f64,
    columns: usize,
    index: *mut *mut Index,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(index, "index", || {
            let lengths = copy_of(lengths, columns, "lengths", |own| own)?;
            Ok(Index(builder(engine, points, metric)?.periodic(&lengths).build()?))
        })
    }
}

/// Releases an index, or does nothing for NULL.
#[no_mangle]
pub unsafe extern "C" fn clknn_index_release(index: *mut Index) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(index) }
}
