//! One case on one strategy of one device.

use clknn::ndarray::{ArrayView2, s};
use clknn::{
    DeviceKind, DevicePoints, ErrorKind, Index, IndexBuilder, Input, Metric, Query, Report,
    Strategy,
};

use super::Case;
use crate::support::data::Sample;
use crate::support::terms::{Clouds, Labels};
use crate::support::{Answer, Target};

const MOST_PRUNED_COLUMNS: usize = 12;
const MOST_PAIRWISE_POINTS: usize = 1 << 16;
/// What the fewest lists of any tiling hold.
const MOST_TENSOR_FUSED_K: usize = 28;
const MOST_FUSED_K: usize = 37;
const MOST_FUSED_POINTS: usize = 1 << 15;

impl<P: Sample, Q: Sample> Case<'_, P, Q> {
    pub(super) fn run(
        &self,
        target: &Target,
        strategy: Strategy,
        answer: &Answer,
    ) -> Result<(), String> {
        let built = self.build(target, strategy);
        if !self.suits(strategy, target.device().kind() == DeviceKind::Host) {
            return expect_refusal(built);
        }
        let index = built.map_err(|error| format!("building failed: {error}"))?;
        let all = self.queries.nrows();
        let has_hook = self.terms.pre_hook.is_some() || self.terms.post_hook.is_some();
        if has_hook && !target.runs_hooks() {
            return expect_refusal(self.ask(&index, all, |query| query.nearest(1)));
        }
        self.search(&index, strategy, answer)?;
        // On a device, that takes other programs.
        let is_wanted = target.device().kind() == DeviceKind::Host
            || std::env::var_os("CLKNN_TEST_CELLS").is_some() && !has_hook;
        if is_wanted && self.route.is_none() && self.can_go_by_cells(strategy) {
            let by_cells = |failure| format!("by cells, {failure}");
            self.clone().by_cells().search(&index, strategy, answer).map_err(by_cells)?;
        }
        Ok(())
    }

    fn search(&self, index: &Index, strategy: Strategy, answer: &Answer) -> Result<(), String> {
        for &(m, k) in &self.searches {
            self.nearest(index, strategy, (m, k), &answer.prefix(m, k))
                .map_err(|failure| format!("with {m} queries and k = {k}, {failure}"))?;
        }
        let Some(radius) = self.terms.radius.filter(|_| self.wants_all) else { return Ok(()) };
        self.all_within(index, strategy, radius, answer)
            .map_err(|failure| format!("within {radius}, {failure}"))
    }

    pub(super) fn can_go_by_cells(&self, strategy: Strategy) -> bool {
        use Metric::{Cosine, Euclidean, Haversine, SqEuclidean};
        use Strategy::{Auto, Exact, Fused, Pairwise, Pruned, TensorFused};
        !matches!(strategy, Auto | Exact | Fused | Pairwise | Pruned | TensorFused)
            && matches!(self.terms.metric, Euclidean | SqEuclidean | Cosine | Haversine)
            && !matches!(self.terms.clouds, Clouds::Equal(_) | Clouds::Ragged { .. })
            && self.terms.box_lengths.is_none()
            && self.terms.candidates.is_none()
    }

    /// Where it does not, the strategy must be refused.
    fn suits(&self, strategy: Strategy, is_on_host: bool) -> bool {
        use Metric::{Chebyshev, Cosine, Dot, Hamming, Jaccard, Manhattan};
        let is_on_bits = matches!(self.terms.metric, Hamming | Jaccard);
        match strategy {
            Strategy::Int8 | Strategy::Fused if is_on_host => {
                !is_on_bits && !matches!(self.terms.metric, Manhattan | Chebyshev)
            }
            Strategy::Vector if is_on_host => !is_on_bits,
            Strategy::Pruned => {
                self.points.ncols() <= MOST_PRUNED_COLUMNS
                    && !matches!(self.terms.metric, Cosine | Dot | Hamming | Jaccard)
            }
            Strategy::Fused | Strategy::Pairwise => !is_on_bits,
            Strategy::TensorFused => {
                !is_on_bits && !matches!(self.terms.metric, Manhattan | Chebyshev)
            }
            Strategy::Vnni
            | Strategy::TiledInt8
            | Strategy::Tensor
            | Strategy::TensorInt8
            | Strategy::Hopper
            | Strategy::HopperInt8 => !matches!(self.terms.metric, Manhattan | Chebyshev),
            _ => true,
        }
    }

    fn input<'v, T: Sample>(
        &self,
        rows: ArrayView2<'v, T>,
        uploaded: &'v Option<DevicePoints>,
    ) -> Input<'v> {
        match (uploaded, self.terms.clouds) {
            (Some(uploaded), _) => uploaded.into(),
            (None, Clouds::Equal(count)) => {
                let shape = (count, rows.nrows() / count, rows.ncols());
                rows.into_shape_with_order(shape).unwrap().into()
            }
            (None, _) => rows.into(),
        }
    }

    fn build(&self, target: &Target, strategy: Strategy) -> clknn::Result<Index> {
        let uploaded = self.is_uploaded.then(|| target.engine.upload(self.points)).transpose()?;
        let builder = target.engine.index(self.input(self.points.view(), &uploaded));
        let builder = match self.terms.clouds {
            Clouds::Equal(count) if self.is_uploaded => builder.batch(count),
            Clouds::Ragged { points, .. } => builder.offsets(points),
            _ => builder,
        };
        let builder = self.terms.box_lengths.into_iter().fold(builder, IndexBuilder::periodic);
        builder
            .skip_invalid(self.terms.skips_invalid)
            .metric(self.terms.metric)
            .strategy(strategy)
            .build()
    }

    /// Gives `search` the first `m` queries, with every option but the radius.
    pub(super) fn ask<T>(
        &self,
        index: &Index,
        m: usize,
        search: impl FnOnce(Query<'_>) -> clknn::Result<T>,
    ) -> clknn::Result<T> {
        let (terms, queries) = (&self.terms, self.queries.slice(s![..m, ..]));
        let uploaded = self.is_uploaded.then(|| index.engine().upload(queries)).transpose()?;
        let query = index.query(self.input(queries.view(), &uploaded));
        let mut query = match terms.clouds {
            _ if self.is_graph => index.query_self().include_self(!terms.skips_self),
            Clouds::Equal(count) if self.is_uploaded => query.batch(count),
            Clouds::Ragged { queries, .. } => query.offsets(queries),
            _ => query,
        };
        if let Some(rows) = terms.rows.clone() {
            query = query.rows(rows);
        }
        query = query.pad(terms.pads);
        if let Some(radii) = terms.radii {
            query = query.max_distances(&radii[..m]);
        }
        if let Some(mask) = terms.mask {
            query = query.filter(mask);
        }
        if let Some(Labels { points, queries, are_same }) = terms.labels {
            let with = if are_same { Query::same_label } else { Query::other_labels };
            query = with(query, points, &queries[..m]);
        }
        if let Some(rows) = terms.candidates {
            query = query.candidates(rows.slice_move(s![..m, ..]));
        }
        if let Some((hook, _)) = terms.pre_hook {
            query = query.pre_hook(hook);
        }
        if let Some((hook, _)) = terms.post_hook {
            query = query.post_hook(hook);
        }
        search(query)
    }

    fn nearest(
        &self,
        index: &Index,
        strategy: Strategy,
        (m, k): (usize, usize),
        answer: &Answer,
    ) -> Result<(), String> {
        let found = self.ask(index, m, |query| {
            let query = self.terms.radius.into_iter().fold(query, Query::max_distance);
            let query = self.route.into_iter().fold(query, Query::route);
            if self.is_uploaded { query.nearest_on_device(k)?.download() } else { query.nearest(k) }
        });
        let found = found.map_err(|error| error.to_string())?;
        answer.compare(&found)?;
        if self.route.is_some_and(|route| route != found.report().route() && m > 0) {
            return Err(format!("another route ran: {:?}", found.report()));
        }
        self.check_report(found.report(), strategy, found.indices().nrows() as u64, k)
    }

    /// Past its limits, `fused` hands the queries on. Its products have no bound for extreme rows.
    fn is_past_fused(&self, k: usize, is_on_host: bool) -> bool {
        !is_on_host && (k > MOST_FUSED_K || self.points.nrows() > MOST_FUSED_POINTS)
            || self.has_extreme_products()
    }

    fn has_extreme_products(&self) -> bool {
        matches!(self.terms.metric, Metric::Cosine | Metric::Dot)
            && self.points.iter().any(|&value| value.into().abs() > 1e9)
    }

    /// A radius search has a `k` of 0.
    pub(super) fn check_report(
        &self,
        report: &Report,
        strategy: Strategy,
        m: u64,
        k: usize,
    ) -> Result<(), String> {
        let is_left_to_exact = match strategy {
            _ if self.terms.post_hook.is_some() || self.terms.candidates.is_some() => true,
            Strategy::Auto | Strategy::Pruned => false,
            Strategy::Fused | Strategy::TensorFused | Strategy::Pairwise if k == 0 => true,
            _ => self.terms.box_lengths.is_some(),
        };
        let strategy = if is_left_to_exact { Strategy::Exact } else { strategy };
        if strategy == Strategy::Auto && self.only != Some(strategy) {
            // What the case asks of a forced strategy is not asked of the one that is fastest.
            return Ok(());
        }
        // A sampled radius may fall short for an unlucky query.
        let few = m / 16;
        let fault = match strategy {
            _ if report.strategy() != strategy && strategy != Strategy::Auto => {
                "another strategy ran"
            }
            Strategy::Exact if report.exact_queries() < m => "queries went uncounted",
            Strategy::Exact => return Ok(()),
            Strategy::Pairwise if self.points.nrows() > MOST_PAIRWISE_POINTS => return Ok(()),
            Strategy::Pairwise if report.stepped_down() > 0 => "queries stepped down",
            Strategy::Pairwise => return Ok(()),
            Strategy::Fused if self.is_past_fused(k, report.device().starts_with("host")) => {
                return Ok(());
            }
            Strategy::TensorFused if k > MOST_TENSOR_FUSED_K || self.has_extreme_products() => {
                return Ok(());
            }
            // It cuts long walks short, and those queries step down.
            Strategy::Pruned if report.device().starts_with("llvmpipe") => return Ok(()),
            _ if self.is_ordinary && report.stepped_down() > few => "many queries stepped down",
            _ if self.avoids_exact && report.exact_queries() > few => {
                "many queries took the exact route"
            }
            _ => return Ok(()),
        };
        Err(format!("{fault}: {report:?}"))
    }
}

fn expect_refusal<T>(result: clknn::Result<T>) -> Result<(), String> {
    match result {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
        Err(error) => Err(format!("it should be unsupported, and the error is: {error}")),
        Ok(_) => Err("it should be unsupported, and ran".to_owned()),
    }
}
