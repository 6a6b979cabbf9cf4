//! Where an `auto` engine searches. The device under test passes for a GPU, or for the processor.

use super::problem::{K, Problem, device};
use crate::api::{Engine, Neighbours};
use crate::model::{DeviceKind, Hook, Result, Strategy};

fn auto_on(kind: DeviceKind) -> Engine {
    Engine::with_standby(device().disguised(|limits| limits.kind = kind))
}

#[track_caller]
fn ran_on_host(problem: &Problem, found: Result<Neighbours>) -> bool {
    let is_on_host = found.as_ref().unwrap().report().device().starts_with("host");
    problem.judge(found, &[], "with a standby");
    is_on_host
}

#[test]
fn a_gpu_starts_once_the_hosts_work_would_have_paid_for_it() {
    let (problem, engine) = (Problem::new(20_000, 200), auto_on(DeviceKind::DiscreteGpu));
    let index = engine.index(&problem.points).build().unwrap();
    assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
    assert_eq!(engine.accelerators().count(), 0);

    let on_host =
        (0..100_000).take_while(|_| ran_on_host(&problem, index.search(&problem.queries, K)));
    assert!((3..100_000).contains(&on_host.count()));
    assert!(!ran_on_host(&problem, problem.solve(&engine)));
    let tiny = Problem::new(4, 2);
    assert!(ran_on_host(&tiny, tiny.solve(&engine)));
}

#[test]
fn a_processors_driver_serves_only_what_needs_a_device() {
    let (problem, engine) = (Problem::new(3000, 20), auto_on(DeviceKind::Cpu));
    let index = engine.index(&problem.points).build().unwrap();
    assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
    assert_eq!((engine.devices()[0].kind(), engine.accelerators().count()), (DeviceKind::Cpu, 0));

    let (points, queries) =
        (engine.upload(&problem.points).unwrap(), engine.upload(&problem.queries).unwrap());
    let forced = engine.index(&problem.points).strategy(Strategy::Exact).build().unwrap();
    let mut on_device = vec![
        index.search(&queries, K),
        engine.index(&points).build().unwrap().search(&problem.queries, K),
        forced.search(&problem.queries, K),
    ];
    if engine.devices()[0].has_fp64() {
        // SAFETY: they read no data.
        let [pre, post] =
            ["return value;", "return distance;"].map(|body| unsafe { Hook::new(body) });
        on_device.push(index.query(&problem.queries).pre_hook(&pre).nearest(K));
        on_device.push(index.query(&problem.queries).post_hook(&post).nearest(K));
    }
    assert!(on_device.into_iter().all(|found| !ran_on_host(&problem, found)));
    assert!(ran_on_host(&problem, index.search(&problem.queries, K)));
}
