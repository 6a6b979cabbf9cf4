//! Where an `auto` engine searches. The device under test passes for a GPU, or for the processor.

use super::problem::{K, Problem, device};
use crate::api::{Engine, Neighbours};
use crate::compute::Devices;
use crate::model::{DeviceKind, Hook, Result, Strategy};
use crate::opencl::faults::{Faults, UNKNOWN_STATUS};
use crate::system::threads;

/// So many compute units make it far faster than the host by its estimates, and one makes it slower.
fn strong() -> usize {
    400 * threads()
}

fn auto_on(kind: DeviceKind, compute_units: usize) -> Engine {
    let device = device().disguised(|limits| {
        (limits.kind, limits.compute_units) = (kind, compute_units);
        (limits.instructions, limits.vendor) = (Default::default(), crate::model::Vendor::Other);
    });
    Engine::on(Devices::new(Some(vec![device]), true, None))
}

#[track_caller]
fn ran_on_host(problem: &Problem, found: Result<Neighbours>) -> bool {
    let is_on_host = found.as_ref().unwrap().report().device().starts_with("host");
    problem.judge(found, &[], "with a standby");
    is_on_host
}

#[test]
fn a_gpu_starts_once_the_hosts_work_would_have_paid_for_it() {
    let problem = Problem::new(20_000, 250 * threads());
    let searches_on_host = |engine: &Engine| {
        let index = engine.index(&problem.points).build().unwrap();
        assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
        assert_eq!(engine.accelerators().count(), 0);
        (0..10_000).take_while(|_| ran_on_host(&problem, index.search(&problem.queries, K))).count()
    };
    let engines = [(); 2].map(|()| auto_on(DeviceKind::DiscreteGpu, strong()));
    let [count, again] = engines.each_ref().map(searches_on_host);
    assert!((3..10_000).contains(&count) && count == again, "{count} and {again}");

    assert!(!ran_on_host(&problem, problem.solve(&engines[0])));
    let tiny = Problem::new(4, 2);
    assert!(ran_on_host(&tiny, tiny.solve(&engines[0])));
}

#[test]
fn preparing_starts_a_gpu_only_if_that_is_faster_than_the_host() {
    let problem = Problem::new(20_000, 250 * threads());
    for (kind, units) in [(DeviceKind::IntegratedGpu, 1), (DeviceKind::DiscreteGpu, strong())] {
        let engine = auto_on(kind, units);
        let index = engine.index(&problem.points).build().unwrap();
        index.prepare(problem.queries.nrows(), K).unwrap();
        assert_eq!(ran_on_host(&problem, index.search(&problem.queries, K)), units == 1);
        assert_eq!(engine.accelerators().count(), usize::from(units > 1));
    }
}

#[test]
fn one_query_in_points_that_are_used_once_starts_no_gpu_and_packs_nothing() {
    let (problem, engine) = (Problem::new(200_000, 1), auto_on(DeviceKind::DiscreteGpu, strong()));
    let index = engine.index(&problem.points).used_once(true).build().unwrap();
    let found = index.search(&problem.queries, K);
    assert_eq!(found.as_ref().unwrap().report().strategy(), Strategy::Fused);
    assert!(ran_on_host(&problem, found));
    assert_eq!(engine.accelerators().count(), 0);
}

#[test]
fn the_host_answers_whenever_the_device_fails() {
    let (problem, faults) = (Problem::new(20_000, 250 * threads()), Faults::watch());
    let fails_on_host = |engine: &Engine, call| {
        let index = engine.index_shared(std::sync::Arc::new(problem.points.clone()));
        faults.fail_call(call, UNKNOWN_STATUS);
        let index = index.build().unwrap();
        index.prepare(problem.queries.nrows(), K).unwrap();
        let failed = faults.disarm();
        (failed, ran_on_host(&problem, index.search(&problem.queries, K)))
    };
    let engine = auto_on(DeviceKind::DiscreteGpu, strong());
    assert_eq!(fails_on_host(&engine, 0), (vec!["clCreateContext"], true));
    let uploaded = engine.upload(&problem.points).unwrap();
    assert!(ran_on_host(
        &problem,
        engine.index(&uploaded).build().unwrap().search(&problem.queries, K)
    ));

    // While the host has the points, any later failure costs the device only that call.
    let engine = auto_on(DeviceKind::DiscreteGpu, strong());
    assert_eq!(fails_on_host(&engine, u64::MAX / 2), (vec![], false));
    for call in (0..60).step_by(7) {
        assert_eq!(fails_on_host(&engine, call).0.len(), 1, "call {call}");
    }
}

#[test]
fn a_processors_driver_serves_only_what_needs_a_device() {
    let (problem, engine) = (Problem::new(3000, 20), auto_on(DeviceKind::Cpu, 2));
    let index = engine.index(&problem.points).build().unwrap();
    assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
    assert_eq!((engine.devices()[0].kind(), engine.accelerators().count()), (DeviceKind::Cpu, 0));

    let (points, queries) =
        (engine.upload(&problem.points).unwrap(), engine.upload(&problem.queries).unwrap());
    let forced = engine.index(&problem.points).strategy(Strategy::Exact).build().unwrap();
    let mut on_device = vec![
        engine.index(&points).build().unwrap().search(&problem.queries, K),
        forced.search(&problem.queries, K),
    ];
    if engine.devices()[0].has_fp64() {
        // SAFETY: they read no data.
        let [pre, post] =
            ["return value;", "return distance;"].map(|body| unsafe { Hook::new(body) });
        on_device.push(index.search(&queries, K));
        on_device.push(index.query(&problem.queries).pre_hook(&pre).nearest(K));
        on_device.push(index.query(&problem.queries).post_hook(&post).nearest(K));
    }
    assert!(on_device.into_iter().all(|found| !ran_on_host(&problem, found)));
    assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
}
