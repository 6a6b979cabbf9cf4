//! After `prepare`, searches of that size build and compile nothing.

use ndarray::s;

use super::problem::{device, scattered};
use crate::api::{Engine, Neighbours};
use crate::collection::Collection;
use crate::model::{ErrorKind, Metric, Result, Strategy};
use crate::opencl::faults::Faults;

/// Gives the one strategy of many searches. An aid that came later would change it.
fn steady_strategy(faults: &Faults, search: impl Fn() -> Result<Neighbours>) -> Strategy {
    let builds = faults.calls_of("clBuildProgram");
    let strategies = Vec::from_iter((0..20).map(|_| search().unwrap().report().strategy()));
    assert!(strategies.iter().all(|each| *each == strategies[0]), "{strategies:?}");
    assert_eq!(faults.calls_of("clBuildProgram"), builds);
    strategies[0]
}

#[test]
fn an_index_and_a_collection_are_steady_from_their_first_search() {
    let (points, queries, faults) = (scattered(60_000, 1), scattered(100, 2), Faults::watch());
    let host = Engine::new("host".parse().unwrap()).unwrap();
    let unprepared = host.index(&points).build().unwrap().search(queries.slice(s![..1, ..]), 5);
    assert_eq!(unprepared.unwrap().report().strategy(), Strategy::Fused);

    for engine in [host, Engine::open(vec![device()], None).unwrap()] {
        let collection = Collection::new::<f32>(&engine, 16, Metric::Euclidean).unwrap();
        collection.prepare(1, 1).unwrap();
        collection.add(&points).unwrap();
        collection.remove(&[7]).unwrap();
        for (m, k) in [(1, 5), (100, 40)] {
            let (index, queries) =
                (engine.index(&points).build().unwrap(), queries.slice(s![..m, ..]));
            index.prepare(m, k).unwrap();
            let strategy = steady_strategy(&faults, || index.search(queries, k));
            assert!(strategy != Strategy::Exact || engine.is_on_gpu(), "{engine:?}");
            collection.prepare(m, k).unwrap();
            steady_strategy(&faults, || collection.search(queries, k));
            assert_eq!(index.prepare(0, k).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    }
}

#[test]
fn a_batch_is_prepared_in_each_of_its_clouds() {
    let (points, host) = (scattered(9000, 1), Engine::new("host".parse().unwrap()).unwrap());
    let index = host.index(&points).offsets(&[0, 0, 1, 9000]).build().unwrap();
    for (queries, k) in [(1, 1), (9000, 3), (20_000, 2), (2, usize::MAX)] {
        index.prepare(queries, k).unwrap();
    }
    let found = index.query(points.slice(s![5..6, ..])).offsets(&[0, 0, 0, 1]).nearest(1).unwrap();
    assert_eq!(found.indices()[[0, 0]], 5);
    assert_ne!(found.report().strategy(), Strategy::Exact);
}
