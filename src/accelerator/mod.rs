//! One OpenCL device at work: its context, and the queues and memory that calls take turns with.

mod pool;
mod programs;
mod run;
mod transfer;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub(crate) use pool::{Lease, Pool};
pub(crate) use run::Run;

use crate::device::Limits;
use crate::parallel::lock;
use crate::plan::MemoryPlan;
use crate::runtime::{Buffer, Context, Pinned, Queue, Source};
use crate::{Device, Error, Result};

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
    idle_staging: Mutex<Vec<Pinned>>,
    /// The buffers of the last result that was dropped. Allocating can take longer than searching.
    spare_results: Mutex<Option<ResultBuffers>>,
    reserved: Arc<AtomicUsize>,
    pub context: Context,
}

/// A claim on part of the memory for resident data, given up on drop.
pub(crate) struct Reservation {
    bytes: usize,
    reserved: Arc<AtomicUsize>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.reserved.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Room on the device for results: u32 indices and f64 distances.
pub(crate) struct ResultBuffers {
    pub indices: Buffer,
    pub distances: Buffer,
    _reservation: Reservation,
}

impl Accelerator {
    pub fn new(device: Device, memory_limit: Option<u64>) -> Result<Self> {
        let memory = MemoryPlan::new(device.limits(), memory_limit)?;
        Ok(Self {
            context: Context::new(&device)?,
            transit: Pool::new(memory.transit, memory.is_strict),
            work: Pool::new(memory.work, memory.is_strict),
            verdicts: Mutex::default(),
            idle_queues: Mutex::default(),
            idle_staging: Mutex::default(),
            spare_results: Mutex::default(),
            reserved: Arc::default(),
            device,
            memory,
        })
    }

    pub fn limits(&self) -> &Limits {
        self.device.limits()
    }

    /// The bytes that resident data may still take.
    pub fn free_bytes(&self) -> usize {
        lock(&self.spare_results).take();
        self.memory.resident - self.reserved.load(Ordering::Relaxed)
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        lock(&self.spare_results).take();
        let within_limit = |reserved: usize| {
            reserved.checked_add(bytes).filter(|&sum| sum <= self.memory.resident)
        };
        match self.reserved.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within_limit) {
            Ok(_) => Ok(Reservation { bytes, reserved: self.reserved.clone() }),
            Err(reserved) => Err(Error::out_of_memory(format!(
                "{bytes} bytes do not fit on {}, where the memory limit leaves {}",
                self.device,
                self.memory.resident - reserved
            ))),
        }
    }

    pub fn result_buffers(&self, entries: usize) -> Result<ResultBuffers> {
        let fits = |spare: &mut ResultBuffers| spare.indices.bytes() / 4 == entries;
        if let Some(spare) = lock(&self.spare_results).take_if(fits) {
            return Ok(spare);
        }
        Ok(ResultBuffers {
            _reservation: self.reserve(entries.saturating_mul(12))?,
            indices: self.context.buffer(entries * 4)?,
            distances: self.context.buffer(entries * 8)?,
        })
    }

    pub fn keep_spare(&self, buffers: ResultBuffers) {
        *lock(&self.spare_results) = Some(buffers);
    }

    /// Releases all memory that is only kept for reuse.
    pub fn release_idle(&self) {
        lock(&self.spare_results).take();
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
            let _ = queue.finish();
        } else if let mut idle = lock(&self.idle_queues)
            && idle.len() < MOST_IDLE_QUEUES
        {
            idle.push(queue);
        }
        result
    }
}
