//! One thread's work on one device: its queue, its budget and its figures.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ndarray::{ArrayView1, Axis};

use super::accelerator::{Accelerator, Channel};
use super::launcher::{Arg, Buffer, Event, Program, Queue};
use super::pool::Lease;
use super::store::Resident;
use crate::cuda;
use crate::model::{Limits, Points, Report, Result, Strategy};
use crate::opencl::{Grid, Posted, Source, Transfer};
use crate::plan::{Budget, query_group_size};

/// The driver copies more than this slower than pinned memory takes it.
const MOST_POSTED_BYTES: usize = 64 << 10;

/// So many work-groups fill a compute unit several times over.
const GROUPS_PER_UNIT: usize = 32;

/// A kernel with its arguments. `kernels/` has one such type for each.
pub(crate) trait Kernel {
    const NAME: &'static str;

    fn args(&self) -> Vec<Arg<'_>>;
}

/// So many work-groups, usually one for each query, with about so many entries for each to handle.
#[derive(Clone, Copy)]
pub(crate) struct Groups {
    pub count: usize,
    pub entries: usize,
}

pub(crate) struct Run<'a> {
    pub accelerator: &'a Accelerator,
    pub queue: &'a Queue,
    pub budget: Budget,
    pub report: Report,
    /// Scratch that the caller holds around this run.
    pub outer_scratch: usize,
    /// Whether its memory counts against the limit and in the peak.
    pub is_metered: bool,
    table: &'a Buffer,
    table_words: &'a mut Vec<u32>,
    untimed: Vec<(&'static str, Event)>,
    /// When the first kernel with no event was launched, since the last wait.
    unwatched_since: Option<Instant>,
    /// Whether a command may not have ended. A driver takes microseconds to wait even for nothing.
    is_busy: Cell<bool>,
    posted: Vec<Posted>,
    uploads: Vec<Transfer>,
    /// Keeps new buffers from being reused while commands on them may be queued.
    in_use: &'a mut Vec<Resident>,
}

