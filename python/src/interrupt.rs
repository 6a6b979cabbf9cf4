//! Lets Ctrl-C end a search that runs without the GIL.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use clknn::Query;
use pyo3::prelude::*;

use crate::exception;
use crate::logging::{check_handlers, without_gil};

/// Each look waits for the GIL, which a busy thread keeps for 5 ms, so looks are kept rare.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Runs the search without the GIL. An exception from a signal's handler ends it and is raised.
pub fn interruptibly<'a, T: Send>(
    py: Python<'_>,
    query: Query<'a>,
    search: impl FnOnce(Query<'a>) -> clknn::Result<T> + Send,
) -> PyResult<T> {
    let raised = Arc::new(OnceLock::new());
    let (caller, mut last_look, slot) = (thread::current().id(), Instant::now(), raised.clone());
    let query = query.on_progress(move |_| {
        // Python runs handlers on its main thread alone, which no thread of the search's own is.
        if last_look.elapsed() >= BETWEEN_LOOKS && thread::current().id() == caller {
            let look = |py: Python<'_>| check_handlers(py).and_then(|()| py.check_signals());
            if let Some(Err(error)) = Python::try_attach(look) {
                slot.get_or_init(|| error);
                return ControlFlow::Break(());
            }
            last_look = Instant::now();
        }
        ControlFlow::Continue(())
    });
    let result = without_gil(py, || search(query))?;
    match raised.get() {
        Some(error) => Err(error.clone_ref(py)),
        None => result.map_err(exception),
    }
}
