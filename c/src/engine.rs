//! Engines, on devices that a selector names or on the caller's queue.

use std::ffi::c_char;

use clknn::Selector;

use crate::arguments::{create, optional_text, release};
use crate::opencl::{retain_queue, CallersQueue};
use crate::status::Status;

/// One or more opened devices, with their compiled kernels. Any number of threads may use it.
pub struct Engine(pub(crate) clknn::Engine);

/// Opens the devices that a selector names, such as "auto", "gpu" or "host".
///
/// A NULL selector means the variable CLKNN_DEVICE, or else "auto". `memory_limit` is the most
/// bytes to use on each device, or 0 for the default.
#[no_mangle]
pub unsafe extern "C" fn clknn_engine_create(
    selector: *const c_char,
    memory_limit: u64,
    engine: *mut *mut Engine,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(engine, "engine", || {
            let selector = optional_text(selector);
            let selector = selector.map_or_else(Selector::from_env, |text| text.parse())?;
            let mut builder = clknn::Engine::builder(selector);
            if memory_limit != 0 {
                builder = builder.memory_limit(memory_limit);
            }
            Ok(Engine(builder.build()?))
        })
    }
}

/// Makes an engine on the device and in the context of your cl_command_queue, which it retains.
///
/// Only such an engine can use your buffers. They do not count towards `memory_limit`.
#[no_mangle]
pub unsafe extern "C" fn clknn_engine_from_queue(
    queue: *mut CallersQueue,
    memory_limit: u64,
    engine: *mut *mut Engine,
) -> Status {
    let memory_limit = (memory_limit != 0).then_some(memory_limit);
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(engine, "engine", || {
            Ok(Engine(clknn::Engine::from_queue(&retain_queue(queue)?, memory_limit)?))
        })
    }
}

/// Releases an engine, or does nothing for NULL. Its points and indexes stay usable.
#[no_mangle]
pub unsafe extern "C" fn clknn_engine_release(engine: *mut Engine) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(engine) }
}
