//! A search whose results go to the caller's own buffers.

use super::destination::Destination;
use crate::api::checked::{Checked, Wanted};
use crate::api::query::Query;
use crate::index::Rows;
use crate::model::{Report, Result, if_able};
use crate::opencl::{CallersEvent, Mem};
use crate::search::nearest_into;

impl Query<'_> {
    /// Like [`nearest`](Self::nearest), but writes the results to the start of the caller's buffers.
    /// It needs an engine [from a queue](crate::Engine::from_queue).
    ///
    /// Each query gets a row of `k` indices as `u32`, with `u32::MAX` for no match, and a row of
    /// `k` distances as `f64`.
    ///
    /// The host steers the search, so the call blocks: first for the events and the commands on the
    /// engine's queue, and then until the results are written. The event that it returns is a marker
    /// on that queue, for the wait lists of later commands.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest). Also if a buffer or an event is of another context; if a
    /// buffer is too short, misaligned or read-only, or overlaps the other or a wrapped one; or if an
    /// event fails. A search that is cancelled, or that the driver fails, may have written some rows.
    pub fn nearest_into(
        self,
        k: usize,
        (indices, distances): (&Mem, &Mem),
        after: &[CallersEvent],
    ) -> Result<(CallersEvent, Report)> {
        let engine = self.options.index.engine();
        self.options.run(Wanted::Nearest(k), |checked| {
            let entries = checked.queries.rows().saturating_mul(k);
            let to = Destination::new(engine, indices, distances, entries)?;
            checked.upload_queries()?;
            to.queue.wait(after)?;
            let report = match nearest_in_place(checked, &to)? {
                Some(report) => report,
                None => to.fill(checked.nearest()?)?,
            };
            Ok((to.queue.mark()?, report))
        })
    }
}

/// `None` if the kernels cannot write the final results to these buffers themselves.
fn nearest_in_place(checked: &Checked<'_>, to: &Destination<'_>) -> Result<Option<Report>> {
    let (replicas, search) = (&checked.replicas, checked.search());
    let (Rows::Device(queries), Some(buffers), Some(replica)) =
        (&checked.queries, to.for_kernels(), replicas.sole_replica(search.k))
    else {
        return Ok(None);
    };
    if search.ends_on_host() {
        return Ok(None);
    }
    let searched = nearest_into(replica, queries, search, buffers);
    let Some(mut report) = if_able(searched)? else { return Ok(None) };
    report.add_times(&checked.preparation);
    to.renumber(&buffers.indices, replicas.clouds.equal_size, &mut report)?;
    Ok(Some(report))
}
