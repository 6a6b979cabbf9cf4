//! Locks that a forked child never finds held, and files that it does not keep open.
//!
//! A child has only the thread that forked, so a lock that another thread held stays locked for ever,
//! over data that may be half changed. A fork therefore waits until none of these is held.

use std::fs::{File, OpenOptions};
#[cfg(unix)]
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{io, process, thread};

use super::pool::lock;

// These are not a lock of the system's, since not every system lets a child release one.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(crate) struct BriefLock<T>(Mutex<T>);

impl<T> BriefLock<T> {
    pub const fn new(value: T) -> Self {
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

/// A file that a forked child closes at once. A child would otherwise share its lock, and keep that
/// after this process has ended.
pub(crate) struct PrivateFile {
    /// `None` only while it is dropped.
    file: Option<File>,
    process: u32,
}

#[cfg(unix)]
static PRIVATE_FILES: BriefLock<Vec<RawFd>> = BriefLock::new(Vec::new());

impl PrivateFile {
    pub fn open(options: &OpenOptions, path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        let file =
            PRIVATE_FILES.with(|all| options.open(path).inspect(|new| all.push(new.as_raw_fd())));
        #[cfg(not(unix))]
        let file = options.open(path);
        Ok(Self { file: Some(file?), process: process::id() })
    }

    /// `None` in a forked child.
    pub fn get(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| self.process == process::id())
    }
}

#[cfg(unix)]
impl Drop for PrivateFile {
    fn drop(&mut self) {
        match self.file.take() {
            Some(file) if self.process == process::id() => PRIVATE_FILES.with(|all| {
                all.retain(|&each| each != file.as_raw_fd());
                drop(file);
            }),
            // The fork has closed it, and its number may be another file's by now.
            closed => std::mem::forget(closed),
        }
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
        for descriptor in lock(&PRIVATE_FILES.0).drain(..) {
            // SAFETY: it is open, and its `PrivateFile` neither uses nor closes it in a child.
            unsafe { libc::close(descriptor) };
        }
    }
    // A child could find a `Once` held.
    static IS_WATCHING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    if !IS_WATCHING.load(SeqCst) && !IS_WATCHING.swap(true, SeqCst) {
        // SAFETY: the handlers only use atomics, yield and close files, which is allowed around a fork.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}
