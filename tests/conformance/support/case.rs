//! The runner: one set of points and queries, through every strategy of every device.

mod run;
mod within;

use std::any::type_name;
use std::ops::Range;

use clknn::ndarray::{ArrayView2, AsArray, Ix2};
use clknn::{Hook, Metric, Strategy};

use super::data::Sample;
use super::targets::{default_target, is_held_to_strategies};
use super::terms::{Clouds, Labels, PostModel, PreModel, Terms};
use super::{Answer, Target, targets};

const CELLS: &str = "cells";
const PREFIX: &str = "prefix";

#[must_use]
#[derive(Clone)]
pub struct Case<'a, P, Q> {
    points: ArrayView2<'a, P>,
    queries: ArrayView2<'a, Q>,
    /// Each search of an index, as how many of the first queries it takes, and its k.
    searches: Vec<(usize, usize)>,
    /// Whether to search for all points within the radius as well.
    wants_all: bool,
    /// In place of every strategy of the target.
    only: Option<Strategy>,
    /// The route that its searches for the k nearest are forced to take.
    route: Option<&'static str>,
    terms: Terms<'a>,
    is_graph: bool,
    is_uploaded: bool,
    is_ordinary: bool,
    avoids_exact: bool,
    label: String,
}

impl<'a, P: Sample> Case<'a, P, P> {
    /// Searches with `query_self`.
    pub fn graph(points: impl AsArray<'a, P, Ix2>) -> Self {
        let points = points.into();
        Self { is_graph: true, ..Self::new(points, points) }.include_self(false)
    }

    pub fn include_self(mut self, includes_self: bool) -> Self {
        self.terms.skips_self = !includes_self;
        self
    }
}

