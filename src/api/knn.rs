//! A whole search in one call.

use std::sync::Mutex;

use super::engine::Engine;
use super::input::Input;
use super::neighbours::Neighbours;
use crate::compute::refuse_after_fork;
use crate::device::Selector;
use crate::model::{Metric, Result};
use crate::system::lock;

/// Finds the `k` nearest points for each query, by Euclidean distance.
///
/// It borrows the points, and builds only what this one search repays. It uses the device that `CLKNN_DEVICE` names, or else the best one. That device stays open for
/// later calls, with the kernels that it has built, until the process ends.
///
/// # Errors
/// As [`Engine::new`], [`IndexBuilder::build`](crate::IndexBuilder::build) and
/// [`Query::nearest`](crate::Query::nearest).
pub fn knn<'a>(
    points: impl Into<Input<'a>>,
    queries: impl Into<Input<'a>>,
    k: usize,
) -> Result<Neighbours> {
    let (engine, points, queries) =
        (shared_engine(Selector::from_env()?)?, points.into(), queries.into());
    let both = [points.clone(), queries.clone()];
    if let Some(found) = engine.search_if_brief(both, Metric::Euclidean, (k, f64::INFINITY)) {
        return Ok(found);
    }
    points.lend(|points| {
        engine.index(points).used_once(true).checked_by_its_search().build()?.search(queries, k)
    })
}

/// The engine is never dropped, since releasing OpenCL objects at exit can crash.
fn shared_engine(selector: Selector) -> Result<Engine> {
    static ENGINES: Mutex<Vec<(Selector, Engine)>> = Mutex::new(Vec::new());
    // A forked child can use none of its parent's devices, and a lost thread may hold the lock.
    if refuse_after_fork().is_err() {
        return Engine::new(selector);
    }
    let known = lock(&ENGINES).iter().find(|(own, _)| *own == selector).cloned();
    if let Some((_, engine)) = known {
        return Ok(engine);
    }
    let engine = Engine::new(selector.clone())?;
    lock(&ENGINES).push((selector, engine.clone()));
    Ok(engine)
}
