//! Searches, with their results in the caller's memory or in the caller's buffers.

use clknn::Query;

use crate::arguments::{borrow, table};
use crate::index::Index;
use crate::opencl::{retain_buffer, CallersBuffer};
use crate::options::Options;
use crate::points::Points;
use crate::status::{status_of, Outcome, Status};

/// The index that fills the rest of a row with fewer than k matches. Its distance is infinite.
pub const CLKNN_NO_MATCH: u32 = 0xFFFF_FFFF;

/// A query with its options, and the number of rows in its result.
pub(crate) struct Request<'a> {
    pub query: Query<'a>,
    pub rows: usize,
}

impl<'a> Request<'a> {
    pub fn new(
        index: &'a Index,
        queries: Option<&'a Points>,
        options: Option<&'a Options>,
    ) -> Self {
        let (query, rows) = match queries {
            Some(queries) => {
                let (query, offsets) = (index.0.query(queries.input()), queries.offsets.as_deref());
                (offsets.into_iter().fold(query, Query::offsets), queries.rows())
            }
            None => (index.0.query_self(), index.0.rows()),
        };
        match options {
            Some(options) => Self { query: options.apply(query), rows },
            None => Self { query, rows },
        }
    }

    /// # Safety
    /// Each pointer is null or has room for the result.
    unsafe fn write_to_host(self, k: usize, indices: *mut u32, distances: *mut f64) -> Outcome<()> {
        let indices = table(indices, (self.rows, k), "indices")?.cast::<u32>();
        let distances = table(distances, (self.rows, k), "distances")?.cast::<f64>();
        let found = self.query.nearest(k)?;
        for (at, (&index, &distance)) in found.indices().iter().zip(found.distances()).enumerate() {
            // SAFETY: there are `rows * k` entries, for which the caller has room.
            unsafe {
                indices.add(at).write(u32::try_from(index).unwrap_or(CLKNN_NO_MATCH));
                distances.add(at).write(distance);
            }
        }
        Ok(())
    }

    /// # Safety
    /// Each buffer is null or live.
    unsafe fn write_to_buffers(
        self,
        k: usize,
        indices: *mut CallersBuffer,
        distances: *mut CallersBuffer,
    ) -> Outcome<()> {
        // SAFETY: the caller vouches for the buffers.
        let (indices, distances) =
            unsafe { (retain_buffer(indices, "indices")?, retain_buffer(distances, "distances")?) };
        // The results are written by the time that this returns, so its event tells nothing more.
        Ok(self.query.nearest_into(k, (&indices, &distances), &[]).map(drop)?)
    }
}

/// Finds the k nearest points to each query. `options` may be NULL.
///
/// `indices` and `distances` each get a row of k values for each query: nearest first, and ties by
/// lower index. They are left as they were if the call fails.
#[no_mangle]
pub unsafe extern "C" fn clknn_search(
    index: *const Index,
    queries: *const Points,
    k: usize,
    options: *const Options,
    indices: *mut u32,
    distances: *mut f64,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let (index, queries) = (borrow(index, "index")?, borrow(queries, "queries")?);
        Request::new(index, Some(queries), options.as_ref()).write_to_host(k, indices, distances)
    })
}

/// Like clknn_search, with the index's own points as the queries. Each leaves itself out.
#[no_mangle]
pub unsafe extern "C" fn clknn_graph(
    index: *const Index,
    k: usize,
    options: *const Options,
    indices: *mut u32,
    distances: *mut f64,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let index = borrow(index, "index")?;
        Request::new(index, None, options.as_ref()).write_to_host(k, indices, distances)
    })
}

/// Like clknn_search, but writes to the start of two cl_mem, as uint32_t and as double.
///
/// The index's engine must come from clknn_engine_from_queue. This waits for every command on that
/// queue, and returns once the results are written. If the driver fails, some rows may be written.
#[no_mangle]
pub unsafe extern "C" fn clknn_search_into_buffers(
    index: *const Index,
    queries: *const Points,
    k: usize,
    options: *const Options,
    indices: *mut CallersBuffer,
    distances: *mut CallersBuffer,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let (index, queries) = (borrow(index, "index")?, borrow(queries, "queries")?);
        Request::new(index, Some(queries), options.as_ref()).write_to_buffers(k, indices, distances)
    })
}

/// Like clknn_graph, but writes to two cl_mem as clknn_search_into_buffers does.
#[no_mangle]
pub unsafe extern "C" fn clknn_graph_into_buffers(
    index: *const Index,
    k: usize,
    options: *const Options,
    indices: *mut CallersBuffer,
    distances: *mut CallersBuffer,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    status_of(|| unsafe {
        let index = borrow(index, "index")?;
        Request::new(index, None, options.as_ref()).write_to_buffers(k, indices, distances)
    })
}
