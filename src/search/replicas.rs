//! Checked points, ready to be searched on each of an engine's devices.

use std::ops::Range;
use std::sync::Arc;

use super::placing::Placing;
use super::replica::DeviceReplica;
use super::schedule::{search_to_host, with_retries};
use crate::accelerator::ResultBuffers;
use crate::clouds::Clouds;
use crate::data::{Data, HostRows, ResidentRows};
use crate::neighbours::Held;
use crate::points::zeroed;
use crate::progress::Progress;
use crate::ranking::Rows;
use crate::request::Request;
use crate::space::Space;
use crate::{Device, Engine, Error, ErrorKind, Metric, Neighbours, PointSource, Points};
use crate::{Report, Result, Strategy};

pub(super) enum Replica {
    Host(Arc<dyn PointSource>),
    Device(DeviceReplica),
}

pub(crate) struct Replicas {
    pub space: Space,
    pub clouds: Arc<Clouds>,
    list: Vec<(Device, Replica)>,
}

impl Replicas {
    /// The build's kernel times go to `report`.
    pub fn build(
        engine: &Engine,
        (mut points, clouds): (Data<'_>, Arc<Clouds>),
        (metric, wanted): (Metric, Strategy),
        report: &mut Report,
    ) -> Result<Self> {
        let (space, mut list) = (Space { metric, columns: points.columns() }, Vec::new());
        for (device, accelerator) in engine.devices().iter().zip(engine.accelerators()) {
            let replica = match (accelerator, wanted) {
                (Some(accelerator), _) => {
                    let placing = Placing { accelerator, space, clouds: &clouds, wanted };
                    let (replica, built) = placing.build(&mut points)?;
                    report.add_times(&built);
                    Replica::Device(replica)
                }
                (None, Strategy::Auto | Strategy::Exact) => Replica::Host(points.share()?),
                (None, _) => {
                    let message = format!("the {wanted} strategy needs an OpenCL device, not host");
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            };
            list.push((device.clone(), replica));
        }
        Ok(Self { space, clouds, list })
    }

    /// A range of the points, as they are stored.
    pub fn points(&self, range: Range<usize>) -> Result<Data<'static>> {
        match &self.list[..] {
            [(_, Replica::Host(source)), ..] => {
                Ok(Data::Host(HostRows::Shared(source.clone(), range)))
            }
            [(_, Replica::Device(replica))] => replica.points(range),
            // The other devices cannot read this one's buffers.
            [(_, Replica::Device(replica)), ..] => Ok(replica.points(range)?.share()?.into()),
            [] => unreachable!("an engine has a device"),
        }
    }

    /// The one replica, if it can answer for this k without the host.
    fn sole_replica(&self, k: usize) -> Option<&DeviceReplica> {
        match &self.list[..] {
            [(_, Replica::Device(replica))] if replica.sole_shard()?.rows >= k => Some(replica),
            _ => None,
        }
    }

    pub fn answers_on_device(&self, k: usize) -> bool {
        self.sole_replica(k).is_some()
    }

    /// Leaves the results on the device if the queries are there, and if they fit.
    pub fn search(
        &self,
        mut queries: Data<'_>,
        (k, request): (usize, Request<'_>),
        progress: &Progress<'_>,
    ) -> Result<Held> {
        if let (Some(replica), Data::Device(rows)) = (self.sole_replica(k), &queries) {
            let on_device = || {
                let buffers = replica.accelerator.result_buffers(rows.rows.saturating_mul(k))?;
                let report = self.search_into(rows, (k, request), progress, &buffers)?;
                let accelerator = replica.accelerator.clone();
                Ok(Held::Device { accelerator, buffers, shape: (rows.rows, k), report })
            };
            match on_device() {
                Err::<_, Error>(error) if error.kind() == ErrorKind::OutOfMemory => {
                    log::info!("keeping the results on the host: {error}");
                }
                result => return result,
            }
        }
        self.search_to_host(queries.move_to_host()?.points(), (k, request), progress)
            .map(Held::Host)
    }

    /// Needs [`answers_on_device`](Self::answers_on_device).
    pub fn search_into(
        &self,
        queries: &ResidentRows,
        (k, request): (usize, Request<'_>),
        progress: &Progress<'_>,
        results: &ResultBuffers,
    ) -> Result<Report> {
        let Some(replica) = self.sole_replica(k) else { unreachable!("the caller has asked") };
        let mut budget = replica.accelerator.memory.budget(replica.accelerator.limits(), 1);
        with_retries(replica, &mut budget, |budget| {
            replica.search_on_device(queries.borrowed(), (k, request), (budget, progress), results)
        })
    }

    fn search_to_host(
        &self,
        queries: Points<'_>,
        (k, request): (usize, Request<'_>),
        progress: &Progress<'_>,
    ) -> Result<Neighbours> {
        let (mut indices, mut distances) = (zeroed(queries.rows(), k)?, zeroed(queries.rows(), k)?);
        let rows = Rows::of(&mut indices, &mut distances);
        let report = search_to_host(&self.list, (queries, request), progress, rows)?;
        Ok(Neighbours { indices, distances, report })
    }
}
