//! The one place where a query's options and rows are checked, and become a `Search`.

use std::sync::Arc;

use super::admission::Admitted;
use super::candidates::{Candidates, candidates_need_k};
use super::input::CheckedInput;
use super::neighbours::DeviceNeighbours;
use super::options::{GivenLabels, Options};
use super::postponed::Postponed;
use crate::index::{Origin, Rows};
use crate::model::{
    Check, Clouds, Error, ErrorKind, QueryIndices, Report, Result, Role, Route, Search, Watcher,
};
use crate::search::{Corpus, Delivery, clusters, nearest};
use crate::system::in_standard_mode;

/// Owns what a [`Search`] borrows.
pub(super) struct Checked<'a> {
    options: Options<'a>,
    k: usize,
    route: Option<Route>,
    pub corpus: Arc<Corpus>,
    pub queries: Rows<'a>,
    /// The caller's index of the first of `queries`.
    first_row: usize,
    query_clouds: Arc<Clouds>,
    skips_self: bool,
    is_mutual: bool,
    watcher: Watcher<'a>,
    /// The times of the kernels that came before the search.
    preparation: Report,
    postponed: Option<Postponed<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Nearest(usize),
    /// Each query's matches within a radius.
    Within(f64),
    /// The pairs of the index's own points within it. A mask applies to both.
    Pairs(f64),
}

impl<'a> Options<'a> {
    /// Every search starts here.
    pub(super) fn run<T>(
        self,
        wanted: Wanted,
        search: impl FnOnce(&Checked<'a>) -> Result<T>,
    ) -> Result<T> {
        in_standard_mode(|| {
            self.index.check_points()?;
            search(&Checked::new(self, wanted, false)?)
        })
    }

    /// Finds the nearest, and leaves the check of the values to the search where that can vouch for
    /// them. Whatever else goes wrong, the error is the one that a check at the door would give.
    pub(super) fn nearest(self, k: usize) -> Result<DeviceNeighbours> {
        let (index, wanted) = (self.index, Wanted::Nearest(k));
        if self.pre_hook.is_some() {
            return self.run(wanted, |checked| checked.nearest(Delivery::WithQueries));
        }
        in_standard_mode(|| {
            let checked = Checked::new(self, wanted, true);
            let checked = checked.or_else(|error| index.check_points().and(Err(error)))?;
            let complete = || checked.postponed.as_ref().map_or(Ok(()), Check::complete);
            if !checked.meets_every_row() {
                complete()?;
            }
            match checked.nearest(Delivery::WithQueries) {
                Err(error) if error.kind() != ErrorKind::Cancelled => complete().and(Err(error)),
                found => found,
            }
        })
    }
}

impl<'a> Checked<'a> {
    fn new(mut options: Options<'a>, wanted: Wanted, may_postpone: bool) -> Result<Self> {
        let (index, engine, metric) =
            (options.index, options.index.engine(), options.index.metric());
        let point_clouds = index.clouds();
        let (given, query_clouds) = match options.queries.take() {
            None => (None, options.check_own_division().map(|()| point_clouds.clone())?),
            Some(input) => {
                let CheckedInput { rows, origin, clouds, .. } =
                    input.check(engine, metric, Role::Queries)?;
                options.check_queries(&rows, &clouds)?;
                let clouds =
                    if point_clouds.is_batch { clouds } else { Clouds::single(rows.rows()) };
                (Some((rows, origin)), clouds.into())
            }
        };
        let (count, wants_pairs) = (query_clouds.total_rows(), matches!(wanted, Wanted::Pairs(_)));
        let skips_self = given.is_none() && (wants_pairs || !options.includes_self);
        let (k, radius) = match wanted {
            Wanted::Nearest(k) => (options.check_k(k, skips_self).map(|()| k)?, f64::INFINITY),
            Wanted::Within(radius) | Wanted::Pairs(radius) => (0, options.check_radius(radius)?),
        };
        options.radius = options.check_radius(options.radius)?.min(radius);
        options.radius = options.radius.min(options.check_radii(count)?);
        options.check_filters(count)?;
        options.check_hooks()?;
        if let Some(candidates) = options.candidates.take() {
            if k == 0 {
                return Err(candidates_need_k());
            }
            options.candidates = Some(candidates.checked(point_clouds, &query_clouds)?);
        }
        let rows = options.rows.clone().unwrap_or(0..count);
        if rows.start > rows.end || rows.end > count {
            return Err(Error::invalid(format!("rows {rows:?} are not among the {count} queries")));
        }

        options.hide_invalid_points();
        let shown = match (&given, wants_pairs) {
            (Some(_), true) => {
                return Err(Error::invalid(
                    "pairs and clusters are of the index's own points; use query_self",
                ));
            }
            (Some(_), false) => None,
            (None, true) => options.mask.clone(),
            (None, false) => index.are_valid().map(Into::into),
        };
        let is_mutual = k == 0
            && given.is_none()
            && rows.len() == count
            && shown == options.mask
            && options.addressed.mask.is_none()
            && options.are_symmetric();
        if let Some(shown) = shown {
            options.hide_queries(count, 0, &shown);
        }

        let (mut preparation, mut unchecked) = (Report::for_times(), None);
        let corpus = match options.pre_hook {
            Some(hook) => index.mapped_by(hook, &mut preparation)?,
            None => index.corpus.clone(),
        };
        let queries = match given {
            None => corpus.points(rows.clone())?,
            Some((all, origin)) => {
                let origin = Origin { first_row: rows.start, ..origin };
                let mapping = options.pre_hook.and_then(|hook| engine.mapping(hook));
                let Admitted { rows: admitted, origin, holes } =
                    index.admission.admit(all.slice(rows.clone())?, origin)?;
                if let Some(holes) = holes {
                    options.hide_queries(count, rows.start, &holes.is_valid);
                }
                match may_postpone && index.admission.can_wait_for(&admitted, origin) {
                    true => unchecked.insert((admitted, origin)).0.clone(),
                    false => {
                        index.admission.prepare(admitted, origin, mapping, &mut preparation)?
                    }
                }
            }
        };
        Ok(Self {
            watcher: Watcher::new(rows.len(), index.rows(), options.callback.take()),
            route: options.route.take().transpose()?,
            options,
            k,
            corpus,
            queries,
            first_row: rows.start,
            query_clouds,
            skips_self,
            is_mutual,
            preparation,
            postponed: Postponed::new(index, unchecked),
        })
    }

