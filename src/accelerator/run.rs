//! One thread's work on one device: its queue, its budget and its figures.

use std::sync::Arc;

use super::{Accelerator, Lease, Resident};
use crate::device::Limits;
use crate::plan::{Budget, query_group_size};
use crate::progress::Progress;
use crate::runtime::{Arg, Buffer, Event, Grid, Posted, Program, Queue, Source};
use crate::{Report, Result, Strategy};

/// Copying more than this costs the host more than waiting for the device does.
const MOST_POSTED_BYTES: usize = 64 << 10;

pub(crate) struct Run<'a, 'p> {
    pub accelerator: &'a Accelerator,
    pub queue: &'a Queue,
    pub budget: Budget,
    pub progress: &'a Progress<'p>,
    pub report: Report,
    /// Scratch that the caller holds around this run.
    pub outer_scratch: usize,
    /// Whether its memory counts against the limit and in the peak.
    pub is_metered: bool,
    untimed: Vec<(&'static str, Event)>,
    posted: Vec<Posted>,
    /// Keeps new buffers from being reused while commands on them may be queued.
    in_use: &'a mut Vec<Resident>,
}

impl Accelerator {
    /// Does `work` on a queue of its own, and returns when the device has finished it.
    pub fn run<'p, T>(
        &self,
        budget: Budget,
        progress: &Progress<'p>,
        work: impl FnOnce(&mut Run<'_, 'p>) -> Result<T>,
    ) -> Result<(T, Report)> {
        let mut in_use = Vec::new();
        self.with_queue(|queue| {
            let report = Report::new(self.device.to_string(), Strategy::Exact);
            let untimed = Vec::new();
            let mut run = Run {
                accelerator: self,
                queue,
                budget,
                progress,
                report,
                outer_scratch: 0,
                is_metered: true,
                untimed,
                posted: Vec::new(),
                in_use: &mut in_use,
            };
            let result = work(&mut run)?;
            run.finish()?;
            Ok((result, run.report))
        })
    }

    /// Like [`run`](Self::run), for work that no one watches.
    pub fn run_quietly<T>(
        &self,
        work: impl FnOnce(&mut Run<'_, '_>) -> Result<T>,
    ) -> Result<(T, Report)> {
        self.run(self.memory.budget(self.limits(), 1), &Progress::unwatched(), work)
    }
}

impl<'a> Run<'a, '_> {
    pub fn limits(&self) -> &'a Limits {
        self.accelerator.limits()
    }

    pub fn program(&self, source: &Source) -> Result<Arc<Program>> {
        self.accelerator.context.program(source)
    }

    /// Memory that outlasts the run.
    pub fn resident(&mut self, bytes: usize) -> Result<Resident> {
        let resident = if self.is_metered {
            self.accelerator.resident(bytes)?
        } else {
            Resident::unmetered(self.accelerator.context.uncounted_buffer(bytes)?)
        };
        self.in_use.push(resident.clone());
        Ok(resident)
    }

    /// Borrows scratch. A run holds one lease at a time, so that no two runs wait for each other.
    pub fn lease<const N: usize>(&mut self, sizes: [usize; N]) -> Result<Lease<'a, N>> {
        let Accelerator { work, context, .. } = self.accelerator;
        let lease = if self.is_metered {
            work.lease(context, sizes)
        } else {
            Lease::new(sizes, |size| context.uncounted_buffer(size))
        }?;
        let held = (self.outer_scratch + lease.bytes()) as u64;
        self.report.scratch_bytes = self.report.scratch_bytes.max(held);
        Ok(lease)
    }

    /// The size of the work-groups that give each of `queries` about `entries` things to handle.
    pub fn group_size(
        &self,
        (program, kernel): (&Program, &'static str),
        queries: usize,
        entries: usize,
    ) -> Result<usize> {
        let allowed = 1 << program.group_limit(kernel)?.max(1).ilog2();
        Ok(query_group_size(self.limits(), queries, entries).min(allowed))
    }

    /// Launches a kernel, whose time the report will give under `stage`.
    pub fn launch(
        &mut self,
        stage: &'static str,
        (program, kernel): (&Program, &'static str),
        grid: Grid,
        args: &[Arg<'_>],
    ) -> Result<()> {
        let event = self.queue.launch(program, kernel, grid, args)?;
        self.untimed.push((stage, event));
        Ok(())
    }

    /// Launches a kernel with a work-group for each of `queries`.
    pub fn launch_per_query(
        &mut self,
        stage: &'static str,
        kernel: (&Program, &'static str),
        (queries, entries): (usize, usize),
        args: &[Arg<'_>],
    ) -> Result<()> {
        let group_size = self.group_size(kernel, queries, entries)?;
        self.launch(stage, kernel, Grid { groups: [queries, 1], group_size }, args)
    }

    /// Launches a kernel with at least `count` work-items that do not cooperate.
    pub fn launch_per_item(
        &mut self,
        stage: &'static str,
        kernel: (&Program, &'static str),
        count: usize,
        args: &[Arg<'_>],
    ) -> Result<()> {
        let group_size =
            kernel.0.group_limit(kernel.1)?.clamp(1, 64).min(self.limits().max_group_size);
        self.launch(
            stage,
            kernel,
            Grid { groups: [count.div_ceil(group_size), 1], group_size },
            args,
        )
    }

    /// Reads the first `count` values of a buffer, once the commands before have finished.
    pub fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        self.queue.read(buffer, 0, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Writes to the start of a buffer, for the commands that follow.
    pub fn write<T: bytemuck::Pod>(&mut self, buffer: &Buffer, values: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(values);
        if bytes.len() > MOST_POSTED_BYTES {
            return self.queue.write(buffer, 0, bytes);
        }
        self.posted.push(self.queue.post(buffer, bytes.to_vec())?);
        Ok(())
    }

    /// Waits for every command so far, and fails if one of the kernels did.
    pub fn finish(&mut self) -> Result<()> {
        self.queue.finish()?;
        self.in_use.clear();
        self.posted.drain(..).try_for_each(Posted::wait)?;
        for (stage, event) in self.untimed.drain(..) {
            self.report.add_time(stage, event.duration()?);
        }
        Ok(())
    }

    /// Waits for every command so far, and hands the scratch on to later calls.
    pub fn finish_with<const N: usize>(&mut self, lease: Lease<'_, N>) -> Result<()> {
        self.finish()?;
        lease.recycle();
        Ok(())
    }
}
