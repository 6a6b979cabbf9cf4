//! What Windows has for signals: Ctrl-C, Ctrl-Break and the closing of the console.

use std::io;
use std::sync::{Mutex, PoisonError};

use windows_sys::Win32::Foundation::{FALSE, STATUS_CONTROL_C_EXIT, TRUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
use windows_sys::core::BOOL;

type CleanUp = Box<dyn FnOnce(&dyn Fn()) + Send>;

static CLEAN_UP: Mutex<Option<CleanUp>> = Mutex::new(None);

/// Runs `clean_up` when such an event comes, and hands it the function that then ends the process.
/// A later call replaces it.
pub fn on_ending_signal(clean_up: impl FnOnce(&dyn Fn()) + Send + 'static) -> io::Result<()> {
    *CLEAN_UP.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(clean_up));
    // SAFETY: the handler has the system's signature, and may run on any thread at any time.
    match unsafe { SetConsoleCtrlHandler(Some(handle), TRUE) } {
        FALSE => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Windows calls this on a new thread. The work must be done here, since a closed console ends the
/// process as soon as this returns.
extern "system" fn handle(_event: u32) -> BOOL {
    // The lock is held to the end, so that a second Ctrl-C cannot cut the first one's work short.
    let mut slot = CLEAN_UP.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(clean_up) = slot.take() {
        clean_up(&end_process);
    }
    FALSE
}

/// Ends with the status that Ctrl-C gives, but runs no driver's destructors, as `exit` would.
fn end_process() {
    // SAFETY: a process's handle to itself is always valid.
    unsafe { TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT.cast_unsigned()) };
}
