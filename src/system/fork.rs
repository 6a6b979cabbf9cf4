//! Locks that a forked child never finds held.
//!
//! A child has only the thread that forked, so a lock that another thread held stays locked for ever,
//! over data that may be half changed. A fork therefore waits until none of these is held.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use super::pool::lock;

// These are not a lock of the system's, since not every system lets a child release one.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(crate) struct BriefLock<T>(Mutex<T>);

impl<T> BriefLock<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `work` must not log, call back, or take another such lock, since a fork may be waiting for it.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        #[cfg(unix)]
        watch_forks();
        let _holder = loop {
            let holder = Holder::new();
            if FORKS.load(SeqCst) == 0 {
                break holder;
            }
            drop(holder);
            wait_for_none(&FORKS);
        };
        work(&mut lock(&self.0))
    }
}

struct Holder;

impl Holder {
    fn new() -> Self {
        HOLDERS.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        HOLDERS.fetch_sub(1, SeqCst);
    }
}

fn wait_for_none(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        thread::yield_now();
    }
}

#[cfg(unix)]
fn watch_forks() {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        wait_for_none(&HOLDERS);
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKS.store(0, SeqCst);
        // A thread may have been on its way to find that it must wait.
        HOLDERS.store(0, SeqCst);
    }
    // A child could find a `Once` held.
    static IS_WATCHING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    if !IS_WATCHING.load(SeqCst) && !IS_WATCHING.swap(true, SeqCst) {
        // SAFETY: the handlers only use atomics and yield, which is allowed around a fork.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}
