//! Fails each OpenCL call of a search in turn. Whichever it is, the outcome is the right answer or
//! a typed error, the engine works afterwards, and nothing leaks.

use ndarray::s;

use super::problem::{K, Problem, device, scattered};
use crate::api::{Engine, Index, Neighbours};
use crate::model::{ErrorKind, Result};
use crate::opencl::faults::{Faults, OUT_OF_MEMORY, OUT_OF_RESOURCES, UNKNOWN_STATUS};

fn open(memory_limit: u64) -> Result<Engine> {
    Engine::open(vec![device()], Some(memory_limit))
}

/// Fails each call that `work` makes on a warm engine, with each kind of status. Returns the names
/// of the calls at which running out of memory was not overcome.
fn fail_each_call(
    problem: &Problem,
    memory_limit: u64,
    work: impl Fn(&Engine, &Index) -> Result<Neighbours>,
) -> Vec<&'static str> {
    let faults = Faults::watch();
    let engine = open(memory_limit).unwrap();
    let index = engine.index(&problem.points).build().unwrap();
    let release_idle = || engine.accelerators().for_each(|one| one.release_idle());
    let count_calls = || {
        // Scratch is then allocated anew, and those calls get their turn to fail.
        release_idle();
        let before = faults.calls();
        problem.judge(work(&engine, &index), &[], "with no fault");
        faults.calls() - before
    };
    count_calls();
    let calls = count_calls();
    assert!(calls > 40, "only {calls} calls were counted");

    let (mut injected, mut fatal) = (0, Vec::new());
    for call in 0..calls {
        let other = if call % 2 == 0 { OUT_OF_RESOURCES } else { UNKNOWN_STATUS };
        for (status, kind) in [(OUT_OF_MEMORY, ErrorKind::OutOfMemory), (other, ErrorKind::Driver)]
        {
            release_idle();
            faults.fail_call(call, status);
            let outcome = work(&engine, &index);
            let failed = faults.disarm();
            let context = format!("call {call} of {calls}, {failed:?}, with status {status}");
            if !problem.judge(outcome, &[kind], &context) && status == OUT_OF_MEMORY {
                fatal.extend(&failed);
            }
            injected += failed.len() as u64;
        }
        problem.judge(work(&engine, &index), &[], &format!("after call {call} failed"));
    }
    // Threads make the number of calls vary a little.
    assert!(injected * 10 >= 2 * calls * 9, "{injected} faults in {calls} calls");
    drop(index);
    drop(engine);
    assert_eq!(faults.live_objects(), 0);
    fatal
}

#[test]
fn building_and_searching() {
    let problem = Problem::new(3000, 20);
    let fatal = fail_each_call(&problem, u64::MAX, |engine, _| problem.solve(engine));
    assert!(fatal.is_empty(), "{fatal:?}");
}

#[test]
fn streaming() {
    let problem = Problem::new(7000, 4);
    let fatal = fail_each_call(&problem, 1 << 20, |_, index| index.search(&problem.queries, K));
    assert!(fatal.is_empty(), "{fatal:?}");
}

#[test]
fn stepping_down_among_copies_and_far_clusters() {
    let (mut points, mut queries) = (scattered(6000, 1), scattered(24, 2));
    for rows in [&mut points, &mut queries] {
        rows.slice_mut(s![..;2, ..]).fill(5e6);
    }
    queries.row_mut(1).fill(1e30);
    let problem = Problem::with(points, queries);
    let fatal = fail_each_call(&problem, u64::MAX, |engine, _| problem.solve(engine));
    assert!(fatal.is_empty(), "{fatal:?}");
}

#[test]
fn keeping_queries_and_results_on_the_device() {
    let problem = Problem::for_a_screen();
    // A plain upload or download has no smaller tiles to try, so the error's kind is the test.
    fail_each_call(&problem, u64::MAX, |engine, index| {
        index.query(&engine.upload(&problem.queries)?).nearest_on_device(K)?.download()
    });
}

/// Each trial needs a new engine, and builds all kernels again.
#[test]
#[ignore = "takes a minute"]
fn opening_and_first_use() {
    let (problem, faults) = (Problem::new(300, 5), Faults::watch());
    problem.judge(problem.solve(&open(u64::MAX).unwrap()), &[], "with no fault");
    let calls = faults.calls();
    let statuses = [
        (OUT_OF_MEMORY, ErrorKind::OutOfMemory),
        (OUT_OF_RESOURCES, ErrorKind::Driver),
        (UNKNOWN_STATUS, ErrorKind::Driver),
    ];
    for (call, (status, kind)) in (0..calls).zip(statuses.into_iter().cycle()) {
        faults.fail_call(call, status);
        let engine = open(u64::MAX);
        let outcome = engine.clone().and_then(|engine| problem.solve(&engine));
        let [failed] = faults.disarm()[..] else { panic!("call {call} was never made") };
        let context = format!("call {call} of {calls}, {failed}, with status {status}");
        problem.judge(outcome, &[kind], &context);
        if let Ok(engine) = engine {
            problem.judge(problem.solve(&engine), &[], &format!("after {context}"));
        }
        assert_eq!(faults.live_objects(), 0, "{context}");
    }
}

#[test]
fn a_device_with_less_room_than_it_reports_gets_smaller_tiles() {
    let (problem, faults) = (Problem::new(40_000, 2000), Faults::watch());
    let engine = open(u64::MAX).unwrap();
    problem.judge(problem.solve(&engine), &[], "with no fault");
    engine.accelerators().for_each(|one| one.release_idle());

    faults.fail_allocations_over(2 << 20, OUT_OF_MEMORY);
    problem.judge(problem.solve(&engine), &[], "with 2 MiB to a buffer");
    assert!(!faults.disarm().is_empty());

    faults.fail_allocations_over(0, OUT_OF_MEMORY);
    assert!(!problem.judge(problem.solve(&engine), &[ErrorKind::OutOfMemory], "with no memory"));
    faults.disarm();
    problem.judge(problem.solve(&engine), &[], "afterwards");
}
