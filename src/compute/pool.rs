//! Scratch buffers that calls borrow, within a fixed total.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use super::launcher::{Buffer, Context};
use crate::model::{Error, Result, refuse_wait_in_callback};
use crate::system::lock;

/// Idle sets beyond this many are released, oldest first.
const MOST_IDLE_SETS: usize = 32;

pub(crate) struct Pool {
    capacity: usize,
    is_strict: bool,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: VecDeque<Vec<Buffer>>,
    lent_bytes: usize,
}

/// Borrowed buffers. Dropping it releases them, which is safe even while a kernel uses them.
pub(crate) struct Lease<'a, const N: usize> {
    pub buffers: [Buffer; N],
    loan: Option<Loan<'a>>,
}

struct Loan<'a> {
    pool: &'a Pool,
    bytes: usize,
    /// The buffers to keep for another call.
    reusable: Option<Vec<Buffer>>,
}

fn total(set: &[Buffer]) -> usize {
    set.iter().map(Buffer::bytes).sum()
}

/// Rounds up by at most a sixteenth, so that similar calls can use the same buffers.
fn size_class(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 32).max(256))
}

impl Pool {
    /// Unless it `is_strict`, the pool lends more than its capacity to a call that has it alone.
    pub fn new(capacity: usize, is_strict: bool) -> Self {
        Self { capacity, is_strict, state: Mutex::default(), returned: Condvar::new() }
    }

    /// Lends buffers of at least these sizes, waiting for room if other calls hold it.
    pub fn lease<const N: usize>(
        &self,
        context: &Context,
        sizes: [usize; N],
    ) -> Result<Lease<'_, N>> {
        let sizes = sizes.map(size_class);
        if let Some(lent) = context.callers_buffers(sizes) {
            return lent.map(|buffers| Lease { buffers, loan: None });
        }
        let bytes: usize = sizes.iter().sum();
        if bytes > self.capacity && self.is_strict {
            return Err(Error::out_of_memory(format!(
                "the matches of one query need more scratch than the {} bytes that the memory limit \
                 leaves; raise the limit or ask for fewer matches",
                self.capacity
            )));
        }

        let suits = |set: &Vec<Buffer>| {
            set.len() == N
                && set.iter().zip(sizes).all(|(buffer, size)| buffer.bytes() >= size)
                && total(set) <= 2 * bytes + (1 << 16)
        };
        let mut state = lock(&self.state);
        let (set, bytes) = loop {
            if let Some(set) =
                state.idle.iter().rposition(suits).and_then(|at| state.idle.remove(at))
            {
                let bytes = total(&set);
                break (Some(set), bytes);
            }
            if state.lent_bytes == 0 || state.lent_bytes + bytes <= self.capacity {
                break (None, bytes);
            }
            refuse_wait_in_callback()?;
            state = self.returned.wait(state).unwrap_or_else(PoisonError::into_inner);
        };
        state.lent_bytes += bytes;
        self.trim(&mut state);
        drop(state);

        let loan = Some(Loan { pool: self, bytes, reusable: None });
        let buffers = match set.and_then(|set| set.try_into().ok()) {
            Some(buffers) => buffers,
            None => Lease::new(sizes, |size| context.buffer(size))?.buffers,
        };
        Ok(Lease { buffers, loan })
    }

    /// Releases idle buffers until at most so many bytes of them are left.
    pub fn keep_idle(&self, bytes: usize) {
        lock(&self.state).trim(bytes);
    }

    fn trim(&self, state: &mut State) {
        state.trim(self.capacity.saturating_sub(state.lent_bytes));
    }
}

impl State {
    fn trim(&mut self, room: usize) {
        let mut held = self.idle.iter().map(|set| total(set)).sum::<usize>();
        while (held > room || self.idle.len() > MOST_IDLE_SETS)
            && let Some(oldest) = self.idle.pop_front()
        {
            held -= total(&oldest);
        }
    }
}

impl<const N: usize> Lease<'_, N> {
    /// New buffers, from no pool.
    pub fn new(sizes: [usize; N], allocate: impl Fn(usize) -> Result<Buffer>) -> Result<Self> {
        let set = sizes.into_iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let Ok(buffers) = set.try_into() else { unreachable!("there is a buffer for each size") };
        Ok(Self { buffers, loan: None })
    }

    pub fn bytes(&self) -> usize {
        total(&self.buffers)
    }

    /// Hands the buffers on to later calls. No command may still be using them.
    pub fn recycle(self) {
        if let Some(mut loan) = self.loan {
            loan.reusable = Some(self.buffers.into());
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        state.lent_bytes -= self.bytes;
        state.idle.extend(self.reusable.take());
        self.pool.trim(&mut state);
        self.pool.returned.notify_all();
    }
}
