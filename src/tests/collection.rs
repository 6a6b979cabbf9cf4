//! What a collection does only on a GPU, shown on the device at hand.

use std::ops::ControlFlow;

use ndarray::s;

use super::problem::{K, device, scattered};
use crate::api::Engine;
use crate::collection::Collection;
use crate::model::{DeviceKind, ErrorKind, Metric};

#[test]
fn a_gpu_searches_its_segments_at_once_and_past_the_removed_rows() {
    let as_gpu = device().disguised(|limits| limits.kind = DeviceKind::DiscreteGpu);
    let engines = [Engine::open(vec![as_gpu], None), Engine::new("host".parse().unwrap())];
    let [gpu, host] = engines
        .map(|engine| Collection::new::<f32>(&engine.unwrap(), 16, Metric::Euclidean).unwrap());
    let (points, queries) = (scattered(2010, 1), scattered(3, 2));
    for collection in [&gpu, &host] {
        collection.add(points.slice(s![..2000, ..])).unwrap();
        collection.add(points.slice(s![2000.., ..])).unwrap();
    }
    // With every tenth row gone, a few more than k hold enough. With a query's nearest gone, they do not.
    let nearest = host.search(&queries, 40).unwrap().indices().row(1).to_vec();
    for removed in [Vec::from_iter((0..2010).step_by(10)), nearest] {
        let [found, expected] = [&gpu, &host].map(|collection| {
            collection.remove(&removed).unwrap();
            collection.search(&queries, K).unwrap()
        });
        assert_eq!(found.indices(), expected.indices());
        assert_eq!(found.distances(), expected.distances());
    }

    // Python always has a callback, for Ctrl-C, and must get the same route.
    gpu.prepare(queries.nrows(), K).unwrap();
    let watched = |flow| gpu.query(&queries).on_progress(move |_| flow).nearest(K);
    let [plain, told] = [gpu.search(&queries, K), watched(ControlFlow::Continue(()))];
    assert_eq!(told.unwrap().report().rescored(), plain.unwrap().report().rescored());
    assert_eq!(watched(ControlFlow::Break(())).unwrap_err().kind(), ErrorKind::Cancelled);
}
