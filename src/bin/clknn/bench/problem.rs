//! A workload with its points, queries, filter and hook.

use std::sync::Arc;

use clknn::formats::Matrix;
use clknn::ndarray::Array1;
use clknn::{DevicePoints, Engine, Hook, Index, IndexBuilder, Neighbours, PointSource, Query};
use clknn::{Result, Strategy};

use super::generate::{self, Stream};
use super::workload::{Extra, Workload};

pub struct Problem {
    pub workload: Workload,
    /// The kind of points.
    pub data: &'static str,
    pub points: Arc<Matrix>,
    /// The points again, in a self-search.
    pub queries: Arc<Matrix>,
    extra: ExtraValues,
}

enum ExtraValues {
    None,
    Mask(Vec<bool>),
    Labels { points: Vec<u32>, queries: Vec<u32> },
    PreHook(Hook),
}

impl Problem {
    pub fn new(
        workload: Workload,
        data: &'static str,
        points: Arc<Matrix>,
        queries: Arc<Matrix>,
    ) -> Self {
        let extra = match workload.extra {
            Extra::None => ExtraValues::None,
            Extra::Mask(share) => ExtraValues::Mask(generate::mask(workload.n, share)),
            Extra::Labels(count) => ExtraValues::Labels {
                points: generate::labels(Stream::Points, workload.n, count),
                queries: generate::labels(Stream::Queries, workload.m(), count),
            },
            Extra::Weights => {
                // SAFETY: there is a weight for each column.
                let hook = unsafe { Hook::new("return value * weights[column];") };
                ExtraValues::PreHook(
                    hook.with("weights", &Array1::<f64>::linspace(0.5, 1.5, workload.d)),
                )
            }
        };
        Self { workload, data, points, queries, extra }
    }

    pub fn upload_queries(&self, engine: &Engine) -> Result<DevicePoints> {
        engine.upload(self.queries.points())
    }

    /// Indexes the points from the host.
    pub fn build(&self, engine: &Engine, strategy: Strategy) -> Result<Index> {
        self.build_from(engine.index_shared(self.points.clone()), strategy)
    }

    pub fn build_from(&self, builder: IndexBuilder<'_>, strategy: Strategy) -> Result<Index> {
        let builder = builder.metric(self.workload.metric).strategy(strategy);
        match self.workload.clouds() {
            Some(clouds) => builder.batch(clouds).build(),
            None => builder.build(),
        }
    }

    /// The search, with the queries from the host unless they are `uploaded`.
    pub fn query<'a>(&'a self, index: &'a Index, uploaded: Option<&'a DevicePoints>) -> Query<'a> {
        let query = match uploaded {
            _ if self.workload.is_self_search() => index.query_self().include_self(true),
            Some(queries) => index.query(queries),
            None => index.query(self.queries.points()),
        };
        match &self.extra {
            ExtraValues::None => query,
            ExtraValues::Mask(allowed) => query.filter(allowed),
            ExtraValues::Labels { points, queries } => query.same_label(points, queries),
            ExtraValues::PreHook(hook) => query.pre_hook(hook),
        }
    }

    /// The exact strategy's answer to the first `count` queries.
    pub fn reference(&self, engine: &Engine, count: usize) -> Result<Neighbours> {
        let index = self.build(engine, Strategy::Exact)?;
        self.query(&index, None).rows(0..count.min(self.workload.m())).nearest(self.workload.k)
    }
}

#[cfg(test)]
mod tests {
    use super::super::generate::Data;
    use super::super::measure::{Repeats, measure};
    use super::super::row::Check;
    use super::super::workload::Queries;
    use super::super::workloads;
    use super::*;

    fn small_variant(name: &str) -> Problem {
        let named = workloads::named(name).unwrap();
        let workload = Workload { n: 3000, queries: Queries::Separate(20), d: 24, ..named };
        let points = Data::Normal.points::<f32>(workload.n, workload.d).unwrap();
        let queries = Data::Normal.queries::<f32>(workload.m(), workload.d).unwrap();
        Problem::new(workload, "normal", Arc::new(points.into()), Arc::new(queries.into()))
    }

    #[test]
    fn a_variant_changes_both_the_timed_search_and_its_reference() {
        let engine = Engine::new("auto".parse().unwrap()).unwrap();
        let once = Repeats { most: 1, time_limit: std::time::Duration::MAX };
        let mut answers = vec![small_variant("dense-128").reference(&engine, 20).unwrap()];
        for variant in ["cosine", "dot", "manhattan", "mask50", "mask1", "labels", "prehook"] {
            let problem = small_variant(&format!("dense-128-{variant}"));
            let expected = problem.reference(&engine, 20).unwrap();
            let found = measure(&engine, &problem, Strategy::Exact, once).unwrap().found;
            assert_eq!(Check::new(&found, &expected).mismatch, None, "{variant}");
            assert!(answers.iter().all(|other| other.indices() != found.indices()), "{variant}");
            answers.push(found);
        }
    }
}