    /// Whether each point is in the cloud of some query, and each query in that of some point.
    fn meets_every_row(&self) -> bool {
        let both = [self.options.index.clouds(), &self.query_clouds];
        self.queries.rows() == self.query_clouds.total_rows()
            && both.iter().all(|clouds| clouds.has_none_empty())
    }

    pub fn search(&self) -> Search<'_> {
        let options = &self.options;
        Search {
            space: self.corpus.space,
            k: self.k,
            radius: options.radius,
            radii: options.radii.as_deref(),
            harvest: None,
            box_lengths: &self.corpus.blueprint.box_lengths,
            skips_self: self.skips_self,
            takes_later: false,
            is_mutual: self.is_mutual,
            mask: options.mask.as_deref(),
            same_label: options.same_label.as_ref().map(GivenLabels::borrowed),
            other_labels: options.other_labels.as_ref().map(GivenLabels::borrowed),
            only: None,
            group: None,
            listed: options.candidates.as_ref().and_then(Candidates::listed),
            addressed: options.addressed,
            post_hook: options.post_hook,
            point_clouds: options.index.clouds(),
            query_clouds: &self.query_clouds,
            indices: QueryIndices::From(self.first_row),
            progress: &self.watcher,
            route: self.route,
            prepares: false,
            unchecked: self.postponed.as_ref().map(|own| own as &dyn Check),
        }
    }

    pub fn nearest(&self, delivery: Delivery<'_>) -> Result<DeviceNeighbours> {
        // The kernel that empties such buffers fills the rest of each row.
        let most =
            if let Delivery::Into(_) = delivery { self.options.index.rows() } else { self.k };
        let search = Search { k: self.k.min(most), ..self.search() };
        let mut found = nearest(&self.corpus, self.queries.clone(), search, delivery)?;
        found.report.add_times(&self.preparation);
        Ok(DeviceNeighbours { found, cloud_size: self.options.index.clouds().equal_size })
    }

    /// Runs a radius search.
    pub fn within<T>(
        &self,
        search: impl FnOnce(&Corpus, &Rows<'_>, Search<'_>) -> Result<(T, Report)>,
    ) -> Result<(T, Report)> {
        let (found, mut report) = search(&self.corpus, &self.queries, self.search())?;
        report.add_times(&self.preparation);
        Ok((found, report))
    }

    pub fn clusters(&self, min_points: usize) -> Result<(Vec<usize>, Report)> {
        if min_points == 0 {
            return Err(Error::invalid(
                "min_points is 0; it counts the point itself, so it must be 1 or more",
            ));
        }
        if self.queries.rows() < self.options.index.rows() {
            return Err(Error::invalid(
                "clusters are of all the points, and cannot be taken in parts",
            ));
        }
        self.within(|corpus, points, search| clusters(corpus, points, search, min_points))
    }
}
