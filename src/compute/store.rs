//! Device memory that outlasts a call: indexes, uploaded rows and results.
//!
//! Allocating can take longer than a search, so dropped buffers wait here for the next of their size.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::launcher::{Buffer, Context};
use super::pool::Pool;
use crate::model::{Error, Result};
use crate::opencl::refuse_after_fork;
use crate::plan::MemoryPlan;
use crate::system::lock;

/// Idle buffers beyond this many are released, oldest first.
const MOST_IDLE: usize = 64;

pub(crate) struct Store {
    plan: MemoryPlan,
    /// Their idle scratch goes with the last resident buffer.
    pools: [Arc<Pool>; 2],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held_bytes: usize,
    idle: VecDeque<Buffer>,
}

/// A shared buffer. No command may still be using it when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Resident(Arc<Holding>);

struct Holding {
    /// `None` only during the drop.
    buffer: Option<Buffer>,
    store: Option<Arc<Store>>,
}

impl Store {
    pub fn new(plan: MemoryPlan, pools: [Arc<Pool>; 2]) -> Arc<Self> {
        Arc::new(Self { plan, pools, state: Mutex::default() })
    }

    pub fn free_bytes(&self) -> usize {
        self.plan.resident - lock(&self.state).held_bytes
    }

    pub fn take(self: &Arc<Self>, context: &Context, bytes: usize) -> Result<Resident> {
        let mut state = lock(&self.state);
        let free = self.plan.resident - state.held_bytes;
        if bytes > free {
            return Err(Error::out_of_memory(format!(
                "{bytes} bytes do not fit on the device, where the memory limit leaves {free}"
            )));
        }
        state.held_bytes += bytes;
        let at = state.idle.iter().rposition(|idle| idle.bytes() == bytes);
        let idle = at.and_then(|at| state.idle.remove(at));
        self.trim(&mut state);
        drop(state);

        let buffer = idle.map_or_else(|| context.buffer(bytes), Ok);
        let buffer = buffer.inspect_err(|_| lock(&self.state).held_bytes -= bytes)?;
        Ok(Resident(Arc::new(Holding { buffer: Some(buffer), store: Some(self.clone()) })))
    }

    pub fn release_idle(&self) {
        lock(&self.state).idle.clear();
    }

    fn trim(&self, state: &mut State) {
        let most = if state.held_bytes == 0 { self.plan.idle_when_vacant } else { self.plan.idle };
        let room = most.min(self.plan.resident - state.held_bytes);
        state.idle.retain(|idle| idle.bytes() <= room);
        while state.idle.len() > MOST_IDLE
            || state.idle.iter().map(Buffer::bytes).sum::<usize>() > room
        {
            state.idle.pop_front();
        }
    }
}

impl Resident {
    /// A buffer that counts against no limit, and is never reused.
    pub fn unmetered(buffer: Buffer) -> Self {
        Self(Arc::new(Holding { buffer: Some(buffer), store: None }))
    }
}

impl Deref for Resident {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        self.0.buffer.as_ref().expect("a holding has its buffer until it is dropped")
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        // In a forked child, a lost thread may hold the lock.
        if let (Some(buffer), Some(store), Ok(())) =
            (self.buffer.take(), &self.store, refuse_after_fork())
        {
            let mut state = lock(&store.state);
            state.held_bytes -= buffer.bytes();
            state.idle.push_back(buffer);
            store.trim(&mut state);
            if state.held_bytes == 0 {
                store.pools.iter().for_each(|pool| pool.keep_idle(store.plan.idle_when_vacant));
            }
        }
    }
}
