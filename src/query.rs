//! A search with its options.

use std::ops::ControlFlow;

use crate::device_points::Storage;
use crate::neighbours::Held;
use crate::points::zeroed;
use crate::progress::{Callback, Progress};
use crate::ranking::Rows;
use crate::search::{self, DeviceReplica, DeviceRows, Replica};
use crate::{DeviceNeighbours, DevicePoints, Error, ErrorKind, Index, Neighbours, Points, Result};

/// Queries for a search: anything that converts to [`Points`], or a `&`[`DevicePoints`].
#[derive(Clone, Copy, Debug)]
pub struct Queries<'a>(Place<'a>);

#[derive(Clone, Copy, Debug)]
enum Place<'a> {
    Host(Points<'a>),
    Device(&'a DevicePoints),
}

impl<'a, T: Into<Points<'a>>> From<T> for Queries<'a> {
    fn from(points: T) -> Self {
        Self(Place::Host(points.into()))
    }
}

impl<'a> From<&'a DevicePoints> for Queries<'a> {
    fn from(points: &'a DevicePoints) -> Self {
        Self(Place::Device(points))
    }
}

/// A search that has not started yet, from [`Index::query`].
#[must_use]
pub struct Query<'a> {
    index: &'a Index,
    queries: Place<'a>,
    callback: Option<Callback<'a>>,
}

impl<'a> Query<'a> {
    pub(crate) fn new(index: &'a Index, queries: Queries<'a>) -> Self {
        Self { index, queries: queries.0, callback: None }
    }

    /// Calls back with the share that is done, from 0 to 1, after each round of launches.
    ///
    /// Returning `Break` ends the search with [`ErrorKind::Cancelled`].
    pub fn on_progress(mut self, callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a) -> Self {
        self.callback = Some(Box::new(callback));
        self
    }

    /// Finds the `k` nearest points for each query.
    ///
    /// # Errors
    /// If `k` is 0 or more than the number of points, the dimensions differ, a value is not finite,
    /// the queries are another engine's, the search is cancelled or the driver fails.
    pub fn nearest(self, k: usize) -> Result<Neighbours> {
        let started = self.start(k)?;
        match started.queries {
            Place::Host(queries) => started.to_host(queries),
            Place::Device(queries) => started.uploaded_to_device(queries)?.download(),
        }
    }

    /// Like [`nearest`](Self::nearest), but leaves the results on the device.
    ///
    /// Where the host has to merge or finish them, or they do not fit, they wait on the host instead.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest).
    pub fn nearest_on_device(self, k: usize) -> Result<DeviceNeighbours> {
        let started = self.start(k)?;
        match started.queries {
            Place::Host(queries) if started.sole_replica().is_none() => {
                Ok(started.to_host(queries)?.waiting_on_host())
            }
            Place::Host(queries) => {
                started.uploaded_to_device(&started.index.engine.upload(queries)?)
            }
            Place::Device(queries) => started.uploaded_to_device(queries),
        }
    }

    fn start(self, k: usize) -> Result<Started<'a>> {
        let Self { index, queries, callback } = self;
        index.engine.check_process()?;
        let (rows, columns) = match queries {
            Place::Host(points) => (points.rows(), points.columns()),
            Place::Device(points) if points.engine().is(&index.engine) => {
                (points.rows(), points.columns())
            }
            Place::Device(points) => {
                let (theirs, ours) = (points.engine(), &index.engine);
                let message = format!(
                    "the queries were uploaded by another engine ({theirs:?}) than the index's ({ours:?})"
                );
                return Err(Error::new(ErrorKind::WrongEngine, message));
            }
        };
        if columns != index.columns() {
            let expected = index.columns();
            return Err(Error::invalid(format!(
                "the queries have {columns} dimensions and the points have {expected}"
            )));
        }
        if !(1..=index.rows()).contains(&k) {
            let points = index.rows();
            return Err(Error::invalid(format!(
                "k is {k}; it must be from 1 to the number of points, {points}"
            )));
        }
        Ok(Started { index, queries, k, progress: Progress::new(rows, index.rows(), callback) })
    }
}

/// A search whose shapes have been checked.
struct Started<'a> {
    index: &'a Index,
    queries: Place<'a>,
    k: usize,
    progress: Progress<'a>,
}

impl Started<'_> {
    /// The index's one replica, if it can answer without the host.
    fn sole_replica(&self) -> Option<&DeviceReplica> {
        match &self.index.replicas[..] {
            [(_, Replica::Device(replica))] if replica.answers_on_device() => Some(replica),
            _ => None,
        }
    }

    fn to_host(&self, queries: Points<'_>) -> Result<Neighbours> {
        queries.check("queries")?;
        let (mut indices, mut distances) =
            (zeroed(queries.rows(), self.k)?, zeroed(queries.rows(), self.k)?);
        let rows = Rows::of(&mut indices, &mut distances);
        let index = self.index;
        let report = search::search_to_host(
            &index.replicas,
            (index.rows(), index.metric()),
            queries,
            &self.progress,
            rows,
        )?;
        Ok(Neighbours { indices, distances, report })
    }

    fn uploaded_to_device(&self, queries: &DevicePoints) -> Result<DeviceNeighbours> {
        if let (Some(replica), Storage::Device { buffer, element, .. }) =
            (self.sole_replica(), &queries.storage)
        {
            match self
                .on_device(replica, DeviceRows { buffer, element: *element, count: queries.rows() })
            {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    log::info!("keeping the results on the host: {error}");
                }
                result => return result,
            }
        }
        Ok(self.to_host(queries.on_host()?.points())?.waiting_on_host())
    }

    fn on_device(
        &self,
        replica: &DeviceReplica,
        queries: DeviceRows<'_>,
    ) -> Result<DeviceNeighbours> {
        let accelerator = &replica.accelerator;
        let buffers = accelerator.result_buffers(queries.count.saturating_mul(self.k))?;
        let mut budget = accelerator.memory.budget(accelerator.limits(), 1);
        let report = search::with_retries(replica, &mut budget, |budget| {
            replica.search_on_device(
                queries,
                (self.k, self.index.metric()),
                (budget, &self.progress),
                &buffers,
            )
        })?;
        let shape = (queries.count, self.k);
        Ok(DeviceNeighbours(Held::Device {
            accelerator: accelerator.clone(),
            buffers: Some(buffers),
            shape,
            report,
        }))
    }
}
