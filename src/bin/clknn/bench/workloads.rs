//! The named workloads, and the sets that they make. The scripts in `benches/` ask for these.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clknn::Metric;
use serde_json::{Value, json};

use super::generate::Data;
use super::sweep::{CPU_SWEEP, HELD_OUT_SWEEP, SWEEP};
use super::workload::{Element, Extra, Queries, Workload};

const fn dense(name: &'static str, n: usize, m: usize, d: usize, k: usize) -> Workload {
    Workload::new(name, n, m, d, k)
}

const fn graph(name: &'static str, n: usize, d: usize, k: usize) -> Workload {
    Workload { queries: Queries::Own { clouds: None }, ..dense(name, n, n, d, k) }
}

const fn batch(name: &'static str, clouds: usize, size: usize, d: usize, k: usize) -> Workload {
    Workload { queries: Queries::Own { clouds: Some(clouds) }, ..graph(name, clouds * size, d, k) }
}

const fn uniform(workload: Workload) -> Workload {
    Workload { default_data: Data::Uniform, ..workload }
}

const MILLION: usize = 1_000_000;
const DENSE_128: Workload = dense("dense-128", MILLION, 10_000, 128, 10);
const CLOUD: Workload = uniform(graph("cloud", MILLION, 3, 16));
const CPU_128: Workload = dense("cpu-128", 100_000, 2000, 128, 10);
const CPU_768: Workload = dense("cpu-768", 100_000, 1000, 768, 10);
const CPU_SINGLE: Workload = dense("cpu-single", 100_000, 1, 768, 10);
const SEED_TEST: Workload = dense("seed-test", 100, 1000, 128, 2);
const ONE_10K: Workload = dense("one-10k", 10_000, 1, 384, 10);

// Workloads on the same points are neighbours, so that the points are made once.
pub const GPU: &[Workload] = &[
    dense("small", 16_384, 4096, 128, 16),
    dense("dense-32", MILLION, 10_000, 32, 10),
    DENSE_128,
    Workload { name: "dense-128-k100", k: 100, ..DENSE_128 },
    Workload { name: "dense-128-k1024", k: 1024, ..DENSE_128 },
    dense("dense-768", MILLION, 10_000, 768, 10),
    dense("single", MILLION, 1, 768, 10),
    CLOUD,
    uniform(batch("batch-3", 32, 2048, 3, 20)),
    uniform(batch("batch-64", 32, 2048, 64, 20)),
];

pub const CPU: &[Workload] = &[
    CPU_128,
    Workload { name: "cpu-128-k100", k: 100, ..CPU_128 },
    CPU_768,
    CPU_SINGLE,
    Workload {
        name: "cpu-hamming",
        d: 32,
        metric: Metric::Hamming,
        element: Element::Bits,
        ..CPU_128
    },
    CLOUD,
];

const VARIANTS: &[Workload] = &[
    Workload { name: "dense-128-cosine", metric: Metric::Cosine, ..DENSE_128 },
    Workload { name: "dense-128-dot", metric: Metric::Dot, ..DENSE_128 },
    Workload { name: "dense-128-manhattan", metric: Metric::Manhattan, ..DENSE_128 },
    Workload { name: "dense-128-mask50", extra: Extra::Mask(0.5), ..DENSE_128 },
    Workload { name: "dense-128-mask1", extra: Extra::Mask(0.01), ..DENSE_128 },
    Workload { name: "dense-128-labels", extra: Extra::Labels(10), ..DENSE_128 },
    Workload { name: "dense-128-prehook", extra: Extra::Weights, ..DENSE_128 },
    Workload { name: "cloud-10m", n: 10 * MILLION, ..CLOUD },
];

const LARGE: &[Workload] = &[
    Workload { name: "dense-128-k10000", k: 10_000, ..DENSE_128 },
    Workload { name: "dense-128-10m", n: 10 * MILLION, ..DENSE_128 },
];

