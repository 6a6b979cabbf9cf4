//! The runner: one set of points and queries, through every strategy of every device.

use std::any::type_name;

use clknn::ndarray::{ArrayView2, AsArray, Ix2, s};
use clknn::{ErrorKind, Index, Metric, Report, Strategy};

use super::data::Sample;
use super::{Answer, Target, targets};

#[must_use]
pub struct Case<'a, P, Q> {
    points: ArrayView2<'a, P>,
    queries: ArrayView2<'a, Q>,
    /// Each search of an index, as how many of the first queries it takes, and its k.
    searches: Vec<(usize, usize)>,
    metric: Metric,
    is_ordinary: bool,
    avoids_exact_route: bool,
    label: String,
}

impl<'a, P: Sample, Q: Sample> Case<'a, P, Q> {
    pub fn new(points: impl AsArray<'a, P, Ix2>, queries: impl AsArray<'a, Q, Ix2>) -> Self {
        Self {
            points: points.into(),
            queries: queries.into(),
            searches: Vec::new(),
            metric: Metric::Euclidean,
            is_ordinary: false,
            avoids_exact_route: false,
            label: String::new(),
        }
    }

    /// Adds a search with all the queries.
    pub fn k(self, k: usize) -> Self {
        self.ks([k])
    }

    /// Adds a search with all the queries for each k.
    pub fn ks(self, ks: impl IntoIterator<Item = usize>) -> Self {
        let count = self.queries.nrows();
        self.searches(ks.into_iter().map(|k| (count, k)))
    }

    /// Adds searches, each with so many of the first queries and a k.
    pub fn searches(mut self, searches: impl IntoIterator<Item = (usize, usize)>) -> Self {
        self.searches.extend(searches);
        self
    }

    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// The strategy itself must settle nearly all queries. A kernel that gave up on all of them
    /// would otherwise pass, on the slower routes' answers.
    pub fn ordinary(self) -> Self {
        Self { is_ordinary: true, avoids_exact_route: true, ..self }
    }

    /// Queries may step down to another strategy, but few may be compared in f64 with every point.
    pub fn avoiding_the_exact_route(self) -> Self {
        Self { avoids_exact_route: true, ..self }
    }

    /// Tells the case from others of its test in a failure.
    pub fn label(self, label: impl ToString) -> Self {
        Self { label: label.to_string(), ..self }
    }

    /// Runs on every target, and returns the oracle's answer for the largest k.
    #[track_caller]
    pub fn check(self) -> Answer {
        self.check_on(targets())
    }

    /// Goes on after a failure, since which strategies fail says much about the cause.
    #[track_caller]
    pub fn check_on<'t>(self, targets: impl IntoIterator<Item = &'t Target>) -> Answer {
        let most = self.searches.iter().map(|&(_, k)| k).max().expect("a case needs a search");
        let answer = Answer::brute_force(self.points, self.queries, most, self.metric);
        let (mut runs, mut failures) = (0, Vec::new());
        for target in targets {
            for &strategy in &target.strategies {
                runs += 1;
                if let Err(failure) = self.run(target, strategy, &answer) {
                    failures.push(format!("{strategy} on {target}: {failure}"));
                }
            }
        }
        assert!(runs > 0, "no strategy ran");
        assert!(failures.is_empty(), "{}\n{}", self.describe(), failures.join("\n"));
        answer
    }

    fn describe(&self) -> String {
        let Self { label, metric, .. } = self;
        let ((n, d), points, queries) = (self.points.dim(), type_name::<P>(), type_name::<Q>());
        format!("{label} [{n} x {d} {points} points, {queries} queries, {metric}]")
    }

    fn run(&self, target: &Target, strategy: Strategy, answer: &Answer) -> Result<(), String> {
        let builder = target.engine.index(self.points).metric(self.metric).strategy(strategy);
        let index = match builder.build() {
            Ok(index) => index,
            Err(error) if error.kind() == ErrorKind::Unsupported && !self.suits(strategy) => {
                return Ok(());
            }
            Err(error) => return Err(format!("building failed: {error}")),
        };
        self.searches.iter().try_for_each(|&(m, k)| {
            self.search(&index, strategy, (m, k), answer)
                .map_err(|failure| format!("with {m} queries and k = {k}, {failure}"))
        })
    }

    /// The only refusals that are not failures.
    fn suits(&self, strategy: Strategy) -> bool {
        strategy.to_string() != "pruned" || self.points.ncols() <= 8
    }

    fn search(
        &self,
        index: &Index,
        strategy: Strategy,
        (m, k): (usize, usize),
        answer: &Answer,
    ) -> Result<(), String> {
        let found = index.search(self.queries.slice(s![..m, ..]), k);
        let found = found.map_err(|error| error.to_string())?;
        answer.prefix(m, k).compare(&found)?;
        self.check_report(found.report(), strategy, m as u64)
    }

    fn check_report(&self, report: &Report, strategy: Strategy, m: u64) -> Result<(), String> {
        // A sampled radius may fall short for an unlucky query.
        let few = m / 16;
        let fault = match strategy {
            _ if report.strategy() != strategy => "another strategy ran",
            Strategy::Exact if report.exact_queries() < m => "queries went uncounted",
            Strategy::Exact => return Ok(()),
            _ if self.is_ordinary && report.stepped_down() > few => "many queries stepped down",
            _ if self.avoids_exact_route && report.exact_queries() > few => {
                "many queries took the exact route"
            }
            _ => return Ok(()),
        };
        Err(format!("{fault}: {report:?}"))
    }
}
