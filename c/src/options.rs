//! The options of a search. A new one is a field and a setter, which leaves the ABI as it was.

use clknn::Query;

use crate::arguments::{copy_of, create, release, required};
use crate::status::{status_of, Status};

/// Options for any number of searches. Do not change it while a search is using it.
#[derive(Default)]
pub struct Options {
    max_distance: Option<f64>,
    allowed: Option<Vec<bool>>,
}

impl Options {
    pub(crate) fn apply<'a>(&'a self, mut query: Query<'a>) -> Query<'a> {
        if let Some(distance) = self.max_distance {
            query = query.max_distance(distance);
        }
        if let Some(allowed) = &self.allowed {
            query = query.filter(allowed);
        }
        query
    }
}

/// Makes options that leave a search as it is without them.
#[no_mangle]
pub unsafe extern "C" fn clknn_options_create(options: *mut *mut Options) -> Status {
    // SAFETY: the caller vouches for the pointer.
    unsafe { create(options, "options", || Ok(Options::default())) }
}

/// Leaves out points that are farther than this, in the metric's own unit.
#[no_mangle]
pub unsafe extern "C" fn clknn_options_set_max_distance(
    options: *mut Options,
    distance: f64,
) -> Status {
    status_of(|| {
        // SAFETY: the caller vouches for the handle, and that no search is using it.
        unsafe { required(options, "options")?.as_mut() }.max_distance = Some(distance);
        Ok(())
    })
}

/// Searches only the points whose byte in `allowed` is not 0. It copies the bytes.
///
/// `count` must be the number of points in the index that is searched.
#[no_mangle]
pub unsafe extern "C" fn clknn_options_set_filter(
    options: *mut Options,
    allowed: *const u8,
    count: usize,
) -> Status {
    // SAFETY: the caller vouches for the pointers, and that no search is using the options.
    status_of(|| unsafe {
        let mut options = required(options, "options")?;
        options.as_mut().allowed = Some(copy_of(allowed, count, "allowed", |byte| byte != 0)?);
        Ok(())
    })
}

/// Releases options, or does nothing for NULL.
#[no_mangle]
pub unsafe extern "C" fn clknn_options_release(options: *mut Options) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(options) }
}
