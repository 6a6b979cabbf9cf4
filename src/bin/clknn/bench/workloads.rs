//! The named shapes.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clknn::Metric;

use super::generate::Data;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    /// The points of all clouds together.
    pub n: usize,
    pub queries: Queries,
    /// Bytes, for a metric on bits.
    pub d: usize,
    pub k: usize,
    pub metric: Metric,
    pub extra: Extra,
}

#[derive(Clone, Copy)]
pub enum Queries {
    Separate(usize),
    /// Each point finds itself too, and the time includes the build.
    Own {
        clouds: Option<usize>,
    },
}

/// What a search has besides its queries.
#[derive(Clone, Copy)]
pub enum Extra {
    None,
    /// Allows this share of the points.
    Mask(f64),
    /// Allows the points that have the query's label, one of so many.
    Labels(u32),
    /// A pre hook that weights each column.
    Weights,
}

impl Workload {
    pub fn m(self) -> usize {
        match self.queries {
            Queries::Separate(m) => m,
            Queries::Own { .. } => self.n,
        }
    }

    pub fn clouds(self) -> Option<usize> {
        match self.queries {
            Queries::Separate(_) => None,
            Queries::Own { clouds } => clouds,
        }
    }

    pub fn is_self_search(self) -> bool {
        matches!(self.queries, Queries::Own { .. })
    }

    pub fn is_on_bits(self) -> bool {
        matches!(self.metric, Metric::Hamming | Metric::Jaccard)
    }

    pub fn default_data(self) -> Data {
        if self.is_self_search() { Data::Uniform } else { Data::Normal }
    }
}

const fn dense(name: &'static str, n: usize, m: usize, d: usize, k: usize) -> Workload {
    let (queries, metric) = (Queries::Separate(m), Metric::Euclidean);
    Workload { name, n, queries, d, k, metric, extra: Extra::None }
}

const fn cloud(name: &'static str, n: usize) -> Workload {
    Workload { queries: Queries::Own { clouds: None }, ..dense(name, n, n, 3, 16) }
}

const fn batch(name: &'static str, d: usize) -> Workload {
    const CLOUDS: usize = 32;
    Workload {
        queries: Queries::Own { clouds: Some(CLOUDS) },
        d,
        k: 20,
        ..cloud(name, CLOUDS * 2048)
    }
}

const DENSE_128: Workload = dense("dense-128", 1_000_000, 10_000, 128, 10);
const CLOUD: Workload = cloud("cloud", 1_000_000);

// Workloads on the same points are neighbours, so that the points are made once.
pub const GPU: &[Workload] = &[
    dense("small", 16_384, 4096, 128, 16),
    dense("dense-32", 1_000_000, 10_000, 32, 10),
    DENSE_128,
    Workload { name: "dense-128-k100", k: 100, ..DENSE_128 },
    Workload { name: "dense-128-k1024", k: 1024, ..DENSE_128 },
    dense("dense-768", 1_000_000, 10_000, 768, 10),
    dense("single", 1_000_000, 1, 768, 10),
    CLOUD,
    batch("batch-3", 3),
    batch("batch-64", 64),
];

pub const CPU: &[Workload] = &[
    dense("cpu-128", 100_000, 2000, 128, 10),
    dense("cpu-128-k100", 100_000, 2000, 128, 100),
    dense("cpu-768", 100_000, 1000, 768, 10),
    dense("cpu-single", 100_000, 1, 768, 10),
    Workload { metric: Metric::Hamming, ..dense("cpu-hamming", 100_000, 2000, 32, 10) },
    CLOUD,
];

const ONLY_BY_NAME: &[Workload] = &[
    Workload { name: "dense-128-cosine", metric: Metric::Cosine, ..DENSE_128 },
    Workload { name: "dense-128-dot", metric: Metric::Dot, ..DENSE_128 },
    Workload { name: "dense-128-manhattan", metric: Metric::Manhattan, ..DENSE_128 },
    Workload { name: "dense-128-mask50", extra: Extra::Mask(0.5), ..DENSE_128 },
    Workload { name: "dense-128-mask1", extra: Extra::Mask(0.01), ..DENSE_128 },
    Workload { name: "dense-128-labels", extra: Extra::Labels(10), ..DENSE_128 },
    Workload { name: "dense-128-prehook", extra: Extra::Weights, ..DENSE_128 },
    Workload { name: "dense-128-k10000", k: 10_000, ..DENSE_128 },
    Workload { name: "dense-128-10m", n: 10_000_000, ..DENSE_128 },
    cloud("cloud-10m", 10_000_000),
];

pub fn all() -> impl Iterator<Item = &'static Workload> {
    GPU.iter().chain(ONLY_BY_NAME).chain(CPU.iter().filter(|each| each.name != CLOUD.name))
}

pub fn parser() -> impl TypedValueParser<Value = Workload> {
    PossibleValuesParser::new(all().map(|workload| workload.name)).try_map(|name| {
        all().find(|workload| workload.name == name).copied().ok_or("unknown workload")
    })
}
