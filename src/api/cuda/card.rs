//! The searches of one card. In the usual case each waits once, to learn that every query is settled.

use std::sync::Arc;

use super::exchange::{Exported, Filters};
use super::probe::probe;
use super::request::{CardRows, Request};
use super::vet::vet;
use crate::api::checked::{Checked, Wanted};
use crate::api::device_points::DevicePoints;
use crate::api::engine::Engine;
use crate::api::index::{Index, IndexBuilder};
use crate::api::input::Input;
use crate::compute::{Accelerator, Context};
use crate::cuda::{Call, Stream};
use crate::device::{Selector, device_of_card};
use crate::index::Rows;
use crate::model::{
    Error, ErrorKind, Finisher, Metric, Result, Role, Search, Vendor, in_standard_mode, is_disabled,
};
use crate::search::nearest_into;

/// A card with the CUDA launcher.
pub struct Card {
    engine: Engine,
    accelerator: Arc<Accelerator>,
}

/// An index that reads the caller's points where they lie. Any stream of its card may search it.
pub struct CardIndex(Index);

/// One try at a call.
struct Attempt<'a> {
    card: &'a Card,
    call: &'a Call,
    /// Whether the values are taken to be valid, until a halt says otherwise.
    is_hopeful: bool,
}

impl Card {
    /// Opens CUDA's card of this ordinal, and probes the launcher.
    ///
    /// # Errors
    /// If CUDA or OpenCL does not list the card, or the probe fails.
    pub fn open(ordinal: usize) -> Result<Self> {
        let unsupported = |why| Err(Error::new(ErrorKind::Unsupported, why));
        if is_disabled("cuda") {
            return unsupported("CLKNN_DISABLE names cuda");
        }
        let device = device_of_card(ordinal)?;
        if Finisher::of(device.limits()) == Finisher::Host {
            return unsupported("the card has no fp64");
        }
        in_standard_mode(|| {
            let context = Context::with_cuda(&device, ordinal)?;
            let accelerator = Arc::new(Accelerator::in_context(context, device, None)?);
            probe(&accelerator)?;
            Ok(Self { engine: Engine::on(accelerator.clone()), accelerator })
        })
    }

    /// Whether a selector names the card of this ordinal and no other device.
    ///
    /// # Errors
    /// If it matches no usable device.
    pub fn is_selected(ordinal: usize, selector: &Selector) -> Result<bool> {
        let [device] = &selector.resolve()?[..] else { return Ok(false) };
        Ok(device.limits().vendor == Vendor::Nvidia && device.cuda_ordinal().ok() == Some(ordinal))
    }

    /// Builds an index, and waits until that is done.
    ///
    /// # Errors
    /// As [`IndexBuilder::build`], and `OutOfMemory` if the points do not fit as one shard.
    pub fn index(
        &self,
        stream: Stream,
        points: &CardRows<'_>,
        metric: Metric,
    ) -> Result<CardIndex> {
        self.call(stream, |attempt| {
            let index = attempt.build(points, metric, |builder| builder)?;
            attempt.wait().map(|()| CardIndex(index))
        })
    }

    /// Searches an index. The last kernel, which writes the results, is left on the stream.
    ///
    /// # Errors
    /// As [`Query::nearest`](crate::Query::nearest).
    pub fn nearest(&self, stream: Stream, index: &CardIndex, request: &Request<'_>) -> Result<()> {
        if !index.0.engine().is(&self.engine) {
            return Err(Error::new(ErrorKind::WrongEngine, "the index is on another card"));
        }
        self.call(stream, |attempt| attempt.nearest(&index.0, request))
    }

