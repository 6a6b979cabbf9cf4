//! Commands in flight.

use std::ptr::null_mut;
use std::time::Duration;

use ocl::ffi::{self, cl_int};

use super::driver::{Driver, Handle, Raw, clean_up};
use crate::model::Result;

/// A queued command. Dropping it does not wait.
pub(crate) struct Event {
    handle: Handle,
    /// The kernel or call to blame if the command fails later.
    command: &'static str,
}

impl Event {
    /// Makes the call `name`, which queues `command` and stores its event through the argument.
    pub(super) fn enqueue(
        driver: &Driver,
        name: &'static str,
        command: &'static str,
        call: impl FnOnce(&mut Raw) -> cl_int,
    ) -> Result<Self> {
        let handle = driver.create(name, ffi::clReleaseEvent, |status| {
            let mut event = null_mut();
            *status = call(&mut event);
            event
        })?;
        Ok(Self { handle, command })
    }

    /// Takes over a reference to an event that was made elsewhere.
    #[cfg(feature = "interop")]
    pub(super) fn foreign(handle: Handle, command: &'static str) -> Self {
        Self { handle, command }
    }

    /// Waits until the command has ended, and fails if it did.
    pub(crate) fn wait(&self) -> Result<()> {
        let (driver, event) = (self.handle.driver(), self.handle.raw());
        let waited = driver.status("clWaitForEvents", || self.block())?;
        if !has_ended(waited) {
            return Err(driver.error("clWaitForEvents", waited));
        }
        // Only the event knows why a command failed, such as a lazy allocation finding no room.
        // SAFETY: the event is live, and `value` passes as much room as it says.
        let outcome: cl_int = driver.value("clGetEventInfo", |room, value, size| unsafe {
            ffi::clGetEventInfo(event, ffi::CL_EVENT_COMMAND_EXECUTION_STATUS, room, value, size)
        })?;
        match outcome.min(0) {
            0 if waited == ffi::CL_SUCCESS => Ok(()),
            0 => Err(driver.error(self.command, waited)),
            failure => Err(driver.error(self.command, failure)),
        }
    }

    /// How long the command ran on the device, once it has ended.
    pub(crate) fn duration(&self) -> Result<Duration> {
        let count = |key| {
            // SAFETY: the event is live, and `value` passes as much room as it says.
            self.handle.driver().value::<u64>(
                "clGetEventProfilingInfo",
                |room, value, size| unsafe {
                    ffi::clGetEventProfilingInfo(self.handle.raw(), key, room, value, size)
                },
            )
        };
        let start = count(ffi::CL_PROFILING_COMMAND_START)?;
        let end = count(ffi::CL_PROFILING_COMMAND_END)?;
        Ok(self.handle.driver().quirks.duration(end.saturating_sub(start)))
    }

    /// Waits in a destructor. If this gives false the device may still be using the command's host
    /// memory, and a leak is better than freeing that.
    pub(super) fn outwait(&self) -> bool {
        clean_up("clWaitForEvents", || self.block()).is_some_and(has_ended)
    }

    fn block(&self) -> cl_int {
        // SAFETY: the list has the one live event that the count says.
        unsafe { ffi::clWaitForEvents(1, &self.handle.raw()) }
    }
}

/// Whether a status of `clWaitForEvents` means that the command is over, for better or worse.
fn has_ended(waited: cl_int) -> bool {
    matches!(waited, ffi::CL_SUCCESS | ffi::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}