impl<'a, P: Sample, Q: Sample> Case<'a, P, Q> {
    pub fn new(points: impl AsArray<'a, P, Ix2>, queries: impl AsArray<'a, Q, Ix2>) -> Self {
        Self {
            points: points.into(),
            queries: queries.into(),
            searches: Vec::new(),
            wants_all: false,
            only: None,
            route: None,
            terms: Terms::default(),
            is_graph: false,
            is_uploaded: false,
            is_ordinary: false,
            avoids_exact: false,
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

    /// Adds a radius search with every consumer, and bounds the other searches alike.
    pub fn within(self, radius: f64) -> Self {
        Self { wants_all: true, ..self }.max_distance(radius)
    }

    pub fn max_distance(mut self, radius: f64) -> Self {
        self.terms.radius = Some(radius);
        self
    }

    pub fn max_distances(mut self, radii: &'a [f64]) -> Self {
        self.terms.radii = Some(radii);
        self
    }

    /// Runs only with the library's own choice of a strategy, which every case gets as well.
    pub fn unforced(self) -> Self {
        self.only(Strategy::Auto)
    }

    /// The same, by this route.
    pub fn by_route(self, name: &'static str) -> Self {
        Self { route: Some(name), ..self.unforced() }
    }

    /// Runs only the screens, and those by cells. On the host, every case runs them so as well.
    pub fn by_cells(self) -> Self {
        Self { route: Some(CELLS), ..self }
    }

    /// Runs only the screens, and its radius searches on a prefix.
    pub fn by_prefix(self) -> Self {
        Self { route: Some(PREFIX), ..self }
    }

    /// Its route, if that is one of a screen.
    fn saving(&self) -> Option<&'static str> {
        self.route.filter(|route| [CELLS, PREFIX].contains(route))
    }

    pub fn pruned(self) -> Self {
        self.only(Strategy::Pruned)
    }

    pub fn only(self, strategy: Strategy) -> Self {
        Self { only: Some(strategy), ..self }
    }

    pub fn periodic(mut self, lengths: &'a [f64]) -> Self {
        self.terms.box_lengths = Some(lengths);
        self
    }

    pub fn skip_invalid(mut self) -> Self {
        self.terms.skips_invalid = true;
        self
    }

    pub fn pad(mut self) -> Self {
        self.terms.pads = true;
        self
    }

    pub fn metric(mut self, metric: Metric) -> Self {
        self.terms.metric = metric;
        self
    }

    /// Gives the points and the queries as 3-D arrays of so many clouds.
    pub fn batch(mut self, clouds: usize) -> Self {
        self.terms.clouds = Clouds::Equal(clouds);
        self
    }

    pub fn offsets(mut self, points: &'a [usize], queries: &'a [usize]) -> Self {
        self.terms.clouds = Clouds::Ragged { points, queries };
        self
    }

    pub fn rows(mut self, rows: Range<usize>) -> Self {
        self.terms.rows = Some(rows);
        self
    }

    pub fn filter(mut self, allowed: &'a [bool]) -> Self {
        self.terms.mask = Some(allowed);
        self
    }

    pub fn labels(mut self, points: &'a [u32], queries: &'a [u32], are_same: bool) -> Self {
        self.terms.labels = Some(Labels { points, queries, are_same });
        self
    }

    pub fn candidates(mut self, rows: ArrayView2<'a, usize>) -> Self {
        self.terms.candidates = Some(rows);
        self
    }

    /// The oracle runs `model` in the hook's place. A device that has no hooks must refuse.
    pub fn pre_hook(mut self, hook: &'a Hook, model: PreModel<'a>) -> Self {
        self.terms.pre_hook = Some((hook, model));
        self
    }

    /// As [`pre_hook`](Self::pre_hook).
    pub fn post_hook(mut self, hook: &'a Hook, model: PostModel<'a>) -> Self {
        self.terms.post_hook = Some((hook, model));
        self
    }

    /// Uploads the points and the queries first, and leaves results on the device.
    pub fn uploaded(self) -> Self {
        Self { is_uploaded: true, ..self }
    }

    /// The strategy itself must settle nearly all queries. A kernel that gave up on all of them
    /// would otherwise pass, on the slower strategies' answers.
    pub fn ordinary(self) -> Self {
        Self { is_ordinary: true, avoids_exact: true, ..self }
    }

    /// Queries may step down to another strategy, but few may be compared in f64 with every point.
    pub fn avoiding_exact(self) -> Self {
        Self { avoids_exact: true, ..self }
    }

    /// Tells the case from others of its test in a failure.
    pub fn label(self, label: impl ToString) -> Self {
        Self { label: label.to_string(), ..self }
    }

    /// Runs on every target, and returns the oracle's answer for the widest search.
    #[track_caller]
    pub fn check(self) -> Answer {
        let has_hook = self.terms.pre_hook.is_some() || self.terms.post_hook.is_some();
        // These would only have `auto` build the kernels of another target again.
        let default = default_target().filter(|_| !has_hook && !self.is_uploaded);
        self.check_on(targets().iter().chain(default))
    }

    /// Goes on after a failure, since which strategies fail says much about the cause.
    #[track_caller]
    pub fn check_on<'t>(self, targets: impl IntoIterator<Item = &'t Target>) -> Answer {
        let ks = self.searches.iter().map(|&(_, k)| k).chain(self.wants_all.then_some(usize::MAX));
        let most = ks.max().expect("a case needs a search");
        let answer = Answer::on_terms(self.points, self.queries, most, &self.terms);
        let (mut runs, mut failures) = (0, Vec::new());
        for target in targets {
            let forced = self.only.as_ref().map_or(&target.strategies[..], std::slice::from_ref);
            let forced = forced
                .iter()
                .filter(|&&each| each != Strategy::Auto && !target.strategies.is_empty());
            let unforced = (self.only == Some(Strategy::Auto) || !is_held_to_strategies())
                .then_some(&Strategy::Auto);
            let may_run =
                |&&each: &&Strategy| self.saving().is_none() || self.can_go_by_cells(each);
            for &strategy in forced.chain(unforced).filter(may_run) {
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
        let Self { label, terms: Terms { metric, .. }, .. } = self;
        let ((n, d), points, queries) = (self.points.dim(), type_name::<P>(), type_name::<Q>());
        format!("{label} [{n} x {d} {points} points, {queries} queries, {metric}]")
    }
}
