//! Several devices, in one search or side by side. The host always counts as one of them.

use std::thread;

use clknn::{Engine, Metric};

use crate::support::data::normal;
use crate::support::{Answer, Case, Target, opencl_targets, sized};

/// The devices under test, then the host.
fn selectors() -> Vec<String> {
    let devices = opencl_targets().into_iter().map(|target| target.device().selector().to_string());
    devices.chain(["host".to_owned()]).collect()
}

fn open(selectors: &[String]) -> Engine {
    Engine::new(selectors.join(",").parse().unwrap()).unwrap()
}

#[test]
fn devices_share_a_search_and_change_no_bit() {
    let (points, queries) = normal::<f32>(1, sized(5000, 140), sized(2000, 40), 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 9, Metric::Euclidean);
    let engine = open(&selectors());
    let index = engine.index(&points).build().unwrap();
    let uploaded = engine.upload(&queries).unwrap();
    let kept = index.query(&uploaded).nearest_on_device(9).unwrap();
    for found in [index.search(&queries, 9), index.search(&uploaded, 9), kept.download()] {
        let found = found.unwrap();
        answer.assert_is(&found, &engine);
        let names = found.report().device();
        assert!(engine.devices().iter().all(|device| names.contains(device.name())), "{names}");
    }
}

#[test]
fn each_strategy_that_they_have_in_common_can_be_shared() {
    let (points, queries) = normal::<f32>(2, sized(3000, 140), sized(1500, 20), 8);
    let all = selectors();
    let opencl = Target::new(open(&all[..all.len() - 1]));
    Case::new(&points, &queries).k(4).searches([(1, 4)]).check_on([&opencl]);
}

#[test]
fn streaming_devices_share_a_search() {
    let (points, queries) = normal::<f32>(3, 40_000, sized(300, 6), 8);
    let selector = selectors().join(",").parse().unwrap();
    let engine = Engine::builder(selector).memory_limit(1 << 20).build().unwrap();
    let found = engine.index(&points).build().unwrap().search(&queries, 5).unwrap();
    Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean)
        .assert_is(&found, &engine);
}

#[test]
fn the_last_device_first_then_all_at_once() {
    let (points, queries) = normal::<f32>(4, sized(3000, 140), sized(100, 4), 8);
    let answer = Answer::brute_force(points.view(), queries.view(), 5, Metric::Euclidean);
    let search = |engine: &Engine| {
        let found = engine.index(&points).build().unwrap().search(&queries, 5).unwrap();
        answer.assert_is(&found, engine);
        assert_eq!(found.report().device(), engine.devices()[0].to_string());
    };
    let engines: Vec<_> = selectors().chunks(1).map(open).collect();
    for (position, engine) in engines.iter().enumerate().rev() {
        search(engine);
        assert!(engines[..position].iter().all(|unused| unused.peak_memory() == 0));
    }
    thread::scope(|scope| {
        for engine in &engines {
            scope.spawn(|| search(engine));
        }
    });
}
