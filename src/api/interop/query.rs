//! A search whose results go to the caller's own buffers.

use crate::api::checked::Wanted;
use crate::api::export::{Export, upload};
use crate::api::neighbours::{DeviceNeighbours, Neighbours};
use crate::api::query::Query;
use crate::compute::{Accelerator, Buffer, Resident, ResultBuffers};
use crate::kernels::Rounding;
use crate::model::{Report, Result, Results, if_able};
use crate::opencl::{Access, CallersEvent, Mem};
use crate::search::{Delivery, Held};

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
        let (queue, accelerator) = self.options.index.engine().require_queue()?;
        self.options.run(Wanted::Nearest(k), |checked| {
            let claim = |buffer, what, entry_bytes: usize| {
                let bytes = checked.queries.rows().saturating_mul(k).saturating_mul(entry_bytes);
                let context = accelerator.context.in_opencl()?;
                let buffer = queue.buffer(context, buffer, what, bytes, Access::Write)?;
                Result::Ok(Resident::unmetered(Buffer::OpenCl(buffer)))
            };
            let indices = claim(indices, "the buffer for the indices", size_of::<u32>())?;
            let distances = claim(distances, "the buffer for the distances", size_of::<f64>())?;
            queue.wait(after)?;
            let found = checked.nearest(Delivery::OnDevice)?;
            let report = deliver(accelerator, found, &ResultBuffers { indices, distances })?;
            Ok((queue.mark()?, report))
        })
    }
}

fn deliver(
    accelerator: &Accelerator,
    found: DeviceNeighbours,
    to: &ResultBuffers,
) -> Result<Report> {
    if let Held::Device { ref buffers, queries: queries @ 1.., k, .. } = found.found.held {
        let export =
            Export { buffers: buffers.clone(), queries, found: k, cloud_size: found.cloud_size, k };
        if if_able(export.write(accelerator, (&to.indices, false), (&to.distances, Rounding::F64)))?
            .is_some()
        {
            return Ok(found.found.report);
        }
    }
    let Neighbours { indices, distances, report } = found.into_host()?;
    upload(accelerator, &Results { indices, distances }, to).map(|()| report)
}
