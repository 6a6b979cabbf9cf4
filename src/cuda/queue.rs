//! A stream, the commands that go on it, and when the host waits for them.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::capture;
use super::card::Card;
use super::driver::{Driver, Handle, Status};
use super::event::Timing;
use super::mailbox::{Mailbox, READ_BYTES};
use super::program::Program;
use crate::model::{Error, ErrorKind, Result};
use crate::opencl::{Arg, Grid, check_fits, in_kernel};
use crate::system::{lock, parallel};

/// `CU_STREAM_NON_BLOCKING`
const NON_BLOCKING: u32 = 1;

/// CUDA's limit on the second dimension of a grid.
const MOST_BANDS: usize = 65_535;

pub(super) type IdleMailboxes = Arc<Mutex<Vec<Mailbox>>>;

/// Runs commands in order.
pub(crate) struct Queue {
    card: Arc<Card>,
    stream: Handle,
    /// If not, the stream is the caller's, and its kernels are not timed.
    is_own: bool,
    /// `None` during the drop, and for a stream that is being captured.
    mailbox: Option<Mailbox>,
    idle_mailboxes: IdleMailboxes,
    /// Held while a read is using the mailbox.
    reading: Mutex<()>,
    /// Whether a command has been queued since the last wait.
    is_busy: Mutex<bool>,
    /// Whether kernels have to look at the halt, since one that may set it is still to be heard of.
    is_guarded: AtomicBool,
    defers_waits: AtomicBool,
    prologue: Mutex<Option<Prologue>>,
    epilogue: Mutex<Epilogue>,
}

/// Work that has to come before all other kernels, unless the first of them make it needless.
type Prologue = Box<dyn FnOnce(&Queue) -> Result<()> + Send>;

/// Work that has to follow all other kernels, though only a wait can tell which is the last.
#[derive(Default)]
struct Epilogue {
    untried: Option<Arc<dyn Fn() -> Result<()> + Send + Sync>>,
    /// Whether it has been queued, and no kernel or write since.
    is_last: bool,
}

impl Queue {
    /// Takes the caller's stream, or makes one.
    pub(super) fn new(
        card: &Arc<Card>,
        callers: Option<Handle>,
        idle_mailboxes: &IdleMailboxes,
    ) -> Result<Self> {
        let is_captured = callers.map_or(Ok(false), |stream| capture::is_captured(card, stream))?;
        let idle = if is_captured { None } else { lock(idle_mailboxes).pop() };
        let is_new = idle.is_none() && !is_captured;
        let mailbox = if is_new { Some(Mailbox::new(card)?) } else { idle };
        // SAFETY: the pointer is to a live handle.
        let create = |driver: &Driver, stream: &mut Handle| unsafe {
            (driver.cuStreamCreate)(stream, NON_BLOCKING)
        };
        let queue = Self {
            card: card.clone(),
            stream: callers.map_or_else(|| card.value("cuStreamCreate", create), Ok)?,
            is_own: callers.is_none(),
            mailbox,
            idle_mailboxes: idle_mailboxes.clone(),
            reading: Mutex::default(),
            is_busy: false.into(),
            is_guarded: is_new.into(),
            defers_waits: false.into(),
            prologue: Mutex::default(),
            epilogue: Mutex::default(),
        };
        if is_new {
            queue.clear_halt()?;
        }
        Ok(queue)
    }

    fn mailbox(&self) -> &Mailbox {
        self.mailbox.as_ref().expect("only a queue that can wait asks for its mailbox")
    }

    /// Whether its commands go into a graph. Then no wait has any effect, and nothing can be read.
    pub(crate) fn is_captured(&self) -> bool {
        self.mailbox.is_none()
    }

    fn enqueue(&self, name: &str, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        let queued = self.card.call(name, call);
        *lock(&self.is_busy) = true;
        queued
    }