impl Accelerator {
    /// Does `work` on a queue of its own, and returns when the device has done it. Where timing each
    /// kernel would slow work that `is_short`, the report has only the time of all of them.
    pub fn run_within<T>(
        &self,
        budget: Budget,
        is_short: bool,
        work: impl FnOnce(&mut Run<'_>) -> Result<T>,
    ) -> Result<(T, Report)> {
        let mut in_use = Vec::new();
        let are_times_wanted = !is_short || log::log_enabled!(log::Level::Debug);
        self.with_channel(are_times_wanted, |Channel { queue, table, table_words, .. }| {
            let report = Report::new(self.device.to_string(), Strategy::Exact);
            let untimed = Vec::new();
            let mut run = Run {
                accelerator: self,
                queue,
                table,
                table_words,
                budget,
                report,
                outer_scratch: 0,
                is_metered: true,
                untimed,
                unwatched_since: None,
                is_busy: Cell::new(false),
                posted: Vec::new(),
                uploads: Vec::new(),
                in_use: &mut in_use,
            };
            let result = work(&mut run)?;
            run.wait()?;
            Ok((result, run.report))
        })
    }

    /// Like [`run_within`](Self::run_within), with the budget of a call that has one feeder.
    pub fn run<T>(&self, work: impl FnOnce(&mut Run<'_>) -> Result<T>) -> Result<(T, Report)> {
        self.run_within(self.budget(), false, work)
    }

    /// Does work that tests a kernel. That has to read its results, so it stays out of a captured call. Nor is a small
    /// memory limit a reason to rule a kernel out.
    pub fn probe(&self, work: impl FnOnce(&mut Run<'_>) -> Result<()>) -> Result<()> {
        let unmetered = |run: &mut Run<'_>| {
            run.is_metered = false;
            work(run)
        };
        cuda::outside_capture(|| self.run(unmetered)).map(drop)
    }
}

impl<'a> Run<'a> {
    pub fn limits(&self) -> &'a Limits {
        self.accelerator.limits()
    }

    pub fn program(&self, source: &Source) -> Result<Arc<Program>> {
        self.accelerator.context.program(source)
    }

    /// New memory with these values.
    pub fn holding<T: bytemuck::Pod>(&mut self, values: &[T]) -> Result<Resident> {
        let buffer = self.resident(size_of_val(values))?;
        self.write(&buffer, values).map(|()| buffer)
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

    /// The size of the work-groups in which a kernel does this work.
    pub fn group_size<K: Kernel>(&self, program: &Program, work: Groups) -> Result<usize> {
        let allowed = 1 << program.group_limit(K::NAME)?.max(1).ilog2();
        Ok(query_group_size(self.limits(), work.count, work.entries).min(allowed))
    }

    /// Launches a kernel, whose time the report will give under `stage`.
    pub fn launch<K: Kernel>(
        &mut self,
        stage: &'static str,
        program: &Program,
        grid: Grid,
        kernel: &K,
    ) -> Result<()> {
        let started = Instant::now();
        self.is_busy.set(true);
        match self.queue.launch(program, K::NAME, grid, &kernel.args())? {
            Some(event) => self.untimed.push((stage, event)),
            None => _ = self.unwatched_since.get_or_insert(started),
        }
        Ok(())
    }

    /// Launches a kernel whose work-groups may have any size.
    pub fn launch_groups<K: Kernel>(
        &mut self,
        stage: &'static str,
        program: &Program,
        work: Groups,
        kernel: &K,
    ) -> Result<()> {
        let group_size = self.group_size::<K>(program, work)?;
        self.launch(stage, program, Grid { groups: [work.count, 1], group_size }, kernel)
    }

    /// Launches a kernel with at least `count` work-items that do not cooperate.
    pub fn launch_items<K: Kernel>(
        &mut self,
        stage: &'static str,
        program: &Program,
        count: usize,
        kernel: &K,
    ) -> Result<()> {
        let group_size =
            program.group_limit(K::NAME)?.clamp(1, 64).min(self.limits().max_group_size);
        let grid = Grid { groups: [count.div_ceil(group_size), 1], group_size };
        self.launch(stage, program, grid, kernel)
    }

    /// Launches a kernel whose work-items stride over its work, with at most `count` of them.
    pub fn launch_strided<K: Kernel>(
        &mut self,
        stage: &'static str,
        program: &Program,
        count: usize,
        kernel: &K,
    ) -> Result<()> {
        let group_size = self.group_size::<K>(program, Groups { count: 0, entries: 0 })?;
        let groups = count.div_ceil(group_size).min(GROUPS_PER_UNIT * self.limits().compute_units);
        self.launch(stage, program, Grid { groups: [groups, 1], group_size }, kernel)
    }

    /// Reads the first `count` values of a buffer, once the commands before have ended.
    pub fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        self.read_range(buffer, 0..count)
    }

    pub fn read_range<T: bytemuck::Pod>(
        &self,
        from: &Buffer,
        range: Range<usize>,
    ) -> Result<Vec<T>> {
        let values = self.accelerator.receive_all(self.queue, from, range)?;
        self.is_busy.set(self.is_busy.get() && values.is_empty());
        Ok(values)
    }

    /// Writes rows to the start of a buffer that no command uses yet, for the commands that follow.
    pub fn upload(&mut self, rows: Points<'_>, to: &Buffer) -> Result<()> {
        if !self.accelerator.stages(rows.rows() * rows.row_bytes()) {
            return self.accelerator.upload(rows, to);
        }
        self.is_busy.set(true);
        self.uploads.push(self.accelerator.start_upload(self.queue, rows, to)?);
        Ok(())
    }

    /// Writes to the start of a buffer, for the commands that follow.
    pub fn write<T: bytemuck::Pod>(&mut self, buffer: &Buffer, values: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(values);
        self.is_busy.set(true);
        if bytes.len() <= MOST_POSTED_BYTES {
            self.posted.extend(self.queue.post(buffer, bytes)?);
        } else if self.accelerator.stages(bytes.len()) {
            let rows = ArrayView1::from(bytes).insert_axis(Axis(1));
            self.uploads.push(self.accelerator.start_upload(self.queue, rows.into(), buffer)?);
        } else {
            self.queue.write(buffer, 0, bytes)?;
        }
        Ok(())
    }

    /// A buffer that holds these words until the next call. `spare` has room for them.
    pub fn table<'b>(&mut self, words: &[u32], spare: &'b Buffer) -> Result<&'b Buffer>
    where
        'a: 'b,
    {
        if size_of_val(words) > self.table.bytes() {
            return self.write(spare, words).map(|()| spare);
        }
        if self.table_words != words {
            self.write(self.table, words)?;
            words.clone_into(self.table_words);
        }
        Ok(self.table)
    }

    /// Waits for every command so far, and fails if one of the kernels did.
    pub fn wait(&mut self) -> Result<()> {
        if self.is_busy.replace(false) {
            self.queue.wait()?;
        }
        if let Some(started) = self.unwatched_since.take() {
            self.report.add_time("all stages", started.elapsed());
        }
        self.in_use.clear();
        self.posted.drain(..).try_for_each(Posted::wait)?;
        for upload in self.uploads.drain(..) {
            self.accelerator.return_staging(upload.wait()?);
        }
        // A command that has failed has no times, so only the last needs asking how it ended.
        self.untimed.last().map_or(Ok(()), |(_, event)| event.check())?;
        for (stage, event) in self.untimed.drain(..) {
            // A time that the driver will not give is no reason to lose the answer.
            let time = event.duration().or_else(|_| event.check().map(|()| Duration::ZERO))?;
            self.report.add_time(stage, time);
        }
        Ok(())
    }

    /// Waits for every command so far, and hands the scratch on to later calls.
    pub fn wait_and_recycle<const N: usize>(&mut self, lease: Lease<'_, N>) -> Result<()> {
        self.wait()?;
        lease.recycle();
        Ok(())
    }
}
