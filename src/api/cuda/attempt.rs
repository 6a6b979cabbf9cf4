//! One try at a call on the caller's stream.

use std::sync::Arc;

use super::exchange::{Export, Filters};
use super::request::{CardRows, Request};
use super::vet::vet;
use crate::api::checked::{Checked, Wanted};
use crate::api::device_points::DevicePoints;
use crate::api::engine::Engine;
use crate::api::index::Index;
use crate::api::input::Input;
use crate::compute::Accelerator;
use crate::cuda::{Call, Lifetime};
use crate::index::{ResidentRows, Rows};
use crate::model::{Division, Error, ErrorKind, Metric, Result, Role, Search};
use crate::search::nearest_into;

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
    ) -> Result<()> {
        let query = match &queries {
            Some(queries) => index.query(queries.input()),
            None => index.query_self().include_self(request.includes_self),
        };
        let options = query.max_distance(request.radius).options;
        options.run(Wanted::Nearest(request.k), |checked| self.search(checked, request))
    }

    fn search(&self, checked: &Checked<'_>, request: &Request<'_>) -> Result<()> {
        let (accelerator, clouds) = (self.accelerator.clone(), &checked.replicas.clouds);
        let (count, found) = (checked.queries.rows(), request.k.min(clouds.total_rows()));
        let filters = Filters::new(&accelerator, request, (clouds.total_rows(), count))?;
        if count == 0 {
            return self.wait();
        }
        let (Rows::Device(queries), Some(replica)) =
            (&checked.queries, checked.replicas.sole_replica(found))
        else {
            return Err(Error::out_of_memory("the search does not fit on the card"));
        };
        let buffers = accelerator.result_buffers(count.saturating_mul(found))?;
        let export = Export {
            buffers: buffers.clone(),
            queries: count,
            found,
            cloud_size: clouds.equal_size,
            k: request.k,
        };
        let search = Search { k: found, addressed: filters.addresses, ..checked.search() };
        let destination = request.destination.clone();
        let write = move || {
            let missing = || Error::new(ErrorKind::Cancelled, "the results have nowhere to go");
            export.write(&accelerator, &destination().ok_or_else(missing)?)
        };

        // What a search adds to a lasting index is at once there for other streams, so those waits
        // are real. One that follows a read costs nothing.
        let (queue, is_brief) = (self.call.queue(), self.lifetime == Lifetime::Brief);
        queue.defer_waits(is_brief);
        queue
            .with_epilogue(|| nearest_into(replica, queries, search, &buffers).map(drop), write)?;
        if is_brief { self.wait() } else { Ok(()) }
    }

    pub fn wait(&self) -> Result<()> {
        self.call.queue().defer_waits(false);
        self.call.queue().wait()
    }
}
