//! Progress and cancellation, shared by the threads of one search.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Mutex;

use super::error::{Error, ErrorKind, Result};
use crate::system::lock;

pub(crate) type Callback<'a> = Box<dyn FnMut(f64) -> ControlFlow<()> + Send + 'a>;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Call it before waiting for what another search holds, which may be the one that is calling back.
pub(crate) fn refuse_wait_in_callback() -> Result<()> {
    let message = "a search from a progress callback cannot wait for the device memory that another \
                   search holds; search after the first has returned, or on another engine";
    if IS_IN_CALLBACK.get() { Err(Error::invalid(message)) } else { Ok(()) }
}

fn call_back(callback: &mut Callback<'_>, share: f64) -> ControlFlow<()> {
    /// Restores the mark, also if the callback panics.
    struct Leaving(bool);

    impl Drop for Leaving {
        fn drop(&mut self) {
            IS_IN_CALLBACK.set(self.0);
        }
    }

    let _leaving = Leaving(IS_IN_CALLBACK.replace(true));
    callback(share)
}

/// Counts work in pairs of a query and a point.
pub(crate) trait Progress: Sync {
    /// Records work that is done, and fails if the search is to stop.
    fn advance(&self, queries: usize, points: usize) -> Result<()>;
}

/// For a search that is too brief to watch.
impl Progress for () {
    fn advance(&self, _: usize, _: usize) -> Result<()> {
        Ok(())
    }
}

/// Progress that goes to the caller's callback, if there is one. Behind the trait, the callback's
/// lifetime stays out of every type that holds a search.
pub(crate) struct Watcher<'a> {
    total: f64,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    callback: Option<Callback<'a>>,
    done: f64,
    stopped: Option<Error>,
}

impl<'a> Watcher<'a> {
    pub fn new(queries: usize, points: usize, callback: Option<Callback<'a>>) -> Self {
        let state = Mutex::new(State { callback, done: 0.0, stopped: None });
        Self { total: queries as f64 * points as f64, state }
    }

    /// Tells the callback that the search is over, however little work it has counted.
    pub fn conclude(&self) -> Result<()> {
        lock(&self.state).done = f64::INFINITY;
        self.advance(0, 0)
    }
}

impl Progress for Watcher<'_> {
    fn advance(&self, queries: usize, points: usize) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.done += queries as f64 * points as f64;
        if state.stopped.is_none()
            && let Some(callback) = &mut state.callback
            // Work that is tried again counts twice.
            && call_back(callback, (state.done / self.total).min(1.0)).is_break()
        {
            state.stopped = Some(Error::new(ErrorKind::Cancelled, "the search was cancelled"));
        }
        state.stopped.clone().map_or(Ok(()), Err)
    }
}
