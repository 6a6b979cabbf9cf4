//! Lets Ctrl-C end a call that runs without the GIL, and tells the caller's function of its progress.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::calls::call;
use crate::exception;
use crate::logging::{check_handlers, without_gil};

/// Each look waits for the GIL, which a busy thread keeps for 5 ms, so looks are kept rare.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// A quicker change takes about as long as Python's own steps around it, where a signal can fall too.
const BEFORE_A_LAST_LOOK: Duration = Duration::from_micros(50);

/// The caller's function of the share that is done.
pub type Progress<'py> = Option<Bound<'py, PyAny>>;

/// The library's callback.
type Watch = Box<dyn FnMut(f64) -> ControlFlow<()> + Send>;

/// Runs `work` without the GIL. An exception from a signal's handler or from `progress` ends it
/// and is raised. `progress` hears of the first step, then now and then, and of 1 once, at the end.
pub fn watched<T: Send>(
    py: Python<'_>,
    progress: &Progress<'_>,
    work: impl FnOnce(Watch) -> clknn::Result<T> + Send,
) -> PyResult<T> {
    let result = run(py, progress, false, work)?;
    progress.iter().try_for_each(|listener| call(listener, (1.0,)).map(drop)).map(|()| result)
}

/// The same for work that changes something, and calls back with 1 once, just before it does. An
/// exception up to then leaves all as it was.
pub fn watched_change<T: Send>(
    py: Python<'_>,
    progress: &Progress<'_>,
    work: impl FnOnce(Watch) -> clknn::Result<T> + Send,
) -> PyResult<T> {
    run(py, progress, true, work)
}

fn run<T: Send>(
    py: Python<'_>,
    progress: &Progress<'_>,
    is_change: bool,
    work: impl FnOnce(Watch) -> clknn::Result<T> + Send,
) -> PyResult<T> {
    let raised = Arc::new(OnceLock::new());
    let (caller, mut last_look, slot) = (thread::current().id(), Instant::now(), raised.clone());
    let (listener, mut last_told) = (progress.clone().map(Bound::unbind), None::<Instant>);
    let watch = move |share: f64| {
        let is_last = is_change && share >= 1.0;
        let is_due = share < 1.0 && last_told.is_none_or(|then| then.elapsed() >= BETWEEN_LOOKS);
        let listener = listener.as_ref().filter(|_| is_due || is_last);
        let pause = if is_last { BEFORE_A_LAST_LOOK } else { BETWEEN_LOOKS };
        // Python runs handlers on its main thread alone, which no thread of the search's own is.
        let looks = last_look.elapsed() >= pause && thread::current().id() == caller;
        if !looks && listener.is_none() {
            return ControlFlow::Continue(());
        }
        let look = |py: Python<'_>| {
            check_handlers(py).and_then(|()| py.check_signals())?;
            listener.map_or(Ok(()), |listener| call(listener.bind(py), (share,)).map(drop))
        };
        if let Some(Err(error)) = Python::try_attach(look) {
            slot.get_or_init(|| error);
            return ControlFlow::Break(());
        }
        if looks {
            last_look = Instant::now();
        }
        if listener.is_some() {
            last_told = Some(Instant::now());
        }
        ControlFlow::Continue(())
    };
    let result = without_gil(py, || work(Box::new(watch)))?;
    raised.get().map_or_else(|| result.map_err(exception), |error| Err(error.clone_ref(py)))
}
