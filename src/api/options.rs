//! The options of a query, and what is wrong with them.

use std::borrow::Cow;
use std::ops::Range;

use super::candidates::Candidates;
use super::index::Index;
use super::input::Input;
use crate::compute::OpenDevice;
use crate::device::HOST_NAME;
use crate::index::Rows;
use crate::model::{
    AddressedFilters, Callback, Clouds, Division, Error, ErrorKind, Hook, HookKind, Labels,
    MAX_POINTS, Metric, Norm, Result, Route,
};

/// With more for one query, a device could not number the slots of its table.
const MOST_CANDIDATES: usize = 1 << 29;

/// A query's options, as the caller gave them.
pub(super) struct Options<'a> {
    pub index: &'a Index,
    /// `None` for the index's own points.
    pub queries: Option<Input<'a>>,
    /// How the caller divided the index's own points as queries.
    pub own_division: Division<'a>,
    pub rows: Option<Range<usize>>,
    pub includes_self: bool,
    pub radius: f64,
    pub radii: Option<Cow<'a, [f64]>>,
    pub pads: bool,
    pub mask: Option<Cow<'a, [bool]>>,
    pub same_label: Option<GivenLabels<'a>>,
    pub other_labels: Option<GivenLabels<'a>>,
    /// In place of those three, if the filters are on the device.
    pub addressed: AddressedFilters,
    pub candidates: Option<Candidates<'a>>,
    pub route: Option<Result<Route>>,
    pub pre_hook: Option<&'a Hook>,
    pub post_hook: Option<&'a Hook>,
    pub callback: Option<Callback<'a>>,
}

pub(super) struct GivenLabels<'a> {
    pub points: Cow<'a, [u32]>,
    pub queries: Cow<'a, [u32]>,
}

impl GivenLabels<'_> {
    pub fn borrowed(&self) -> Labels<'_> {
        Labels { points: &self.points, queries: &self.queries }
    }
}

