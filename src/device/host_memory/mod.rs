//! How much of the host's memory this process can have.

mod allowance;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix::allowances;
#[cfg(unix)]
pub(super) use unix::physical_memory;
#[cfg(windows)]
use windows::allowances;
#[cfg(windows)]
pub(super) use windows::physical_memory;

/// The least of the machine's memory and the limits of the process and its container.
pub(crate) fn host_memory() -> Option<u64> {
    allowances().iter().map(|each| each.limit).min()
}

/// What the process can still take before it meets one of those.
pub(crate) fn host_memory_left() -> Option<u64> {
    allowances().iter().map(|each| each.limit.saturating_sub(each.used)).min()
}
