//! All the points within a radius, and their number.

use crate::arguments::{borrow, create, release, required, table};
use crate::index::Index;
use crate::options::Options;
use crate::points::Points;
use crate::search::Request;
use crate::status::{status_of, Outcome, Status};

/// The points within a radius of each query: nearest first, and ties by lower index.
pub struct Matches(clknn::Matches);

impl Request<'_> {
    fn within(self, radius: f64) -> Outcome<Matches> {
        Ok(Matches(self.query.within(radius)?))
    }

    /// # Safety
    /// `counts` is null or has room for a value for each query.
    unsafe fn count(self, radius: f64, counts: *mut usize) -> Outcome<()> {
        let (counts, found) = (table(counts, (self.rows, 1), "counts")?, self.query.count(radius)?);
        // SAFETY: there is a count for each query, for which the caller has room.
        unsafe { counts.cast::<usize>().as_ptr().copy_from(found.counts().as_ptr(), self.rows) };
        Ok(())
    }
}

/// Finds all the points within `radius` of each query, the edge included. `options` may be NULL.
#[no_mangle]
pub unsafe extern "C" fn clknn_radius(
    index: *const Index,
    queries: *const Points,
    radius: f64,
    options: *const Options,
    matches: *mut *mut Matches,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(matches, "matches", || {
            let (index, queries) = (borrow(index, "index")?, borrow(queries, "queries")?);
            Request::new(index, Some(queries), options.as_ref()).within(radius)
        })
    }
}

/// Like clknn_radius, with the index's own points as the queries. Each leaves itself out.
#[no_mangle]
pub unsafe extern "C" fn clknn_radius_graph(
    index: *const Index,
    radius: f64,
    options: *const Options,
    matches: *mut *mut Matches,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(matches, "matches", || {
            Request::new(borrow(index, "index")?, None, options.as_ref()).within(radius)
        })
    }
}

/// Gives the arrays of the matches, which are valid until those are released.
///
/// Those of query i are at the positions from `offsets[i]` to before `offsets[i + 1]` of `indices` and
/// `distances`.
#[no_mangle]
pub unsafe extern "C" fn clknn_matches_view(
    matches: *const Matches,
    offsets: *mut *const usize,
    indices: *mut *const usize,
    distances: *mut *const f64,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let Matches(found) = borrow(matches, "matches")?;
        let (offsets, indices) = (required(offsets, "offsets")?, required(indices, "indices")?);
        required(distances, "distances")?.write(found.distances().as_ptr());
        offsets.write(found.offsets().as_ptr());
        indices.write(found.indices().as_ptr());
        Ok(())
    })
}

/// Releases matches, or does nothing for NULL.
#[no_mangle]
pub unsafe extern "C" fn clknn_matches_release(matches: *mut Matches) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(matches) }
}

/// Writes the number of the points within `radius` of each query, without listing them.
#[no_mangle]
pub unsafe extern "C" fn clknn_count(
    index: *const Index,
    queries: *const Points,
    radius: f64,
    options: *const Options,
    counts: *mut usize,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let (index, queries) = (borrow(index, "index")?, borrow(queries, "queries")?);
        Request::new(index, Some(queries), options.as_ref()).count(radius, counts)
    })
}

/// Like clknn_count, with the index's own points as the queries. Each leaves itself out.
#[no_mangle]
pub unsafe extern "C" fn clknn_count_graph(
    index: *const Index,
    radius: f64,
    options: *const Options,
    counts: *mut usize,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        Request::new(borrow(index, "index")?, None, options.as_ref()).count(radius, counts)
    })
}
