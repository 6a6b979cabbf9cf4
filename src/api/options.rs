//! The options of a query, and what is wrong with them.

use std::borrow::Cow;
use std::ops::Range;

use super::index::Index;
use super::input::Input;
use crate::index::Rows;
use crate::model::{
    Callback, Clouds, DeviceKind, Error, ErrorKind, Hook, HookKind, MAX_POINTS, Norm, Result,
};

/// A query's options, as the caller gave them.
pub(super) struct Options<'a> {
    pub index: &'a Index,
    /// `None` for the index's own points.
    pub queries: Option<Input<'a>>,
    pub rows: Option<Range<usize>>,
    pub includes_self: bool,
    pub radius: f64,
    pub mask: Option<Cow<'a, [bool]>>,
    pub labels: Option<GivenLabels<'a>>,
    pub pre_hook: Option<&'a Hook>,
    pub post_hook: Option<&'a Hook>,
    pub callback: Option<Callback<'a>>,
}

pub(super) struct GivenLabels<'a> {
    pub points: Cow<'a, [u32]>,
    pub queries: Cow<'a, [u32]>,
    pub wants_same: bool,
}

impl Options<'_> {
    pub fn check_queries(&self, queries: &Rows<'_>, clouds: &Clouds) -> Result<()> {
        let (columns, expected) = (queries.columns(), self.index.columns());
        if columns != expected {
            return Err(Error::invalid(format!(
                "the queries have {columns} dimensions and the points have {expected}"
            )));
        }
        let own = &self.index.replicas.clouds;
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
            _ if self.index.replicas.clouds.is_batch => (MAX_POINTS, "the limit on points"),
            rows if skips_self => (rows - 1, "the number of other points"),
            rows => (rows, "the number of points"),
        };
        if (1..=most).contains(&k) {
            return Ok(());
        }
        Err(Error::invalid(format!("k is {k}; it must be from 1 to {what}, {most}")))
    }

    pub fn check_filters(&self, queries: usize) -> Result<()> {
        let may_be_negative =
            self.index.replicas.space.norm() == Norm::Product || self.post_hook.is_some();
        if self.radius.is_nan() || (self.radius < 0.0 && !may_be_negative) {
            let message = format!("the radius is {}; it must be 0 or more", self.radius);
            return Err(Error::invalid(message));
        }
        let (points, labels) = (self.index.rows(), self.labels.as_ref());
        for (length, what, rows, whose) in [
            (self.mask.as_ref().map(|mask| mask.len()), "entries in the mask", points, "points"),
            (labels.map(|labels| labels.points.len()), "point labels", points, "points"),
            (labels.map(|labels| labels.queries.len()), "query labels", queries, "queries"),
        ] {
            if let Some(length) = length.filter(|&length| length != rows) {
                return Err(Error::invalid(format!(
                    "there are {length} {what} for {rows} {whose}"
                )));
            }
        }
        Ok(())
    }

    pub fn check_hooks(&self) -> Result<()> {
        let metric = self.index.metric();
        if self.pre_hook.is_some() && self.index.replicas.space.is_on_bits() {
            let message = format!("a pre hook maps coordinates, and the {metric} metric has bits");
            return Err(Error::invalid(message));
        }
        for (hook, kind) in [(self.pre_hook, HookKind::Pre), (self.post_hook, HookKind::Post)] {
            let Some(hook) = hook else { continue };
            hook.check(kind)?;
            let mut devices = self.index.engine().devices().iter();
            if let Some(device) =
                devices.find(|one| one.kind() == DeviceKind::Host || !one.has_fp64())
            {
                let message =
                    format!("a hook needs an OpenCL device with fp64, which {device} is not");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        Ok(())
    }
}
