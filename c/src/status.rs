//! How errors and panics become a status and a message.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{c_char, CStr, CString};
use std::panic::{catch_unwind, AssertUnwindSafe};

use clknn::ErrorKind;

/// How a call went. Later versions may add statuses, and each but CLKNN_OK is a failure.
pub type Status = i32;

/// The call succeeded.
pub const CLKNN_OK: Status = 0;
/// A pointer, a shape, a value, a name or k breaks the contract or a stated limit.
pub const CLKNN_INVALID_INPUT: Status = 1;
/// The selector matches no usable device, or more than one.
pub const CLKNN_NO_DEVICE: Status = 2;
/// A buffer or points belong to another engine or another OpenCL context.
pub const CLKNN_WRONG_ENGINE: Status = 3;
/// The device cannot do what was asked.
pub const CLKNN_UNSUPPORTED: Status = 4;
/// The device, the host or the memory limit has too little room.
pub const CLKNN_OUT_OF_MEMORY: Status = 5;
/// The OpenCL driver failed.
pub const CLKNN_DRIVER_FAILED: Status = 6;
/// A fault in clknn itself. Please report it.
pub const CLKNN_INTERNAL_ERROR: Status = 7;

pub(crate) type Outcome<T> = Result<T, Failure>;

pub(crate) struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    pub fn invalid(message: String) -> Self {
        Self { status: CLKNN_INVALID_INPUT, message }
    }

    pub fn no_room_for(what: &str) -> Self {
        Self { status: CLKNN_OUT_OF_MEMORY, message: format!("the host has no room for {what}") }
    }

    fn of_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref().copied()).unwrap_or("no message");
        Self { status: CLKNN_INTERNAL_ERROR, message: format!("clknn panicked: {text}") }
    }
}

impl From<clknn::Error> for Failure {
    fn from(error: clknn::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => CLKNN_INVALID_INPUT,
            ErrorKind::NoDevice => CLKNN_NO_DEVICE,
            ErrorKind::WrongEngine => CLKNN_WRONG_ENGINE,
            ErrorKind::Unsupported => CLKNN_UNSUPPORTED,
            ErrorKind::OutOfMemory => CLKNN_OUT_OF_MEMORY,
            ErrorKind::Driver => CLKNN_DRIVER_FAILED,
            // The other kinds come from calls that this interface does not make.
            _ => CLKNN_INTERNAL_ERROR,
        };
        // The one message that names a Rust call as the remedy.
        let message = error.to_string().replace("Engine::from_queue", "clknn_engine_from_queue");
        Self { status, message }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function. A panic that left one would abort the caller's process.
pub(crate) fn status_of(call: impl FnOnce() -> Outcome<()>) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(call));
    let Err(failure) = outcome.unwrap_or_else(|payload| Err(Failure::of_panic(payload))) else {
        return CLKNN_OK;
    };
    // A C++ destructor may call after the thread's storage is gone. It then gets the status alone.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&failure.message)));
    failure.status
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// The message of the latest call that failed on this thread, in UTF-8, or "" if none has.
///
/// It is valid until another call fails on this thread, or the thread ends.
#[no_mangle]
pub extern "C" fn clknn_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(<&CStr>::default().as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|last| last.to_string_lossy().into_owned())
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(status_of(|| panic!("plain")), CLKNN_INTERNAL_ERROR);
        assert_eq!(last_error(), "clknn panicked: plain");
        assert_eq!(status_of(|| panic!("row {}", last_error().len())), CLKNN_INTERNAL_ERROR);
        assert_eq!(last_error(), "clknn panicked: row 21");
    }

    #[test]
    fn each_thread_has_its_own_message() {
        let fail = |message: &str| status_of(|| Err(Failure::invalid(message.to_owned())));
        fail("here");
        std::thread::spawn(move || fail("there")).join().unwrap();
        assert_eq!(last_error(), "here");
    }
}
