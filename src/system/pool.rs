//! Threads that are kept between searches, since starting one takes longer than a small search.
//!
//! A caller always does its own work, and only invites helpers to join it. So it never waits for a
//! pool that is busy with another search, and a pool that cannot start a thread costs only speed.

use std::any::Any;
use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::float_mode::in_standard_mode;

const MOST_THREADS: usize = 4096;

/// What a new thread may take of the address space: its stack, and the arena that glibc gives it.
const ROOM_TO_START: usize = 256 << 20;
/// What is kept free for the search, for each thread that there is. It is twice a stack.
const ROOM_TO_WORK: usize = 4 << 20;

/// How long a thread keeps looking before it sleeps. Waking it again takes about as long.
const VIGIL: Duration = Duration::from_micros(60);

/// Zero until it has been set or looked up.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Zero restores the default. The error says why the number is refused.
pub(crate) fn limit_threads(count: usize) -> Result<(), String> {
    if count > MOST_THREADS {
        return Err(format!("{count} threads are past the limit of {MOST_THREADS}"));
    }
    THREADS.store(count, Ordering::Relaxed);
    Ok(())
}

/// The number that `CLKNN_THREADS` gives, if it gives one.
pub(crate) fn threads_from_env() -> Result<Option<usize>, String> {
    let text = std::env::var("CLKNN_THREADS").unwrap_or_default();
    match text.trim().parse() {
        _ if text.trim().is_empty() => Ok(None),
        Ok(count @ 0..=MOST_THREADS) => Ok(Some(count).filter(|&count| count > 0)),
        _ => Err(format!(
            "CLKNN_THREADS is {text:?}; it must be a whole number from 0 to {MOST_THREADS}"
        )),
    }
}

pub(crate) fn threads() -> usize {
    let known = THREADS.load(Ordering::Relaxed);
    if known > 0 {
        return known;
    }
    let processors = || thread::available_parallelism().map_or(1, NonZero::get);
    let default = threads_from_env().ok().flatten().unwrap_or_else(processors);
    let first = THREADS.compare_exchange(0, default, Ordering::Relaxed, Ordering::Relaxed);
    first.err().unwrap_or(default)
}

/// Locks whether or not another thread panicked: no lock here guards a half-made update.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One call's helpers.
struct Party {
    caller: Thread,
    /// The invitations that no helper has taken.
    unclaimed: AtomicUsize,
    at_work: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

struct Invitation {
    work: &'static (dyn Fn() + Sync),
    party: Arc<Party>,
}

#[derive(Default)]
struct State {
    invitations: VecDeque<Invitation>,
    workers: usize,
    asleep: usize,
}

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    /// The number of invitations, for a worker to watch without the lock.
    waiting: AtomicUsize,
    bell: Condvar,
}

/// Calls `work` on this thread, and on up to so many others if they are free before it returns.
pub(super) fn with_helpers(helpers: usize, work: &(dyn Fn() + Sync)) {
    /// Ends a party, also when the caller's own work panics.
    struct Closing<'a>(&'static Pool, &'a Arc<Party>);

    impl Drop for Closing<'_> {
        fn drop(&mut self) {
            self.0.close(self.1);
        }
    }

    let pool = Pool::of_this_process();
    let (caller, at_work, panic) = (thread::current(), AtomicUsize::new(0), Mutex::new(None));
    let party = Arc::new(Party { caller, unclaimed: helpers.into(), at_work, panic });
    let closing = Closing(pool, &party);
    // SAFETY: `closing` takes back the invitations that are left, and waits for each helper that
    // took one, before this function returns or unwinds. So no copy is used after the borrow ends.
    let lasting =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    pool.invite(helpers, lasting, &party);
    work();
    drop(closing);
    if let Some(payload) = lock(&party.panic).take() {
        panic::resume_unwind(payload);
    }
}

/// Spins for a moment, and says whether the condition came true.
fn comes_soon(condition: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > VIGIL {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

/// Under a limit on memory, a thread that starts with too little aborts the process, and so would the
/// work if the stacks took all. No page of the trial block is touched.
fn has_room_beside(workers: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let has_room = block.try_reserve_exact(ROOM_TO_START + workers * ROOM_TO_WORK).is_ok();
    std::hint::black_box(block);
    has_room
}

impl Pool {
    /// A forked child has none of its parent's threads, and one of them may have held the lock. So
    /// it leaves that pool alone, and starts its own.
    fn of_this_process() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
        let process = std::process::id();
        loop {
            let known = POOL.load(Ordering::Acquire);
            // SAFETY: it is null, or points to a pool that was leaked below.
            if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
                return pool;
            }
            let new = Box::leak(Box::new(Self { process, ..Self::default() }));
            let _ = POOL.compare_exchange(known, new, Ordering::AcqRel, Ordering::Acquire);
        }
    }

    fn invite(&'static self, helpers: usize, work: &'static (dyn Fn() + Sync), party: &Arc<Party>) {
        let mut state = lock(&self.state);
        state.invitations.extend((0..helpers).map(|_| Invitation { work, party: party.clone() }));
        self.waiting.store(state.invitations.len(), Ordering::Relaxed);
        (0..helpers.min(state.asleep)).for_each(|_| self.bell.notify_one());
        while state.workers + 1 < threads() && has_room_beside(state.workers) {
            let builder = thread::Builder::new().name("clknn".to_owned());
            if builder.spawn(|| in_standard_mode(|| self.serve())).is_err() {
                break;
            }
            state.workers += 1;
        }
    }

    fn close(&self, party: &Arc<Party>) {
        if party.unclaimed.load(Ordering::Acquire) > 0 {
            let mut state = lock(&self.state);
            state.invitations.retain(|invitation| !Arc::ptr_eq(&invitation.party, party));
            self.waiting.store(state.invitations.len(), Ordering::Relaxed);
        }
        let is_over = || party.at_work.load(Ordering::Acquire) == 0;
        if !comes_soon(is_over) {
            while !is_over() {
                thread::park();
            }
        }
    }

    fn serve(&self) {
        while let Some(Invitation { work, party }) = self.next_invitation() {
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
                *lock(&party.panic) = Some(payload);
            }
            party.at_work.fetch_sub(1, Ordering::Release);
            party.caller.unpark();
        }
    }

    /// `None` tells a worker that is no longer wanted to end.
    fn next_invitation(&self) -> Option<Invitation> {
        loop {
            let has_seen_one = comes_soon(|| self.waiting.load(Ordering::Relaxed) > 0);
            let mut state = lock(&self.state);
            if state.workers >= threads() {
                state.workers -= 1;
                return None;
            }
            if let Some(invitation) = state.invitations.pop_front() {
                self.waiting.store(state.invitations.len(), Ordering::Relaxed);
                invitation.party.at_work.fetch_add(1, Ordering::Relaxed);
                invitation.party.unclaimed.fetch_sub(1, Ordering::Release);
                return Some(invitation);
            }
            if !has_seen_one {
                state.asleep += 1;
                state = self.bell.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.asleep -= 1;
            }
        }
    }
}
