//! The caller's buffers for results, and the ways in which results reach them.

use ocl::core::Mem;

use crate::accelerator::{Accelerator, Resident, ResultBuffers};
use crate::neighbours::Held;
use crate::runtime::{Access, Arg, Buffer, ForeignQueue, Source};
use crate::search::size;
use crate::{DeviceNeighbours, Engine, Neighbours, Report, Result, parallel};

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
    pub fn new(
        engine: &'a Engine,
        (indices, distances): (&Mem, &Mem),
        entries: usize,
    ) -> Result<Self> {
        let (queue, accelerator) = engine.require_queue()?;
        let claim = |named, entry_bytes: usize| {
            let bytes = entries.saturating_mul(entry_bytes);
            queue.buffer(&accelerator.context, named, bytes, Access::Write).map(Resident::unmetered)
        };
        let indices = claim((indices, "the buffer for the indices"), size_of::<u32>())?;
        let distances = claim((distances, "the buffer for the distances"), size_of::<f64>())?;
        Ok(Self { queue, accelerator, buffers: ResultBuffers { indices, distances }, entries })
    }

    /// The buffers, if a search can work in them. Some kernels read back what they have written.
    pub fn for_kernels(&self) -> Option<&ResultBuffers> {
        let ResultBuffers { indices, distances } = &self.buffers;
        (!indices.is_write_only() && !distances.is_write_only()).then_some(&self.buffers)
    }

    /// Makes the indices count from the start of their cloud, if the clouds have a common size.
    pub fn renumber(
        &self,
        indices: &Buffer,
        cloud_size: Option<usize>,
        report: &mut Report,
    ) -> Result<()> {
        let Some(cloud_size) = cloud_size else { return Ok(()) };
        let source = Source::default().with_files(&[("renumber.cl", include_str!("renumber.cl"))]);
        let kernel = (&*self.accelerator.context.program(&source)?, "renumber");
        let ((), renumbered) = self.accelerator.run_quietly(|run| {
            parallel::ranges(self.entries, ENTRIES_PER_LAUNCH).try_for_each(|range| {
                let [first, end] = [range.start, range.end].map(|at| Arg::U64(at as u64));
                let args = [indices.into(), first, end, size(cloud_size)];
                run.launch_per_item("renumber", kernel, range.len(), &args)
            })
        })?;
        report.add_times(&renumbered);
        Ok(())
    }

    /// Copies in results that were found elsewhere.
    pub fn fill(&self, found: DeviceNeighbours) -> Result<Report> {
        let Held::Device { buffers, report, .. } = &found.held else {
            return self.fill_from_host(found.into_host()?);
        };
        let mut report = report.clone();
        self.renumber(&buffers.indices, found.cloud_size, &mut report)?;
        let ResultBuffers { indices, distances } = &self.buffers;
        self.accelerator.with_queue(|queue| {
            queue.copy((&buffers.indices, 0), (indices, 0), indices.bytes())?;
            queue.copy((&buffers.distances, 0), (distances, 0), distances.bytes())?;
            queue.finish()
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
            queue.finish()
        })
    }
}
