//! One try at a call on the caller's stream.

use std::sync::Arc;

use super::filters::Filters;
use super::request::{CardRows, Destination, Request, borrowed};
use super::vet::vet;
use crate::api::checked::Wanted;
use crate::api::device_points::DevicePoints;
use crate::api::engine::Engine;
use crate::api::export::{Export, upload};
use crate::api::index::Index;
use crate::api::input::Input;
use crate::compute::Accelerator;
use crate::cuda::{Call, Lifetime};
use crate::index::{ResidentRows, Rows};
use crate::model::{Division, Error, ErrorKind, Metric, Result, Role, Route};
use crate::search::{Delivery, Found, Held};

/// It starts with its waits deferred.
pub(super) struct Attempt<'a> {
    pub engine: &'a Engine,
    pub accelerator: &'a Arc<Accelerator>,
    pub call: &'a Call,
    /// That of the index.
    pub lifetime: Lifetime,
    /// Whether the values are taken to be valid, until a halt says otherwise.
    pub is_hopeful: bool,
}

/// The caller's rows, as an engine takes them.
pub(super) struct Wrapped<'a> {
    rows: DevicePoints,
    division: Division<'a>,
}

impl Wrapped<'_> {
    pub fn input(&self) -> Input<'_> {
        let mut input = Input::from(&self.rows);
        input.division = self.division;
        input
    }
}

impl Attempt<'_> {
    pub fn wrap_both<'r>(
        &self,
        points: &CardRows<'r>,
        queries: Option<&CardRows<'r>>,
        metric: Metric,
    ) -> Result<(Wrapped<'r>, Option<Wrapped<'r>>)> {
        let of_points = points.on(self.accelerator, Role::Points)?;
        let of_queries =
            queries.map(|rows| rows.on(self.accelerator, Role::Queries)).transpose()?;
        self.vet(&Vec::from_iter([&of_points].into_iter().chain(&of_queries)), metric)?;
        let queries = queries.zip(of_queries).map(|(given, rows)| self.wrapped(given, rows));
        Ok((self.wrapped(points, of_points), queries))
    }

    pub fn wrap_queries<'r>(
        &self,
        queries: Option<&CardRows<'r>>,
        metric: Metric,
    ) -> Result<Option<Wrapped<'r>>> {
        let Some(given) = queries else { return Ok(None) };
        let rows = given.on(self.accelerator, Role::Queries)?;
        self.vet(&[&rows], metric).map(|()| Some(self.wrapped(given, rows)))
    }

    fn vet(&self, all: &[&ResidentRows], metric: Metric) -> Result<()> {
        if self.is_hopeful { vet(self.call, all, metric) } else { Ok(()) }
    }

    fn wrapped<'r>(&self, given: &CardRows<'r>, rows: ResidentRows) -> Wrapped<'r> {
        let mut rows = DevicePoints::unchecked(self.engine, Rows::Device(rows));
        rows.is_finite = self.is_hopeful;
        Wrapped { rows, division: given.division }
    }

    pub fn nearest(
        &self,
        index: &Index,
        queries: Option<Wrapped<'_>>,
        request: &Request<'_>,
    ) -> Result<Route> {
        let query = match &queries {
            Some(queries) => index.query(queries.input()),
            None => index.query_self().include_self(request.includes_self),
        };
        let (accelerator, points) = (self.accelerator.clone(), index.rows());
        let count = queries.as_ref().map_or(points, |queries| queries.rows.rows());
        let filters = Filters::new(&accelerator, request, (points, count))?;
        let mut options = query.max_distance(request.radius).options;
        options.addressed = filters.addresses;
        options.run(Wanted::Nearest(request.k), |checked| {
            if count == 0 {
                return self.wait().map(|()| Route::Whole);
            }
            let (k, cloud_size) = (request.k, index.clouds().equal_size);
            let buffers = accelerator.result_buffers(count.saturating_mul(k.min(points)))?;
            let export = Export {
                buffers: buffers.clone(),
                queries: count,
                found: k.min(points),
                cloud_size,
                k,
            };
            let search = || {
                let Found { held, report } = checked.nearest(Delivery::Into(&buffers))?.found;
                if let Held::Host(results) = held {
                    upload(self.accelerator, &results, &buffers)?;
                }
                Ok(report.route)
            };
            let destination = request.destination.clone();
            let write = move || {
                let missing = || Error::new(ErrorKind::Cancelled, "the results have nowhere to go");
                let Destination { indices, distances, rounding } =
                    destination().ok_or_else(missing)?;
                let indices = borrowed(&indices, count * k * size_of::<i64>());
                let distances = borrowed(&distances, count * k * rounding.bytes());
                export.write(&accelerator, (&indices, true), (&distances, rounding))
            };

            // What a search adds to a lasting index is at once there for other streams, so those waits
            // are real. One that follows a read costs nothing.
            let (queue, is_brief) = (self.call.queue(), self.lifetime == Lifetime::Brief);
            queue.defer_waits(is_brief);
            let route = queue.with_epilogue(search, write)?;
            if is_brief { self.wait().map(|()| route) } else { Ok(route) }
        })
    }

    pub fn wait(&self) -> Result<()> {
        self.call.queue().defer_waits(false);
        self.call.queue().wait()
    }
}
