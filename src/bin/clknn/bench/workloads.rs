//! The named shapes.

use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub n: usize,
    pub m: usize,
    pub d: usize,
    pub k: usize,
}

const fn workload(name: &'static str, n: usize, m: usize, d: usize, k: usize) -> Workload {
    Workload { name, n, m, d, k }
}

// Workloads on the same points are neighbours, so that the points are made once.
pub const GPU: &[Workload] = &[
    workload("small", 16_384, 4096, 128, 16),
    workload("dense-32", 1_000_000, 10_000, 32, 10),
    workload("dense-128", 1_000_000, 10_000, 128, 10),
    workload("dense-128-k100", 1_000_000, 10_000, 128, 100),
    workload("dense-128-k1024", 1_000_000, 10_000, 128, 1024),
    workload("dense-768", 1_000_000, 10_000, 768, 10),
    workload("single", 1_000_000, 1, 768, 10),
];

pub const CPU: &[Workload] = &[
    workload("cpu-128", 100_000, 2000, 128, 10),
    workload("cpu-128-k100", 100_000, 2000, 128, 100),
    workload("cpu-768", 100_000, 1000, 768, 10),
    workload("cpu-single", 100_000, 1, 768, 10),
];

/// These need several gigabytes, so they run only by name.
const LARGE: &[Workload] = &[
    workload("dense-128-k10000", 1_000_000, 10_000, 128, 10_000),
    workload("dense-128-10m", 10_000_000, 10_000, 128, 10),
];

pub fn parser() -> impl TypedValueParser<Value = Workload> {
    let all = || GPU.iter().chain(LARGE).chain(CPU);
    PossibleValuesParser::new(all().map(|workload| workload.name)).try_map(move |name| {
        all().find(|workload| workload.name == name).copied().ok_or("unknown workload")
    })
}
