//! A search whose options have been checked and whose queries are ready.

use std::sync::Arc;

use super::Query;
use crate::clouds::Clouds;
use crate::data::{Data, ResidentRows, unless_full};
use crate::hook::HookKind;
use crate::prepare::prepare;
use crate::progress::Progress;
use crate::request::{Labels, QueryIndices, Request};
use crate::search::Replicas;
use crate::{DeviceKind, DeviceNeighbours, Error, ErrorKind, Metric, Report, Result};

pub(super) struct Call<'a> {
    pub options: Query<'a>,
    pub replicas: Arc<Replicas>,
    pub queries: Data<'a>,
    /// The caller's index of the first of `queries`.
    pub first_row: usize,
    query_clouds: Arc<Clouds>,
    skips_self: bool,
    pub progress: Progress<'a>,
    /// The times of the kernels that came before the search.
    pub preparation: Report,
}

impl<'a> Call<'a> {
    pub fn new(mut options: Query<'a>, k: Option<usize>) -> Result<Self> {
        let (index, metric, pre_hook) = (options.index, options.index.metric(), options.pre_hook);
        index.engine().check_process()?;
        let point_clouds = &index.replicas.clouds;
        let (given, query_clouds) = match options.queries.take() {
            None => (None, point_clouds.clone()),
            Some(input) => {
                let (data, origin, clouds) = input.open(index.engine(), metric, true)?;
                options.check_queries(&data, &clouds)?;
                let clouds =
                    if point_clouds.is_batch { clouds } else { Clouds::single(data.rows()) };
                (Some((data, origin)), clouds.into())
            }
        };
        let (count, skips_self) =
            (query_clouds.total_rows(), given.is_none() && !options.includes_self);
        k.map_or(Ok(()), |k| options.check_k(k, skips_self))?;
        options.check_terms(count)?;
        options.check_hooks()?;
        let rows = options.rows.clone().unwrap_or(0..count);
        if rows.start > rows.end || rows.end > count {
            return Err(Error::invalid(format!("rows {rows:?} are not among the {count} queries")));
        }

        let mut preparation = Report::for_times();
        let replicas = match pre_hook {
            Some(hook) => index.mapped_by(hook, &mut preparation)?,
            None => index.replicas.clone(),
        };
        let queries = match given {
            None => replicas.points(rows.clone())?,
            Some((data, mut origin)) => {
                origin.first_row = rows.start;
                let queries = (data.slice(rows.clone())?, origin);
                prepare(index.engine(), queries, (metric, pre_hook), &mut preparation)?
            }
        };
        let progress = Progress::new(rows.len(), index.rows(), options.callback.take());
        let first_row = rows.start;
        Ok(Self {
            options,
            replicas,
            queries,
            first_row,
            query_clouds,
            skips_self,
            progress,
            preparation,
        })
    }

    pub fn request(&self) -> Request<'_> {
        let options = &self.options;
        Request {
            space: self.replicas.space,
            radius: options.radius,
            skips_self: self.skips_self,
            mask: options.mask.as_deref(),
            labels: options.labels.as_ref().map(|([points, queries], wants_same)| Labels {
                points,
                queries,
                wants_same: *wants_same,
            }),
            post_hook: options.post_hook,
            point_clouds: &self.replicas.clouds,
            query_clouds: &self.query_clouds,
            indices: QueryIndices::From(self.first_row),
        }
    }

    /// Moves the queries to the device, if the results can then stay there.
    pub fn upload_queries(&mut self, k: usize) -> Result<()> {
        if let Data::Host(rows) = &self.queries
            && let Some(accelerator) = self.options.index.engine().sole_accelerator()
            && self.replicas.answers_on_device(k)
            && let Some(uploaded) = unless_full(ResidentRows::upload(accelerator, rows.points()))?
        {
            self.queries = Data::Device(uploaded);
        }
        Ok(())
    }

    pub fn nearest(&self, k: usize) -> Result<DeviceNeighbours> {
        let mut held =
            self.replicas.search(self.queries.clone(), (k, self.request()), &self.progress)?;
        held.report_mut().add_times(&self.preparation);
        Ok(DeviceNeighbours { held, cloud_size: self.replicas.clouds.equal_size })
    }
}

impl Query<'_> {
    fn check_queries(&self, queries: &Data<'_>, clouds: &Clouds) -> Result<()> {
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

    fn check_k(&self, k: usize, skips_self: bool) -> Result<()> {
        let (most, what) = match self.index.rows() {
            _ if self.index.replicas.clouds.is_batch => (crate::MAX_POINTS, "the limit on points"),
            rows if skips_self => (rows - 1, "the number of other points"),
            rows => (rows, "the number of points"),
        };
        if (1..=most).contains(&k) {
            return Ok(());
        }
        Err(Error::invalid(format!("k is {k}; it must be from 1 to {what}, {most}")))
    }

    fn check_terms(&self, queries: usize) -> Result<()> {
        let may_be_negative = self.index.metric() == Metric::Dot || self.post_hook.is_some();
        if self.radius.is_nan() || (self.radius < 0.0 && !may_be_negative) {
            let message = format!("the radius is {}; it must be 0 or more", self.radius);
            return Err(Error::invalid(message));
        }
        let (points, labels) = (self.index.rows(), self.labels.as_ref());
        for (length, what, rows, whose) in [
            (self.mask.as_ref().map(|mask| mask.len()), "entries in the mask", points, "points"),
            (labels.map(|labels| labels.0[0].len()), "point labels", points, "points"),
            (labels.map(|labels| labels.0[1].len()), "query labels", queries, "queries"),
        ] {
            if let Some(length) = length.filter(|&length| length != rows) {
                return Err(Error::invalid(format!(
                    "there are {length} {what} for {rows} {whose}"
                )));
            }
        }
        Ok(())
    }

    fn check_hooks(&self) -> Result<()> {
        let metric = self.index.metric();
        if self.pre_hook.is_some() && metric.is_on_bits() {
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
