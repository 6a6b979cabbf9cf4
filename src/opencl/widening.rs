//! Keeps PoCL from aborting the process when several threads run one kernel.
//!
//! PoCL counts a kernel's running launches in a process-wide table, and adds an entry whenever a
//! grid is wider than any before it. Launches that began under an older entry are then taken off
//! the new one, until an assertion that its count is positive fails. So a launch that sets a record
//! runs alone, after which its entry serves every narrower grid. Records soon become rare.

use std::collections::HashMap;
use std::ptr;
use std::sync::{Mutex, PoisonError, RwLock, RwLockWriteGuard};

use ocl::ffi;

use super::driver::{Raw, clean_up};
use super::event::Event;
use super::fork;
use crate::model::Result;
use crate::system::lock;

/// The addresses of the live PoCL queues of every context. Ordinary launches share the lock.
static QUEUES: RwLock<Vec<usize>> = RwLock::new(Vec::new());

fn exclusive() -> RwLockWriteGuard<'static, Vec<usize>> {
    QUEUES.write().unwrap_or_else(PoisonError::into_inner)
}

/// A queue's entry among those that a record launch waits for. It must not outlive the queue.
pub(super) struct Enrolment(usize);

impl Enrolment {
    pub(super) fn new(queue: Raw) -> Self {
        exclusive().push(queue.expose_provenance());
        Self(queue.addr())
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        // In a forked child the lock may belong to a thread that no longer exists.
        if !fork::is_child() {
            exclusive().retain(|&queue| queue != self.0);
        }
    }
}

/// The widest grid that one kernel has run with, for each group size.
#[derive(Default)]
pub(super) struct Records(Mutex<HashMap<usize, usize>>);

impl Records {
    /// Calls `enqueue`, with the device to itself if `width` is a record.
    pub(super) fn launch(
        &self,
        group_size: usize,
        width: usize,
        enqueue: impl FnOnce() -> Result<Event>,
    ) -> Result<Event> {
        let record = || lock(&self.0).get(&group_size).copied().unwrap_or(0);
        if width <= record() {
            let _shared = QUEUES.read().unwrap_or_else(PoisonError::into_inner);
            return enqueue();
        }
        let queues = exclusive();
        for &queue in queues.iter() {
            // SAFETY: an enrolled queue is live, and cannot leave while the lock is held.
            clean_up("clFinish", || unsafe {
                ffi::clFinish(ptr::with_exposed_provenance_mut(queue))
            });
        }
        let event = enqueue()?;
        event.wait()?;
        let widest = width.max(record());
        lock(&self.0).insert(group_size, widest);
        Ok(event)
    }
}
