//! Times one strategy on one set of points.

use std::time::{Duration, Instant};

use clknn::{Engine, Neighbours, PointSource, Report, Result, Strategy};

use crate::inputs::Inputs;

pub struct Measurement {
    /// The first build and search, which compile the kernels.
    pub first_call: Duration,
    pub build: Duration,
    /// With the queries on the device and the results left there.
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
    inputs: &Inputs,
    k: usize,
    strategy: Strategy,
    repeats: usize,
) -> Result<Measurement> {
    let build_index = || engine.index_shared(inputs.points.clone()).strategy(strategy).build();
    let (first_call, _) = timed(|| build_index()?.search(inputs.queries.points(), k))?;
    let (build, index) = timed(build_index)?;

    let uploaded = engine.upload(inputs.queries.points())?;
    // An index may put off part of its work until its first search.
    index.query(&uploaded).nearest_on_device(k)?;
    let mut calls = Vec::new();
    for _ in 0..repeats {
        let (time, found) = timed(|| index.query(&uploaded).nearest_on_device(k))?;
        calls.push((time, found.report().clone()));
    }
    calls.sort_by_key(|&(time, _)| time);
    let (on_device, report) = calls.swap_remove(repeats / 2);
    drop(uploaded);

    let search = || timed(|| index.search(inputs.queries.points(), k));
    let (time, found) = search()?;
    let mut times = vec![time];
    for _ in 1..repeats {
        times.push(search()?.0);
    }
    times.sort();
    let host_to_host = times[repeats / 2];

    let peak_memory = engine.peak_memory();
    Ok(Measurement { first_call, build, on_device, host_to_host, peak_memory, report, found })
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed(), result))
}
