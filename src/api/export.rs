//! Brings the results of a search into the caller's own memory on the device.

use crate::compute::{Accelerator, Buffer, ResultBuffers};
use crate::kernels::{ExportResults, Rounding, exchange_source};
use crate::model::{Result, Results};
use crate::system::parallel;

const ENTRIES_PER_WRITE: usize = 1 << 20;

/// The results of a search, with `found` entries for each of so many queries, on their way out.
pub(super) struct Export {
    pub buffers: ResultBuffers,
    pub queries: usize,
    pub found: usize,
    /// The size of every cloud, if indices are to count from the start of each.
    pub cloud_size: Option<usize>,
    pub k: usize,
}

impl Export {
    /// Queues the kernel that writes them to the caller's rows of k. The indices become `i64` if they
    /// `are_wide`, and otherwise stay `u32`.
    pub fn write(
        &self,
        accelerator: &Accelerator,
        (to_indices, are_wide): (&Buffer, bool),
        (to_distances, rounding): (&Buffer, Rounding),
    ) -> Result<()> {
        let (k, entries) = (self.k, self.queries * self.k);
        let kernel = ExportResults {
            indices: &self.buffers.indices,
            distances: &self.buffers.distances,
            to_indices,
            to_distances,
            entries: entries as u64,
            found: self.found,
            k,
            cloud_size: self.cloud_size.unwrap_or(0),
            are_wide,
            rounding: rounding as u32,
        };
        let program = accelerator.context.program(&exchange_source())?;
        accelerator.run(|run| run.launch_strided("exchange", &program, entries, &kernel)).map(drop)
    }
}

/// Writes results that the host has had a hand in, as the kernels would have.
pub(super) fn upload(
    accelerator: &Accelerator,
    results: &Results,
    to: &ResultBuffers,
) -> Result<()> {
    let indices = results.indices.as_slice().unwrap_or_default();
    let distances = results.distances.as_slice().unwrap_or_default();
    accelerator.with_queue(|queue| {
        for range in parallel::ranges(indices.len(), ENTRIES_PER_WRITE) {
            // No match is the greatest value of either type.
            let narrow = Vec::from_iter(indices[range.clone()].iter().map(|&index| index as u32));
            queue.write(&to.indices, 4 * range.start, bytemuck::cast_slice(&narrow))?;
            queue.write(&to.distances, 8 * range.start, bytemuck::cast_slice(&distances[range]))?;
        }
        queue.wait()
    })
}