    /// Builds an index for this one search, and searches it with no wait between.
    ///
    /// # Errors
    /// As [`index`](Self::index) and [`nearest`](Self::nearest).
    pub fn knn(
        &self,
        stream: Stream,
        (points, metric): (&CardRows<'_>, Metric),
        request: &Request<'_>,
    ) -> Result<()> {
        let queries = request.queries.as_ref().unwrap_or(points).shape.0;
        let skips_self = request.queries.is_none() && !request.includes_self;
        let k = request.k.saturating_add(skips_self.into());
        self.call(stream, |attempt| {
            let index = attempt.build(points, metric, |builder| builder.for_search(queries, k))?;
            attempt.nearest(&index, request)
        })
    }

    /// If a value turns out to be suspect, the work starts again with the checks that name its row.
    fn call<T>(&self, stream: Stream, work: impl Fn(&Attempt<'_>) -> Result<T>) -> Result<T> {
        let call = &self.accelerator.context.in_cuda()?.begin_call(stream)?;
        let attempt = |is_hopeful| {
            call.queue().defer_waits(true);
            work(&Attempt { card: self, call, is_hopeful })
        };
        match attempt(true) {
            Err(_) if call.queue().resume()? => attempt(false),
            outcome => outcome,
        }
    }
}

impl Attempt<'_> {
    fn wrap(&self, rows: &CardRows<'_>, role: Role, metric: Metric) -> Result<DevicePoints> {
        let resident = rows.on(&self.card.accelerator, role)?;
        if self.is_hopeful {
            vet(self.call, &resident, metric)?;
        }
        let mut points = DevicePoints::unchecked(&self.card.engine, Rows::Device(resident));
        points.is_finite = self.is_hopeful;
        Ok(points)
    }

    fn build(
        &self,
        points: &CardRows<'_>,
        metric: Metric,
        prepare: impl FnOnce(IndexBuilder<'_>) -> IndexBuilder<'_>,
    ) -> Result<Index> {
        let wrapped = self.wrap(points, Role::Points, metric)?;
        prepare(self.card.engine.index(input(&wrapped, points)).metric(metric)).build()
    }

    fn nearest(&self, index: &Index, request: &Request<'_>) -> Result<()> {
        let wrap = |rows| Ok((self.wrap(rows, Role::Queries, index.metric())?, rows));
        let queries = request.queries.as_ref().map(wrap).transpose()?;
        let query = match &queries {
            Some((wrapped, rows)) => index.query(input(wrapped, rows)),
            None => index.query_self().include_self(request.includes_self),
        };
        let options = query.max_distance(request.radius).options;
        options.run(Wanted::Nearest(request.k), |checked| self.search(checked, request))
    }

    fn search(&self, checked: &Checked<'_>, request: &Request<'_>) -> Result<()> {
        let (accelerator, clouds) = (&self.card.accelerator, &checked.replicas.clouds);
        let (count, found) = (checked.queries.rows(), request.k.min(clouds.total_rows()));
        let filters = Filters::new(accelerator, request, (clouds.total_rows(), count))?;
        if count == 0 {
            return self.wait();
        }
        let (Rows::Device(queries), Some(replica)) =
            (&checked.queries, checked.replicas.sole_replica(found))
        else {
            return Err(Error::out_of_memory("the search does not fit on the card"));
        };
        let buffers = &accelerator.result_buffers(count.saturating_mul(found))?;
        let search = Search { k: found, addressed: filters.addresses, ..checked.search() };

        // What a search adds to an index is at once there for other streams, so these waits are real.
        // One that follows a read costs nothing.
        self.call.queue().defer_waits(false);
        nearest_into(replica, queries, search, buffers)?;
        self.call.queue().defer_waits(true);

        let results = Exported { buffers, queries: count, found, cloud_size: clouds.equal_size };
        results.write(accelerator, &request.destination, request.k)
    }

    fn wait(&self) -> Result<()> {
        self.call.queue().defer_waits(false);
        self.call.queue().wait()
    }
}

fn input<'a>(wrapped: &'a DevicePoints, rows: &CardRows<'a>) -> Input<'a> {
    let mut input = Input::from(wrapped);
    input.division = rows.division;
    input
}
