//! One OpenCL device at work: its context, and the queues and memory that calls take turns with.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::pool::Pool;
use super::store::{Resident, Store};
use crate::device::Device;
use crate::model::{DeviceKind, Limits, Result, lock};
use crate::opencl::{Context, Pinned, Queue, Source};
use crate::plan::{Budget, MemoryPlan};

/// Idle queues beyond this many are released.
const MOST_IDLE_QUEUES: usize = 32;

pub(crate) struct Accelerator {
    pub device: Device,
    pub memory: MemoryPlan,
    /// A call that needs both takes from `transit` first, so that no two wait for each other.
    pub transit: Pool,
    pub work: Pool,
    /// Whether each scan kernel that has been tried can be used.
    pub verdicts: Mutex<HashMap<Source, Result<()>>>,
    idle_queues: Mutex<Vec<Queue>>,
    pub(super) idle_staging: Mutex<Vec<Pinned>>,
    store: Arc<Store>,
    pub context: Context,
}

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
        let memory = MemoryPlan::new(device.limits(), memory_limit)?;
        Ok(Self::in_context(Context::new(device.usable_id()?, device.limits())?, device, memory))
    }

    pub fn in_context(context: Context, device: Device, memory: MemoryPlan) -> Self {
        Self {
            context,
            transit: Pool::new(memory.transit, memory.is_strict),
            work: Pool::new(memory.work, memory.is_strict),
            verdicts: Mutex::default(),
            idle_queues: Mutex::default(),
            idle_staging: Mutex::default(),
            store: Store::new(memory.resident),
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

    /// The bytes that resident data may still take.
    pub fn free_bytes(&self) -> usize {
        self.store.free_bytes()
    }

    /// Memory that outlasts a call. Within a run, use its own `resident`.
    pub fn resident(&self, bytes: usize) -> Result<Resident> {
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
        self.transit.release_idle();
        self.work.release_idle();
    }

    /// Lends `work` a queue of its own, which `work` leaves empty if it succeeds.
    pub fn with_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle_queues).pop();
        let queue = idle.map_or_else(|| self.context.queue(), Ok)?;
        let result = work(&queue);
        if result.is_err() {
            // Commands may still be writing to buffers that the caller is about to reuse.
            let _ = queue.wait();
        } else if let mut idle = lock(&self.idle_queues)
            && idle.len() < MOST_IDLE_QUEUES
        {
            idle.push(queue);
        }
        result
    }
}