const SHAPES: &[Workload] = &[
    SEED_TEST,
    dense("tiny", 1000, 100, 16, 5),
    ONE_10K,
    dense("one-100k", 100_000, 1, 384, 10),
    dense("one-128", MILLION, 1, 128, 10),
    dense("one-k1000", MILLION, 1, 768, 1000),
    dense("few-32", MILLION, 32, 768, 10),
    dense("few-128", MILLION, 128, 768, 10),
    dense("few-512", MILLION, 512, 768, 10),
    dense("pq-assign", 256, MILLION, 8, 1),
    dense("palette", 256, 4 * MILLION, 3, 1),
    dense("kmeans-1k", 1024, MILLION, 128, 1),
    dense("kmeans-64k", 65_536, MILLION, 128, 1),
    dense("vq", 8192, 65_536, 256, 1),
    dense("d1536", 500_000, 4096, 1536, 10),
    dense("d4096", 200_000, 4096, 4096, 10),
    dense("d12288", 20_000, 2000, 12_288, 10),
    dense("sort-all", 4096, 4096, 64, 4096),
    graph("graph-8", MILLION, 8, 16),
    graph("graph-16", MILLION, 16, 16),
    graph("graph-50", MILLION, 50, 16),
    graph("graph-784", 70_000, 784, 16),
    graph("cloud-8k", 8192, 3, 16),
    graph("cloud-k64", MILLION, 3, 64),
    graph("cloud-k256", MILLION, 3, 256),
    batch("jets", 1024, 128, 64, 16),
    batch("jets-2d", 1024, 128, 2, 16),
    batch("vig", 256, 196, 192, 9),
    batch("dgcnn", 32, 1024, 128, 20),
];

const PROCESSORS: &[Workload] = &[
    CPU_128,
    CPU_768,
    CPU_SINGLE,
    ONE_10K,
    SEED_TEST,
    dense("cpu-kmeans", 256, 200_000, 32, 1),
    dense("cpu-pq", 256, 500_000, 8, 1),
];

fn sets() -> [(&'static str, &'static [Workload]); 9] {
    [
        ("gpu", GPU),
        ("variants", VARIANTS),
        ("large", LARGE),
        ("shapes", SHAPES),
        ("cpu", CPU),
        ("processors", PROCESSORS),
        ("sweep", &SWEEP),
        ("held-out-sweep", &HELD_OUT_SWEEP),
        ("cpu-sweep", &CPU_SWEEP),
    ]
}

/// Each workload once, though it may be in several sets.
fn all() -> Vec<Workload> {
    let mut names = std::collections::HashSet::new();
    let members = sets().into_iter().flat_map(|(_, members)| members);
    members.filter(|workload| names.insert(workload.name)).copied().collect()
}

pub fn named(name: &str) -> Option<Workload> {
    all().into_iter().find(|workload| workload.name == name)
}

/// Takes the name of a workload or of a set.
pub fn parser() -> impl TypedValueParser<Value = Vec<Workload>> {
    let is_in_sweep = |name: &str| name.contains("sweep-");
    let names =
        sets().map(|(name, _)| name).into_iter().chain(all().into_iter().map(|each| each.name));
    PossibleValuesParser::new(names.map(|name| PossibleValue::new(name).hide(is_in_sweep(name))))
        .map(|name| match sets().into_iter().find(|&(set, _)| set == name) {
            Some((_, members)) => members.to_vec(),
            None => named(&name).into_iter().collect(),
        })
}

/// An object for each workload.
pub fn listing() -> impl Iterator<Item = Value> {
    all().into_iter().map(|workload| {
        let has_it = |members: &[Workload]| members.iter().any(|each| each.name == workload.name);
        let sets = sets().into_iter().filter(|(_, members)| has_it(members));
        json!({
            "name": workload.name,
            "sets": sets.map(|(name, _)| name).collect::<Vec<_>>(),
            "n": workload.n, "m": workload.m(), "d": workload.d, "k": workload.k,
            "metric": workload.metric.name(),
            "element": workload.element.name(),
            "is_self_search": workload.is_self_search(),
            "clouds": workload.clouds(),
            "is_plain": matches!(workload.extra, Extra::None),
            "default_data": workload.default_data.name(),
        })
    })
}
