//! The caller's buffers for results, and the ways in which results reach them.

use crate::api::engine::Engine;
use crate::api::neighbours::{DeviceNeighbours, Neighbours};
use crate::compute::{Accelerator, Buffer, Resident, ResultBuffers};
use crate::kernels::{Renumber, renumber_source};
use crate::model::{Report, Result};
use crate::opencl::{Access, ForeignQueue, Mem};
use crate::search::{Found, Held};
use crate::system::parallel;

/// Keeps launches short, and their work-items countable in 32 bits.
const ENTRIES_PER_LAUNCH: usize = 1 << 27;

const ENTRIES_PER_WRITE: usize = 1 << 20;

pub(crate) struct Destination<'a> {
    pub queue: &'a ForeignQueue,
    accelerator: &'a Accelerator,
    buffers: ResultBuffers,
    entries: usize,
}

impl<'a> Destination<'a> {
    pub fn new(engine: &'a Engine, indices: &Mem, distances: &Mem, entries: usize) -> Result<Self> {
        let (queue, accelerator) = engine.require_queue()?;
        let claim = |buffer, what, entry_bytes: usize| {
            let bytes = entries.saturating_mul(entry_bytes);
            let context = accelerator.context.in_opencl()?;
            let buffer = queue.buffer(context, buffer, what, bytes, Access::Write)?;
            Result::Ok(Resident::unmetered(Buffer::OpenCl(buffer)))
        };
        let indices = claim(indices, "the buffer for the indices", size_of::<u32>())?;
        let distances = claim(distances, "the buffer for the distances", size_of::<f64>())?;
        Ok(Self { queue, accelerator, buffers: ResultBuffers { indices, distances }, entries })
    }

    /// The buffers, if a search can work in them. Some kernels read back what they have written.
    pub fn for_kernels(&self) -> Option<&ResultBuffers> {
        let ResultBuffers { indices, distances } = &self.buffers;
        let is_readable =
            |buffer: &Buffer| buffer.in_opencl().is_ok_and(|own| !own.is_write_only());
        (is_readable(indices) && is_readable(distances)).then_some(&self.buffers)
    }

    /// Makes the indices count from the start of their cloud, if the clouds have a common size.
    pub fn renumber(
        &self,
        indices: &Buffer,
        cloud_size: Option<usize>,
        report: &mut Report,
    ) -> Result<()> {
        let Some(cloud_size) = cloud_size else { return Ok(()) };
        let program = self.accelerator.context.program(&renumber_source())?;
        let ((), renumbered) = self.accelerator.run(|run| {
            parallel::ranges(self.entries, ENTRIES_PER_LAUNCH).try_for_each(|range| {
                let (first, end) = (range.start as u64, range.end as u64);
                let kernel = Renumber { indices, first, end, size: cloud_size };
                run.launch_items("renumber", &program, range.len(), &kernel)
            })
        })?;
        report.add_times(&renumbered);
        Ok(())
    }

    /// Copies in results that were found elsewhere.
    pub fn fill(&self, found: DeviceNeighbours) -> Result<Report> {
        let Found { held: Held::Device { buffers, .. }, report } = &found.found else {
            return self.fill_from_host(found.into_host()?);
        };
        let mut report = report.clone();
        self.renumber(&buffers.indices, found.cloud_size, &mut report)?;
        let ResultBuffers { indices, distances } = &self.buffers;
        self.accelerator.with_queue(|queue| {
            for (from, to) in [(&buffers.indices, indices), (&buffers.distances, distances)] {
                queue.in_opencl()?.copy(from.in_opencl()?, 0, to.in_opencl()?, 0, to.bytes())?;
            }
            queue.wait()
        })?;
        Ok(report)
    }

    fn fill_from_host(&self, found: Neighbours) -> Result<Report> {
        let indices = found.indices.iter().map(|&at| u32::try_from(at).unwrap_or(u32::MAX));
        self.write(&self.buffers.indices, indices)?;
        self.write(&self.buffers.distances, found.distances.iter().copied())?;
        Ok(found.report)
    }

    fn write<T: bytemuck::Pod>(
        &self,
        to: &Buffer,
        mut values: impl Iterator<Item = T>,
    ) -> Result<()> {
        self.accelerator.with_queue(|queue| {
            for range in parallel::ranges(self.entries, ENTRIES_PER_WRITE) {
                let piece: Vec<T> = values.by_ref().take(range.len()).collect();
                queue.write(to, range.start * size_of::<T>(), bytemuck::cast_slice(&piece))?;
            }
            queue.wait()
        })
    }
}