    /// Queues a kernel. The arguments must have the types that the kernel declares.
    pub(crate) fn launch(
        &self,
        program: &Program,
        kernel: &str,
        grid: Grid,
        args: &[Arg<'_, Buffer>],
    ) -> Result<Option<Timing>> {
        let enqueue = || self.enqueue_kernel(program, kernel, grid, args);
        let launched = match self.is_own {
            true => Timing::around(&self.card, self.stream, enqueue).map(Some),
            false => enqueue().map(|()| None),
        };
        launched.map_err(|error| in_kernel(kernel, error))
    }

    fn enqueue_kernel(
        &self,
        program: &Program,
        kernel: &str,
        grid: Grid,
        args: &[Arg<'_, Buffer>],
    ) -> Result<()> {
        let function = program.function(kernel)?;
        if args.len() != function.parameters {
            let message = format!("it takes {} arguments, not {}", function.parameters, args.len());
            return Err(Error::invalid(message));
        }
        let [Ok(width @ 1..), Ok(bands @ 1..)] = grid.groups.map(u32::try_from) else {
            return Err(Error::invalid(format!("{grid:?} is empty or too wide")));
        };
        function.check_fits(grid.group_size)?;
        self.run_prologue()?;
        lock(&self.epilogue).is_last = false;
        let halt = if self.is_guarded.load(SeqCst) { *self.mailbox().halt.address() } else { 0 };
        parallel::ranges(bands as usize, MOST_BANDS).try_for_each(|range| {
            let (first_band, height) = (range.start as u32, range.len() as u32);
            let more = [Arg::U64(halt), Arg::U32(first_band), Arg::U32(bands)];
            let values = Vec::from_iter(args.iter().chain(&more).map(pointer_to));
            let (items, shared) = (grid.group_size as u32, function.dynamic_bytes as u32);
            // SAFETY: the function and the stream are live, and there is a value for each
            // parameter, which the driver copies before it returns.
            self.enqueue("cuLaunchKernel", |driver| unsafe {
                let (kernel, stream, values) = (function.handle, self.stream, values.as_ptr());
                let launch = driver.cuLaunchKernel;
                launch(kernel, width, height, 1, items, 1, 1, shared, stream, values, null())
            })
        })
    }

    /// Queues a copy of `data` to the buffer. The driver has taken the data when this returns.
    pub(crate) fn write(&self, to: &Buffer, offset: usize, data: &[u8]) -> Result<()> {
        let Some(to) = checked_range(to, offset, data.len())? else { return Ok(()) };
        lock(&self.epilogue).is_last = false;
        if data.len().is_multiple_of(4) && to.is_multiple_of(4) && data.iter().all(|&at| at == 0) {
            // SAFETY: the range is in bounds and aligned.
            return self.enqueue("cuMemsetD32Async", |driver| unsafe {
                (driver.cuMemsetD32Async)(to, 0, data.len() / 4, self.stream)
            });
        }
        let from = match self.is_captured() {
            true => capture::copy_for_graph(&self.card, self.stream, data)?,
            false => data.as_ptr(),
        };
        // SAFETY: both ranges are in bounds, and the driver stages pageable memory before it
        // returns. The caller's own memory may be pinned, but an upload then waits for the copy.
        self.enqueue("cuMemcpyHtoDAsync", |driver| unsafe {
            (driver.cuMemcpyHtoDAsync_v2)(to, from, data.len(), self.stream)
        })
    }

    /// Fills `data` from the buffer, after every earlier command.
    pub(crate) fn read(&self, from: &Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        let (bytes, stream) = (data.len(), self.stream);
        let Some(from) = checked_range(from, offset, bytes)? else { return Ok(()) };
        if self.is_captured() {
            return Err(capture::refusal());
        }
        self.run_prologue()?;
        let copy_to = |to: *mut u8| {
            // SAFETY: both ranges are in bounds, and the host's is not touched until the wait ends.
            self.enqueue("cuMemcpyDtoHAsync", |driver| unsafe {
                (driver.cuMemcpyDtoHAsync_v2)(to, from, bytes, stream)
            })?;
            self.synchronise()
        };
        if bytes > READ_BYTES {
            return copy_to(data.as_mut_ptr());
        }
        let (_reading, inbox) = (lock(&self.reading), self.mailbox().inbox());
        copy_to(inbox)?;
        // SAFETY: the copy has filled so many bytes of the inbox, and the lock keeps others out.
        unsafe { inbox.copy_to_nonoverlapping(data.as_mut_ptr(), bytes) };
        Ok(())
    }

    /// Waits for every queued command, unless waits are deferred.
    pub(crate) fn wait(&self) -> Result<()> {
        if self.defers_waits.load(SeqCst) { Ok(()) } else { self.synchronise() }
    }

    /// Leaves it to the stream's order that commands end before later ones start. That is enough
    /// for work whose results no other stream will see before the next wait.
    pub(crate) fn defer_waits(&self, defers: bool) {
        self.defers_waits.store(defers, SeqCst);
    }

    /// Has `prologue` queue its kernels just before the next kernel, read or wait.
    pub(crate) fn owe(&self, prologue: impl FnOnce(&Self) -> Result<()> + Send + 'static) {
        *lock(&self.prologue) = Some(Box::new(prologue));
    }

    pub(crate) fn has_prologue(&self) -> bool {
        lock(&self.prologue).is_some()
    }

    fn run_prologue(&self) -> Result<()> {
        let owed = lock(&self.prologue).take();
        owed.map_or(Ok(()), |prologue| self.without_waits(|| prologue(self)))
    }

    /// Does `work` with no prologue, which says whether that was needless. If it was not, the prologue follows.
    pub(crate) fn in_place_of_prologue<T>(
        &self,
        work: impl FnOnce() -> Result<(T, bool)>,
    ) -> Result<T> {
        let owed = lock(&self.prologue).take();
        let worked = work();
        if owed.is_some() && !matches!(worked, Ok((_, true))) {
            *lock(&self.prologue) = owed;
            self.synchronise()?;
        }
        Ok(worked?.0)
    }

    /// Does `work`, and has `epilogue` queue kernels that follow all of its own. Usually `work` ends
    /// at its first wait, so the epilogue is tried just before that, while the card is still busy.
    /// It is queued again if more kernels follow.
    pub(crate) fn with_epilogue<T>(
        &self,
        work: impl FnOnce() -> Result<T>,
        epilogue: impl Fn() -> Result<()> + Send + Sync + 'static,
    ) -> Result<T> {
        let epilogue = Arc::new(epilogue);
        *lock(&self.epilogue) = Epilogue { untried: Some(epilogue.clone()), is_last: false };
        let worked = work();
        let Epilogue { is_last, .. } = std::mem::take(&mut *lock(&self.epilogue));
        let outcome = worked?;
        if is_last { Ok(outcome) } else { self.without_waits(&*epilogue).map(|()| outcome) }
    }

    fn without_waits(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let deferred = self.defers_waits.swap(true, SeqCst);
        let worked = work();
        self.defer_waits(deferred);
        worked
    }

    /// It is `Cancelled` from a halt until [`resume`](Self::resume).
    fn synchronise(&self) -> Result<()> {
        if self.is_captured() {
            return Ok(());
        }
        self.run_prologue()?;
        let untried = lock(&self.epilogue).untried.take();
        if let Some(epilogue) = untried {
            self.without_waits(&*epilogue)?;
            lock(&self.epilogue).is_last = true;
        }
        let mut is_busy = lock(&self.is_busy);
        if *is_busy {
            // SAFETY: the stream is live.
            self.card.call("cuStreamSynchronize", |driver| unsafe {
                (driver.cuStreamSynchronize)(self.stream)
            })?;
            *is_busy = false;
        }
        if self.mailbox().has_notice() {
            return Err(Error::new(
                ErrorKind::Cancelled,
                "a kernel has halted the stream's others",
            ));
        }
        self.is_guarded.store(false, SeqCst);
        Ok(())
    }

    /// Gives the two words by which the next kernel can halt all that follow it: they then end as
    /// they start. So the host can queue a whole search behind a check whose outcome it does not
    /// know yet, and no kernel meets a value that the check has refused.
    pub(crate) fn guard(&self) -> [Buffer; 2] {
        self.is_guarded.store(true, SeqCst);
        [self.mailbox().halt.clone(), self.mailbox().notice.clone()]
    }

    /// Lets kernels run again, and says whether they had been halted.
    pub(crate) fn resume(&self) -> Result<bool> {
        match self.synchronise() {
            Err(_) if self.mailbox().has_notice() => self.clear_halt().map(|()| true),
            other => other.map(|()| false),
        }
    }

    fn clear_halt(&self) -> Result<()> {
        self.write(&self.mailbox().halt, 0, &[0; 4])?;
        self.mailbox().clear_notice();
        self.synchronise()
    }
}

fn pointer_to(arg: &Arg<'_, Buffer>) -> *const c_void {
    arg.bytes(|buffer| bytemuck::bytes_of(buffer.address())).as_ptr().cast()
}

/// The address of a range of a buffer, or none for an empty one.
fn checked_range(buffer: &Buffer, offset: usize, bytes: usize) -> Result<Option<u64>> {
    check_fits("a buffer", buffer.bytes(), offset, bytes)?;
    Ok((bytes > 0).then(|| buffer.address() + offset as u64))
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Unguarded commands on the caller's stream do not use the mailbox, and may outlive this.
        let needs_no_wait = !self.is_own && !self.is_guarded.load(SeqCst);
        if needs_no_wait || self.resume().is_ok() {
            lock(&self.idle_mailboxes).extend(self.mailbox.take());
        }
        if self.is_own {
            // SAFETY: this owns the stream.
            self.card.clean_up("cuStreamDestroy", |driver| unsafe {
                (driver.cuStreamDestroy_v2)(self.stream)
            });
        }
    }
}
