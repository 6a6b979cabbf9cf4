//! The caller's OpenCL objects, as the types that clknn takes.

use clknn::ocl::core::{CommandQueue, Mem};

use crate::arguments::required;
use crate::status::Outcome;

/// What a `cl_command_queue` points to.
pub enum CallersQueue {}

/// What a `cl_mem` points to.
pub enum CallersBuffer {}

/// # Safety
/// `queue` is null or live.
pub(crate) unsafe fn retain_queue(queue: *mut CallersQueue) -> Outcome<CommandQueue> {
    let queue = required(queue, "queue")?.as_ptr().cast();
    // SAFETY: the caller vouches for a queue that is not null.
    Ok(unsafe { CommandQueue::from_raw_copied_ptr(queue) })
}

/// # Safety
/// `buffer` is null or live.
pub(crate) unsafe fn retain_buffer(buffer: *mut CallersBuffer, name: &str) -> Outcome<Mem> {
    let buffer = required(buffer, name)?.as_ptr().cast();
    // SAFETY: the caller vouches for a buffer that is not null.
    Ok(unsafe { Mem::from_raw_copied_ptr(buffer) })
}
