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
    /// From the on-device call of median time.
    pub report: Report,
    pub found: Neighbours,
}

/// How often a call is timed: once, and then again until either limit is reached.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub most: usize,
    pub time_limit: Duration,
}

/// The first call compiles only what `engine` has not compiled before.
pub fn measure(
    engine: &Engine,
    problem: &Problem,
    strategy: Strategy,
    repeats: Repeats,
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
        (on_device, (build, report), _) =
            median(repeats, call, |(build, found, _)| (*build, found.report().clone()))?;
        drop(uploaded);
        (host_to_host, (), (found, _)) = median(repeats, from_host, |_| ())?;
    } else {
        let index;
        (build, index) = timed(|| problem.build(engine, strategy))?;
        let call = || problem.query(&index, Some(&uploaded)).nearest_on_device(k);
        index.prepare(problem.workload.m(), k)?;
        // The options may need kernels of their own.
        call()?;
        (on_device, report, _) = median(repeats, call, |found| found.report().clone())?;
        drop(uploaded);
        let call = || problem.query(&index, None).nearest(k);
        (host_to_host, (), found) = median(repeats, call, |_| ())?;
    }
    Ok(Measurement { first_call, build, on_device, host_to_host, report, found })
}

/// The median time, what `note` took from that call, and the last call's result. The other results
/// are freed off the clock, each before the next call.
fn median<T, Note>(
    repeats: Repeats,
    call: impl Fn() -> Result<T>,
    note: impl Fn(&T) -> Note,
) -> Result<(Duration, Note, T)> {
    let (mut calls, mut total) = (Vec::new(), Duration::ZERO);
    loop {
        let (time, result) = timed(&call)?;
        calls.push((time, note(&result)));
        total += time;
        if calls.len() >= repeats.most || total >= repeats.time_limit {
            calls.sort_by_key(|&(time, _)| time);
            let (time, noted) = calls.swap_remove(calls.len() / 2);
            return Ok((time, noted, result));
        }
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed(), result))
}

#[test]
fn repeats_end_at_whichever_limit_comes_first() {
    let calls = |most, time_limit| {
        let count = std::cell::Cell::new(0);
        let call = || Ok(count.replace(count.get() + 1) + 1);
        median(Repeats { most, time_limit }, call, |_| ()).unwrap().2
    };
    assert_eq!((calls(5, Duration::MAX), calls(5, Duration::ZERO)), (5, 1));
}
