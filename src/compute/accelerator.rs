//! One device at work: its context, and the queues and memory that calls take turns with.

use std::sync::{Arc, Mutex};

use super::launcher::{Buffer, Context, Queue};
use super::pool::Pool;
use super::record::Record;
use super::store::{Resident, Store};
use crate::cuda;
use crate::device::{Device, host_memory, host_memory_left};
use crate::model::{Error, Limits, Result};
use crate::opencl::Pinned;
use crate::opencl::Source;
use crate::plan::{Budget, MemoryPlan};
use crate::system::{lock, parallel};

/// Idle queues beyond this many are released.
const MOST_IDLE_QUEUES: usize = 32;

/// So little is taken to fit without asking the system, which takes longer than a small search.
const ALWAYS_ON_HOST: usize = 16 << 20;

/// About what a driver takes while it builds a program.
const COMPILER_BYTES: usize = 192 << 20;

pub(crate) struct Accelerator {
    pub device: Device,
    pub memory: MemoryPlan,
    /// A call that needs both takes from `transit` first, so that no two wait for each other.
    pub transit: Arc<Pool>,
    pub work: Arc<Pool>,
    pub record: Record,
    idle_queues: Mutex<Vec<Channel>>,
    pub(super) idle_staging: Mutex<Vec<Pinned>>,
    store: Arc<Store>,
    pub context: Context,
}

/// A queue, and a small buffer that only it uses. Calls of one shape find the table that they need
/// there already, and write nothing.
pub(super) struct Channel {
    pub queue: Queue,
    pub table: Buffer,
    /// What `table` holds.
    pub table_words: Vec<u32>,
    is_timed: bool,
}

/// It has room for the mask of two million points.
const TABLE_BYTES: usize = 256 << 10;

/// Room on the device for results: u32 indices and f64 distances.
#[derive(Clone)]
pub(crate) struct ResultBuffers {
    pub indices: Resident,
    pub distances: Resident,
}

impl Accelerator {
    pub fn new(device: Device, memory_limit: Option<u64>) -> Result<Self> {
        Self::in_context(Context::new(&device)?, device, memory_limit)
    }

    pub fn in_context(context: Context, device: Device, memory_limit: Option<u64>) -> Result<Self> {
        let memory = MemoryPlan::new(device.limits(), memory_limit, host_memory())?;
        let pools =
            [memory.transit, memory.work].map(|bytes| Arc::new(Pool::new(bytes, memory.is_strict)));
        Ok(Self {
            context,
            transit: pools[0].clone(),
            work: pools[1].clone(),
            record: Record::new(device.to_string()),
            idle_queues: Mutex::default(),
            idle_staging: Mutex::default(),
            store: Store::new(memory, pools),
            device,
            memory,
        })
    }

    pub fn limits(&self) -> &Limits {
        self.device.limits()
    }

    /// Builds side by side those that are new. A failure shows when its program is asked for.
    pub fn build_ahead<'s>(&self, sources: impl IntoIterator<Item = &'s Source>) {
        let new =
            Vec::from_iter(sources.into_iter().filter(|source| !self.context.has_built(source)));
        // Most drivers build one at a time, and Oclgrind crashes if it is given two. NVIDIA's is known to gain.
        if new.len() > 1 && self.limits().nvidia_capability.is_some() {
            parallel::map_apart(new, |source| drop(self.context.program(source)));
        }
    }

    /// What a call with one feeder may use.
    pub fn budget(&self) -> Budget {
        let queue = self.context.callers_queue();
        Budget {
            may_read: !queue.as_ref().is_some_and(|queue| queue.is_captured()),
            owes_check: queue.is_some_and(|queue| queue.owes_check()),
            ..self.memory.budget(self.limits(), 1)
        }
    }

    /// The bytes that resident data may still take, for a caller who wants about so many.
    pub fn free_bytes(&self, wanted: usize) -> usize {
        self.store.free_bytes().min(self.room_on_host(wanted))
    }

    /// A driver that shares the host's memory may abort when that runs out, so it is never asked
    /// for more than is left beside the scratch and its own compiler.
    fn room_on_host(&self, wanted: usize) -> usize {
        let is_at_risk = self.limits().unified_memory && wanted > ALWAYS_ON_HOST;
        let Some(left) = is_at_risk.then(host_memory_left).flatten() else { return usize::MAX };
        let reserved = self.memory.transit + self.memory.work + COMPILER_BYTES;
        usize::try_from(left).unwrap_or(usize::MAX).saturating_sub(reserved).max(ALWAYS_ON_HOST)
    }

    /// Memory that outlasts a call. Within a run, use its own `resident`.
    pub fn resident(&self, bytes: usize) -> Result<Resident> {
        if let Some(lent) = self.context.callers_buffers([bytes]) {
            return lent.map(|[buffer]| Resident::unmetered(buffer));
        }
        if bytes > self.room_on_host(bytes) {
            let message = format!("{bytes} bytes do not fit in what is left of the host's memory");
            return Err(Error::out_of_memory(message));
        }
        self.store.take(&self.context, bytes)
    }

    pub fn result_buffers(&self, entries: usize) -> Result<ResultBuffers> {
        let sizes = [8, 4].map(|bytes| entries.saturating_mul(bytes));
        let [distances, indices] = match self.context.callers_buffers(sizes) {
            Some(lent) => lent?.map(Resident::unmetered),
            None => [self.resident(sizes[0])?, self.resident(sizes[1])?],
        };
        Ok(ResultBuffers { indices, distances })
    }

    /// Whether this thread is making a call on the caller's stream, whose rows have to stay in place.
    pub fn is_on_callers_stream(&self) -> bool {
        self.context.callers_queue().is_some()
    }

    /// Releases all memory that is only kept for reuse.
    pub fn release_idle(&self) {
        self.store.release_idle();
        lock(&self.idle_staging).clear();
        self.transit.keep_idle(0);
        self.work.keep_idle(0);
    }

    /// Lends `work` a queue of its own, which `work` leaves empty if it succeeds.
    pub fn with_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        self.with_channel(false, |channel| work(&channel.queue))
    }

    /// Its kernels are timed if `are_times_wanted`, or if that costs the driver little.
    pub(super) fn with_channel<T>(
        &self,
        are_times_wanted: bool,
        work: impl FnOnce(&mut Channel) -> Result<T>,
    ) -> Result<T> {
        if let Some(queue) = self.context.callers_queue() {
            // A table that outlasted the call could be rewritten while this stream still reads it.
            let table = Buffer::Cuda(cuda::Buffer::empty());
            return work(&mut Channel { queue, table, table_words: Vec::new(), is_timed: false });
        }
        let is_timed = are_times_wanted || !self.limits().quirks.has_slow_events;
        let mut channels = lock(&self.idle_queues);
        let at = channels.iter().rposition(|channel| channel.is_timed == is_timed);
        let idle = at.map(|at| channels.remove(at));
        drop(channels);
        let open = || {
            let table = self.context.uncounted_buffer(TABLE_BYTES)?;
            Ok(Channel {
                queue: self.context.queue(is_timed)?,
                table,
                table_words: Vec::new(),
                is_timed,
            })
        };
        let mut channel = idle.map_or_else(open, Ok)?;
        let result = work(&mut channel);
        if result.is_err() {
            // Commands may still be writing to buffers that the caller is about to reuse.
            let _ = channel.queue.wait();
        } else {
            let mut idle = lock(&self.idle_queues);
            let oldest = (idle.len() == MOST_IDLE_QUEUES).then(|| idle.remove(0));
            idle.push(channel);
            drop((idle, oldest));
        }
        result
    }
}
