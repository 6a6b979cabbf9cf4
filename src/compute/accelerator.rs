//! One OpenCL device at work: its context, and the queues and memory that calls take turns with.

use std::sync::{Arc, Mutex};

use super::pool::Pool;
use super::record::Record;
use super::store::{Resident, Store};
use crate::device::{Device, host_memory, host_memory_left};
use crate::model::{DeviceKind, Error, Limits, Result, lock};
use crate::opencl::{Buffer, Context, Pinned, Queue};
use crate::plan::{Budget, MemoryPlan};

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
}

const TABLE_BYTES: usize = 64 << 10;

/// One of an engine's devices.
pub(crate) struct OpenDevice {
    pub device: Device,
    /// `None` for `host`.
    pub accelerator: Option<Arc<Accelerator>>,
}

impl OpenDevice {
    pub fn new(device: Device, memory_limit: Option<u64>) -> Result<Self> {
        let accelerator = match device.kind() {
            DeviceKind::Host => None,
            _ => Some(Arc::new(Accelerator::new(device.clone(), memory_limit)?)),
        };
        Ok(Self { device, accelerator })
    }
}

/// Room on the device for results: u32 indices and f64 distances.
pub(crate) struct ResultBuffers {
    pub indices: Resident,
    pub distances: Resident,
}

impl Accelerator {
    pub fn new(device: Device, memory_limit: Option<u64>) -> Result<Self> {
        let memory = MemoryPlan::new(device.limits(), memory_limit, host_memory())?;
        Ok(Self::in_context(Context::new(device.usable_id()?, device.limits())?, device, memory))
    }

    pub fn in_context(context: Context, device: Device, memory: MemoryPlan) -> Self {
        let pools =
            [memory.transit, memory.work].map(|bytes| Arc::new(Pool::new(bytes, memory.is_strict)));
        Self {
            context,
            transit: pools[0].clone(),
            work: pools[1].clone(),
            record: Record::new(device.to_string()),
            idle_queues: Mutex::default(),
            idle_staging: Mutex::default(),
            store: Store::new(memory, pools),
            device,
            memory,
        }
    }

    pub fn limits(&self) -> &Limits {
        self.device.limits()
    }

    /// What a call with one lane may use.
    pub fn budget(&self) -> Budget {
        self.memory.budget(self.limits(), 1)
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
        if bytes > self.room_on_host(bytes) {
            let message = format!("{bytes} bytes do not fit in what is left of the host's memory");
            return Err(Error::out_of_memory(message));
        }
        self.store.take(&self.context, bytes)
    }

    pub fn result_buffers(&self, entries: usize) -> Result<ResultBuffers> {
        let distances = self.resident(entries.saturating_mul(8))?;
        Ok(ResultBuffers { distances, indices: self.resident(entries * 4)? })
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
        self.with_channel(|channel| work(&channel.queue))
    }

    pub(super) fn with_channel<T>(
        &self,
        work: impl FnOnce(&mut Channel) -> Result<T>,
    ) -> Result<T> {
        let idle = lock(&self.idle_queues).pop();
        let open = || {
            let table = self.context.uncounted_buffer(TABLE_BYTES)?;
            Ok(Channel { queue: self.context.queue()?, table, table_words: Vec::new() })
        };
        let mut channel = idle.map_or_else(open, Ok)?;
        let result = work(&mut channel);
        if result.is_err() {
            // Commands may still be writing to buffers that the caller is about to reuse.
            let _ = channel.queue.wait();
        } else if let mut idle = lock(&self.idle_queues)
            && idle.len() < MOST_IDLE_QUEUES
        {
            idle.push(channel);
        }
        result
    }
}
