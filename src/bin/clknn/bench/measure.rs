//! Times one strategy on one problem.

use std::time::{Duration, Instant};

use clknn::{Engine, Neighbours, Report, Result, Strategy};

use super::problem::Problem;

pub struct Measurement {
    /// The first build and search, which compile the kernels.
    pub first_call: Duration,
    /// From the host, or in a self-search, the build's part of `on_device`.
    pub build: Duration,
    /// With the inputs on the device and the results left there.
    pub on_device: Duration,
    pub host_to_host: Duration,
    pub peak_memory: u64,
    /// From the on-device call of median time.
    pub report: Report,
    pub found: Neighbours,
}

/// `engine` must be new, for the first call and the peak memory to be this strategy's own.
pub fn measure(
    engine: &Engine,
    problem: &Problem,
    strategy: Strategy,
    repeats: usize,
) -> Result<Measurement> {
    let k = problem.workload.k;
    let from_host = || {
        let index = problem.build(engine, strategy)?;
        Ok((problem.query(&index, None).nearest(k)?, index))
    };
    let (first_call, _) = timed(from_host)?;
    let uploaded = problem.upload_queries(engine)?;

    let (build, on_device, report, host_to_host, found);
    if problem.workload.is_self_search() {
        let call = || {
            let (build, index) = timed(|| problem.build_from(engine.index(&uploaded), strategy))?;
            Ok((build, problem.query(&index, None).nearest_on_device(k)?, index))
        };
        call()?;
        (on_device, (build, report)) =
            median(repeats, call, |(build, found, _)| (build, found.report().clone()))?;
        drop(uploaded);
        (host_to_host, ()) = median(repeats, from_host, drop)?;
        (found, _) = from_host()?;
    } else {
        let index;
        (build, index) = timed(|| problem.build(engine, strategy))?;
        let call = || problem.query(&index, Some(&uploaded)).nearest_on_device(k);
        // An index may put off part of its work until its first search.
        call()?;
        (on_device, report) = median(repeats, call, |found| found.report().clone())?;
        drop(uploaded);
        let call = || problem.query(&index, None).nearest(k);
        found = call()?;
        (host_to_host, ()) = median(repeats, call, drop)?;
    }

    let peak_memory = engine.peak_memory();
    Ok(Measurement { first_call, build, on_device, host_to_host, peak_memory, report, found })
}

/// The call of median time. `keep` frees each result off the clock, and before the next call.
fn median<T, Kept>(
    repeats: usize,
    call: impl Fn() -> Result<T>,
    keep: impl Fn(T) -> Kept,
) -> Result<(Duration, Kept)> {
    let calls = (0..repeats).map(|_| timed(&call).map(|(time, result)| (time, keep(result))));
    let mut calls = calls.collect::<Result<Vec<_>>>()?;
    calls.sort_by_key(|&(time, _)| time);
    Ok(calls.swap_remove(repeats / 2))
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed(), result))
}