impl Options<'_> {
    pub fn check_queries(&self, queries: &Rows<'_>, clouds: &Clouds) -> Result<()> {
        let (columns, expected) = (queries.columns(), self.index.columns());
        if columns != expected {
            return Err(Error::invalid(format!(
                "the queries have {columns} dimensions and the points have {expected}"
            )));
        }
        let own = self.index.clouds();
        if own.is_batch && own.count() != clouds.count() {
            let (expected, count) = (own.count(), clouds.count());
            return Err(Error::invalid(format!(
                "the points are {expected} clouds and the queries are {count}; each cloud of points \
                 needs its own cloud of queries"
            )));
        }
        Ok(())
    }

    pub fn check_k(&self, k: usize, skips_self: bool) -> Result<()> {
        let (most, what) = match self.index.rows() {
            _ if self.pads || self.index.clouds().is_batch => (MAX_POINTS, "the limit on points"),
            rows if skips_self => (rows - 1, "the number of other points"),
            rows => (rows, "the number of points"),
        };
        if (1..=most).contains(&k) {
            return Ok(());
        }
        Err(Error::invalid(format!("k is {k}; it must be from 1 to {what}, {most}")))
    }

    pub fn check_own_division(&self) -> Result<()> {
        let own = self.index.clouds();
        if matches!(self.own_division, Division::None)
            || Clouds::new(self.own_division, own.total_rows(), "queries")?.offsets()
                == own.offsets()
        {
            return Ok(());
        }
        Err(Error::invalid(
            "a search of the points in themselves has the clouds of the index; give the offsets or \
             the batch when building the index",
        ))
    }

    pub fn check_radius(&self, radius: f64) -> Result<f64> {
        // A post hook may return anything.
        check_radius(
            radius,
            if self.post_hook.is_some() { Metric::Dot } else { self.index.metric() },
        )
    }

    /// Checks each query's own radius, and gives the largest.
    pub fn check_radii(&self, queries: usize) -> Result<f64> {
        let Some(radii) = &self.radii else { return Ok(f64::INFINITY) };
        if radii.len() != queries {
            let message = format!("there are {} radii for {queries} queries", radii.len());
            return Err(Error::invalid(message));
        }
        radii.iter().enumerate().try_fold(0_f64, |largest, (row, &radius)| {
            let named = |error| Error::invalid(format!("for query {row}, {error}"));
            Ok(largest.max(self.check_radius(radius).map_err(named)?))
        })
    }

    /// Lets no query find a point that is not valid, and drops a mask that hides nothing.
    pub fn hide_invalid_points(&mut self) {
        self.mask = match (self.mask.take(), self.index.are_valid()) {
            (Some(mask), Some(is_valid)) => Some(
                mask.iter().zip(is_valid).map(|(passes, is_valid)| passes & is_valid).collect(),
            ),
            (None, Some(is_valid)) => Some(is_valid.into()),
            (mask, None) => mask.filter(|mask| mask.contains(&false)),
        };
    }

    /// Lets the queries from this row on match nothing, where their entry is false.
    pub fn hide_queries(&mut self, queries: usize, first_row: usize, are_shown: &[bool]) {
        let radii = self.radii.get_or_insert_with(|| vec![f64::INFINITY; queries].into());
        for (radius, _) in
            radii.to_mut()[first_row..].iter_mut().zip(are_shown).filter(|(_, is)| !**is)
        {
            *radius = f64::NAN;
        }
    }

    pub fn check_filters(&self, queries: usize) -> Result<()> {
        let points = self.index.rows();
        if let Some(mask) = &self.mask {
            check_length(mask.len(), "entries in the mask", points, "points")?;
        }
        if let Some(Candidates::Given(table)) = &self.candidates {
            check_candidates(table.dim(), queries)?;
        }
        self.same_label.iter().chain(&self.other_labels).try_for_each(|labels| {
            check_length(labels.points.len(), "point labels", points, "points")?;
            check_length(labels.queries.len(), "query labels", queries, "queries")
        })
    }

    /// Whether, among the points themselves, a pair is allowed one way round if it is the other. A mask
    /// may be meant for one end alone, and is not counted here.
    pub fn are_symmetric(&self) -> bool {
        let mut labels = self.same_label.iter().chain(&self.other_labels);
        self.radii.is_none()
            && self.post_hook.is_none()
            && labels.all(|own| own.points == own.queries)
            && self.addressed.labels.is_none_or(|(_, [points, queries])| points == queries)
    }

    pub fn check_hooks(&self) -> Result<()> {
        let metric = self.index.metric();
        if self.pre_hook.or(self.post_hook).is_some() && self.index.admission.periodic_box.is_some()
        {
            return Err(Error::invalid("a search in a periodic box cannot have a hook"));
        }
        if self.pre_hook.is_some() && self.index.corpus.space.is_on_bits() {
            let message = format!("a pre hook maps coordinates, and the {metric} metric has bits");
            return Err(Error::invalid(message));
        }
        for (hook, kind) in [(self.pre_hook, HookKind::Pre), (self.post_hook, HookKind::Post)] {
            let Some(hook) = hook else { continue };
            hook.check(kind)?;
            let name_if_unfit = |device: &OpenDevice| match device {
                OpenDevice::Host => Some(HOST_NAME.to_owned()),
                OpenDevice::Accelerator(own) => {
                    (!own.limits().fp64).then(|| own.device.to_string())
                }
            };
            if let Some(device) =
                self.index.engine().devices.opened()?.iter().find_map(name_if_unfit)
            {
                let message =
                    format!("a hook needs an OpenCL device with fp64, which {device} is not");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        Ok(())
    }
}

pub(crate) fn check_radius(radius: f64, metric: Metric) -> Result<f64> {
    if radius.is_nan() || (radius < 0.0 && metric.definition().norm != Norm::Product) {
        return Err(Error::invalid(format!("the radius is {radius}; it must be 0 or more")));
    }
    // Adding zero makes the two zeros one.
    Ok(radius + 0.0)
}

/// Refuses candidates in a table that lacks a row for each of so many queries.
pub(crate) fn check_candidates((rows, width): (usize, usize), queries: usize) -> Result<()> {
    if width > MOST_CANDIDATES {
        let message =
            format!("{width} candidates for a query are past the limit of {MOST_CANDIDATES}");
        return Err(Error::invalid(message));
    }
    check_length(rows, "rows of candidates", queries, "queries")
}

/// Refuses a list that does not have an entry for each of so many rows.
pub(crate) fn check_length(length: usize, what: &str, rows: usize, whose: &str) -> Result<()> {
    match length == rows {
        true => Ok(()),
        false => Err(Error::invalid(format!("there are {length} {what} for {rows} {whose}"))),
    }
}
