//! The searches of one card. In the usual case each waits once, to learn that every query is settled.

use std::sync::Arc;

use super::attempt::Attempt;
use super::probe::probe;
use super::replayed::list_for_replays;
use super::request::{CardAtoms, CardPoints, Request, Weighted};
use super::slopes::add_slopes;
use crate::api::engine::Engine;
use crate::api::index::Index;
use crate::compute::{Accelerator, Context, Devices};
use crate::cuda::{Lifetime, Stream};
use crate::device::{Selector, device_of_card};
use crate::kernels::{exchange_source, probe_source};
use crate::model::{Error, ErrorKind, Finisher, Result, Route, Vendor, is_disabled};
use crate::system::in_standard_mode;

/// A card with the CUDA launcher.
pub struct Card {
    engine: Engine,
    accelerator: Arc<Accelerator>,
}

/// An index that reads the caller's points where they lie. Any stream of its card may search it.
pub struct CardIndex(Index);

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
            let _relaxed = context.in_cuda()?.relax()?;
            let accelerator = Arc::new(Accelerator::in_context(context, device, None)?);
            accelerator.build_ahead([&probe_source(), &exchange_source()]);
            probe(&accelerator)?;
            Ok(Self { engine: Engine::on(Devices::on(accelerator.clone(), None)), accelerator })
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
    /// As [`IndexBuilder::build`](crate::IndexBuilder::build), and `OutOfMemory` if the points do
    /// not fit as one shard.
    pub fn index(&self, stream: Stream, given: &CardPoints<'_>) -> Result<CardIndex> {
        self.call(stream, Lifetime::Lasting, |attempt| {
            let (points, _) = attempt.wrap_both(&given.rows, None, given.metric)?;
            let index = attempt.build(given, &points)?;
            attempt.wait().map(|()| CardIndex(index))
        })
    }

    /// Searches an index, and names the route. The kernel that writes the results may still be on the stream.
    ///
    /// # Errors
    /// As [`Query::nearest`](crate::Query::nearest).
    pub fn search(
        &self,
        stream: Stream,
        index: &CardIndex,
        request: &Request<'_>,
    ) -> Result<&'static str> {
        let CardIndex(index) = index;
        if !index.engine().is(&self.engine) {
            return Err(Error::new(ErrorKind::WrongEngine, "the index is on another card"));
        }
        self.call(stream, Lifetime::Lasting, |attempt| {
            let queries = attempt.wrap_queries(request.queries.as_ref(), index.metric())?;
            attempt.search((index, None), queries, request).map(Route::name)
        })
    }

    /// As [`Index::prepare`].
    ///
    /// # Errors
    /// As that.
    pub fn prepare(
        &self,
        stream: Stream,
        index: &CardIndex,
        queries: usize,
        k: usize,
    ) -> Result<()> {
        let _call = self.accelerator.context.in_cuda()?.begin_call(stream, Lifetime::Lasting)?;
        index.0.prepare(queries, k)
    }

    /// Builds an index for this one search, and searches it with no wait between.
    ///
    /// # Errors
    /// As [`index`](Self::index) and [`search`](Self::search).
    pub fn search_once(
        &self,
        stream: Stream,
        given: &CardPoints<'_>,
        request: &Request<'_>,
    ) -> Result<()> {
        self.call(stream, Lifetime::Brief, |attempt| {
            let (points, queries) =
                attempt.wrap_both(&given.rows, request.queries.as_ref(), given.metric)?;
            let index = attempt.build(given, &points)?;
            attempt.search((&index, Some(&points)), queries, request).map(drop)
        })
    }

    /// Lists the neighbours of atoms. The kernel that writes them may still be on the stream.
    ///
    /// # Errors
    /// As [`Atoms::neighbour_list`](crate::Atoms::neighbour_list).
    pub fn neighbour_list(&self, stream: Stream, given: &CardAtoms<'_>) -> Result<()> {
        in_standard_mode(|| {
            self.call(stream, Lifetime::Brief, |attempt| match &given.replayed {
                Some(replayed) => list_for_replays(&self.accelerator, given, replayed),
                None => attempt.neighbour_list(given),
            })
        })
    }

    /// Queues the kernel that adds a weighted sum's gradients to those that are given.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn add_slopes(&self, stream: Stream, given: &Weighted<'_>) -> Result<()> {
        self.call(stream, Lifetime::Brief, |_| add_slopes(&self.accelerator, given))
    }

    /// If a value turns out to be suspect, the work starts again with the checks that name its row.
    fn call<T>(
        &self,
        stream: Stream,
        lifetime: Lifetime,
        work: impl Fn(&Attempt<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self { engine, accelerator } = self;
        let call = &accelerator.context.in_cuda()?.begin_call(stream, lifetime)?;
        let attempt = |is_hopeful| {
            call.queue().defer_waits(true);
            work(&Attempt { engine, accelerator, call, lifetime, is_hopeful })
        };
        match attempt(true) {
            Err(_) if call.queue().resume()? => attempt(false),
            outcome => outcome,
        }
    }
}
