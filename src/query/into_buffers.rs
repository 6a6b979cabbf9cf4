//! A search whose results go to the caller's own buffers.

use ocl::core::Mem;

use super::Query;
use super::call::Call;
use crate::data::{Data, unless_full};
use crate::interop::Destination;
use crate::{Report, Result};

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
        after: &[ocl::Event],
    ) -> Result<(ocl::Event, Report)> {
        let engine = self.index.engine();
        let mut call = Call::new(self, Some(k))?;
        let to =
            Destination::new(engine, (indices, distances), call.queries.rows().saturating_mul(k))?;
        call.upload_queries(k)?;
        to.queue.wait(after)?;
        let report = match call.nearest_in_place(k, &to)? {
            Some(report) => report,
            None => to.fill(call.nearest(k)?)?,
        };
        Ok((to.queue.mark()?, report))
    }
}

impl Call<'_> {
    /// `None` if the kernels cannot write the final results to these buffers themselves.
    fn nearest_in_place(&self, k: usize, to: &Destination<'_>) -> Result<Option<Report>> {
        let (Data::Device(queries), Some(buffers), true) =
            (&self.queries, to.for_kernels(), self.replicas.answers_on_device(k))
        else {
            return Ok(None);
        };
        let searched =
            self.replicas.search_into(queries, (k, self.request()), &self.progress, buffers);
        let Some(mut report) = unless_full(searched)? else { return Ok(None) };
        report.add_times(&self.preparation);
        to.renumber(&buffers.indices, self.replicas.clouds.equal_size, &mut report)?;
        Ok(Some(report))
    }
}
