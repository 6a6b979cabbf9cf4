//! The crate's one error type.

use std::fmt;
use std::ops::ControlFlow;

/// The result of a fallible call into this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in a form that a program can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A shape, a value, a name or `k` breaks the contract or a stated limit.
    InvalidInput,
    /// The selector matches no usable device, or more than one.
    NoDevice,
    /// Data that lives on one engine was given to another.
    WrongEngine,
    /// The device cannot run the strategy that was asked for.
    Unsupported,
    /// The device, the host or the memory limit has too little room.
    OutOfMemory,
    /// The OpenCL driver failed.
    Driver,
    /// The progress callback asked to stop.
    Cancelled,
    /// A file could not be read or written.
    Io,
    /// Another writer has the collection's file open.
    Locked,
    /// A save would undo what another writer has put in the file.
    Conflict,
}

/// An error with a [`kind`](Error::kind) and a message that names the cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    blame: Option<Blame>,
    os_code: Option<i32>,
}

/// How a kernel is at fault for an error. A search can then do without that kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    /// It did not build, or does not fit the device.
    Build,
    /// It gave a pair a lower bound above the pair's true distance.
    Bound,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), blame: None, os_code: None }
    }

    pub(crate) fn io(error: std::io::Error) -> Self {
        Self { os_code: error.raw_os_error(), ..Self::new(ErrorKind::Io, error.to_string()) }
    }

    /// Turns a callback's `Break` into the error that ends its call.
    pub(crate) fn unless_continued(flow: ControlFlow<()>) -> Result<()> {
        flow.continue_value()
            .ok_or_else(|| Self::new(ErrorKind::Cancelled, "the call was cancelled"))
    }

    pub(crate) fn wrong_bound() -> Self {
        let message = "it gave a pair a lower bound above its true distance, or an upper one below";
        Self::new(ErrorKind::Unsupported, message).blaming(Blame::Bound)
    }

    pub(crate) fn blaming(self, blame: Blame) -> Self {
        Self { blame: Some(blame), ..self }
    }

    pub(crate) fn blame(&self) -> Option<Blame> {
        self.blame
    }

    /// The same error, with words in front that say where it arose.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// Whether the device lacks room or a working kernel, which a slower route may not need.
    pub(crate) fn has_way_around(&self) -> bool {
        self.kind == ErrorKind::OutOfMemory || self.blame.is_some()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn out_of_memory(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::OutOfMemory, message)
    }

    /// The class of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The system's own code for an [`Io`](ErrorKind::Io) error, if it gave one.
    pub fn raw_os_error(&self) -> Option<i32> {
        self.os_code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// `None` if the device has no room or no working kernel, so that a slower route can take the work.
pub(crate) fn if_able<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.has_way_around() => {
            log::debug!("taking a slower route: {error}");
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// `None` if the device cannot do it. A failure to find that out stays an error.
pub(crate) fn if_usable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        other => other.map(Some),
    }
}
