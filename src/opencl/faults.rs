//! Makes OpenCL calls fail on demand, and counts calls and objects. For tests only.
//!
//! [`Faults::watch`] covers each context that the calling thread creates afterwards, whichever
//! threads then use it, so tests that run in parallel do not disturb each other. The calls that
//! destructors make are neither counted nor failed.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use ocl::ffi;

use crate::system::lock;

/// A status that becomes [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
pub(crate) const OUT_OF_MEMORY: i32 = ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE;
/// A status that becomes [`Driver`](crate::ErrorKind::Driver).
pub(crate) const OUT_OF_RESOURCES: i32 = ffi::CL_OUT_OF_RESOURCES;
/// The status with which Apple's `clCreateKernel` reports a failed build.
pub(crate) const INVALID_KERNEL: i32 = ffi::CL_INVALID_KERNEL;
/// A status outside the standard, which NVIDIA gives for a kernel's illegal access.
pub(crate) const UNKNOWN_STATUS: i32 = -9999;

thread_local! {
    static WATCHING: RefCell<Option<Faults>> = const { RefCell::new(None) };
}

#[derive(Clone, Default)]
pub(crate) struct Faults(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    calls: u64,
    live_objects: i64,
    /// The value of `calls` at which to fail, and the status.
    failing_call: Option<(u64, i32)>,
    /// The largest allocation to allow, and the status for a larger one.
    allocation_cap: Option<(usize, i32)>,
    /// A call to fail every time, and the status.
    failing_name: Option<(&'static str, i32)>,
    /// Replacements to make in the text of each program.
    edits: Vec<(&'static str, &'static str)>,
    names: Vec<&'static str>,
    injected: Vec<&'static str>,
}

impl Faults {
    /// Starts afresh, for the contexts that this thread creates from now on.
    pub(crate) fn watch() -> Self {
        let faults = Self::default();
        WATCHING.set(Some(faults.clone()));
        faults
    }

    /// Lets `n` more calls through, then fails one with `status` in place of making it.
    pub(crate) fn fail_call(&self, n: u64, status: i32) {
        let mut state = lock(&self.0);
        state.failing_call = Some((state.calls + n, status));
    }

    /// Fails every buffer and pinned allocation of more than `bytes` with `status`.
    pub(crate) fn fail_allocations_over(&self, bytes: usize, status: i32) {
        lock(&self.0).allocation_cap = Some((bytes, status));
    }

    /// Fails every call of this name with `status`.
    pub(crate) fn fail_calls_of(&self, name: &'static str, status: i32) {
        lock(&self.0).failing_name = Some((name, status));
    }

    /// Replaces some text in each program that is built from now on.
    pub(crate) fn plant(&self, sound: &'static str, faulty: &'static str) {
        lock(&self.0).edits.push((sound, faulty));
    }

    /// The number of calls of this name so far.
    pub(crate) fn calls_of(&self, name: &str) -> usize {
        lock(&self.0).names.iter().filter(|&&made| made == name).count()
    }

    pub(super) fn edit(&self, text: String) -> String {
        lock(&self.0).edits.iter().fold(text, |text, (sound, faulty)| text.replace(sound, faulty))
    }

    /// Stops injecting, and gives the names of the calls that were failed since the last time.
    pub(crate) fn disarm(&self) -> Vec<&'static str> {
        let mut state = lock(&self.0);
        state.failing_call = None;
        state.failing_name = None;
        state.allocation_cap = None;
        std::mem::take(&mut state.injected)
    }

    /// The number of calls so far.
    pub(crate) fn calls(&self) -> u64 {
        lock(&self.0).calls
    }

    /// The number of OpenCL objects that were created and not yet released.
    pub(crate) fn live_objects(&self) -> i64 {
        lock(&self.0).live_objects
    }

    pub(super) fn of_this_thread() -> Self {
        WATCHING.with_borrow(Clone::clone).unwrap_or_default()
    }

    pub(super) fn intercept_call(&self, name: &'static str) -> Option<i32> {
        let mut state = lock(&self.0);
        let this_call = state.calls;
        state.calls += 1;
        state.names.push(name);
        let by_number =
            state.failing_call.filter(|&(at, _)| at == this_call).map(|(_, status)| status);
        let by_name =
            state.failing_name.filter(|&(failing, _)| failing == name).map(|(_, status)| status);
        let status = by_number.or(by_name)?;
        state.injected.push(name);
        Some(status)
    }

    pub(super) fn intercept_allocation(&self, name: &'static str, bytes: usize) -> Option<i32> {
        let mut state = lock(&self.0);
        let (_, status) = state.allocation_cap.filter(|&(cap, _)| bytes > cap)?;
        state.injected.push(name);
        Some(status)
    }

    pub(super) fn count_objects(&self, change: i64) {
        lock(&self.0).live_objects += change;
    }
}
