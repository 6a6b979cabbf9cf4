//! Keeps a forked child away from the driver, whose threads and locks do not survive the fork.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::{Error, ErrorKind, Result};

/// A flag rather than a comparison of process ids, which would add a system call to every call.
static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes every later fork known to its child. Call it before the first use of OpenCL.
pub(super) fn watch() {
    #[cfg(unix)]
    {
        unsafe extern "C" fn mark_child() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, which is allowed in a forked child.
        unsafe { libc::pthread_atfork(None, None, Some(mark_child)) };
    }
}

pub(super) fn is_child() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Fails in a process that was forked after its parent had used OpenCL.
///
/// Call it before taking a lock that another thread may have held at the fork, and before touching
/// a [`Pinned`](super::Pinned), whose pages some drivers do not pass on to a child.
pub(crate) fn refuse_after_fork() -> Result<()> {
    if is_child() {
        return Err(Error::new(
            ErrorKind::Driver,
            "OpenCL cannot be used in a process that was forked after its parent had used it. \
             Fork before the first use, or spawn a new process instead.",
        ));
    }
    Ok(())
}
