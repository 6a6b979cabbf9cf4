//! One try at a call on the caller's stream.

use std::cell::OnceCell;
use std::sync::Arc;

use super::filters::{set_candidates, set_filters};
use super::request::{CardAtoms, CardPoints, CardRows, Destination, Destinations, Form, Request};
use super::spoil::Unchecked;
use super::vet::vet;
use crate::api::checked::{Checked, Wanted};
use crate::api::device_points::DevicePoints;
use crate::api::engine::Engine;
use crate::api::export::{Export, upload};
use crate::api::index::{Index, IndexBuilder};
use crate::api::input::Input;
use crate::compute::{Accelerator, Resident};
use crate::cuda::{Call, Lifetime, refusal};
use crate::index::{ResidentRows, Rows};
use crate::kernels::Rounding;
use crate::model::{Consumer, Division, Error, Metric, Result, Role, Route, Search};
use crate::search::{Delivery, Found, Held, within_into};
use crate::strategy::{Exits, Outlet};

/// Writing more results than this on the chance that they are final risks more time than it can save.
const MOST_WRITTEN_EARLY: usize = 1 << 25;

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
    resident: ResidentRows,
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
        self.vet([&of_points].into_iter().chain(&of_queries), metric);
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
        self.vet([&rows], metric);
        Ok(Some(self.wrapped(given, rows)))
    }

    fn vet<'r>(&self, all: impl IntoIterator<Item = &'r ResidentRows>, metric: Metric) {
        if self.is_hopeful {
            vet(self.call, all.into_iter().cloned().collect(), metric);
        }
    }

    fn wrapped<'r>(&self, given: &CardRows<'r>, resident: ResidentRows) -> Wrapped<'r> {
        let mut rows = DevicePoints::unchecked(self.engine, Rows::Device(resident.clone()));
        rows.is_finite = self.is_hopeful;
        Wrapped { rows, resident, division: given.division }
    }

    pub fn build(&self, given: &CardPoints<'_>, points: &Wrapped<'_>) -> Result<Index> {
        let builder = self
            .engine
            .index(points.input())
            .metric(given.metric)
            .skip_invalid(given.skips_invalid);
        let builder = given.box_lengths.into_iter().fold(builder, IndexBuilder::periodic);
        builder.used_once(self.lifetime == Lifetime::Brief).build()
    }

    /// `points` are those of an index that is used once.
    pub fn search(
        &self,
        (index, points): (&Index, Option<&Wrapped<'_>>),
        queries: Option<Wrapped<'_>>,
        request: &Request<'_>,
    ) -> Result<Route> {
        let is_captured = self.call.queue().is_captured();
        if is_captured
            && (index.admission.skips_invalid || !matches!(request.form, Form::Nearest { .. }))
        {
            return Err(refusal());
        }
        let known_labels = OnceCell::new();
        let query = match &queries {
            Some(queries) => index.query(queries.input()),
            None => index.query_self().include_self(request.includes_self),
        };
        let count = queries.as_ref().map_or(index.rows(), |queries| queries.rows.rows());
        let mut options = query.max_distance(request.radius).options;
        let (wanted, is_by_host) = match request.form {
            Form::Nearest { k, pads } => {
                options.pads = pads;
                (Wanted::Nearest(k), false)
            }
            Form::Matches | Form::Counts => (Wanted::Within(request.radius), false),
            Form::Pairs { .. } => (Wanted::Pairs(request.radius), request.mask.is_some()),
            Form::Clusters { min_points } => {
                (Wanted::Pairs(request.radius), request.mask.is_some() || min_points != 1)
            }
        };
        // It is the host that hides holes, and the queries that a mask leaves out of pairs.
        let may_have_holes =
            index.are_valid().is_some() || index.admission.skips_invalid && !self.is_hopeful;
        let is_by_host = is_by_host || may_have_holes;
        let _filters = set_filters(
            (&mut options, &known_labels),
            self.accelerator,
            (request, count),
            is_by_host,
        )?;
        let guarded = (self.is_hopeful && !is_by_host).then(|| self.call.queue());
        let _candidates =
            set_candidates(&mut options, self.accelerator, (request, count), guarded)?;
        options.run(wanted, |checked| {
            if count == 0 {
                return self.wait().map(|()| Route::Whole);
            }
            // What a search adds to a lasting index is at once there for other streams, so those waits
            // are real. One that follows a read costs nothing.
            self.call.queue().defer_waits(self.lifetime == Lifetime::Brief || is_captured);
            match request.form {
                Form::Nearest { k, .. } => {
                    let route = self.nearest(checked, (index, k), request)?;
                    if is_captured {
                        let [points, queries] =
                            [points, queries.as_ref()].map(|own| Some(&own?.resident));
                        let (indices, (distances, rounding)) =
                            rows_of_results(&request.destination, count, k)?;
                        Unchecked { points, queries }.spoil(
                            (&checked.search(), k),
                            &indices,
                            (&distances, rounding),
                        )?;
                    }
                    Ok(route)
                }
                _ => self.within(checked, request, is_by_host),
            }
        })
    }

    fn nearest(
        &self,
        checked: &Checked<'_>,
        (index, k): (&Index, usize),
        request: &Request<'_>,
    ) -> Result<Route> {
        let (accelerator, count, found) =
            (self.accelerator.clone(), checked.queries.rows(), k.min(index.rows()));
        let buffers = accelerator.result_buffers(count.saturating_mul(found))?;
        let cloud_size = index.clouds().equal_size;
        let export = Export { buffers: buffers.clone(), queries: count, found, cloud_size, k };
        let search = || {
            let Found { held, report } = checked.nearest(Delivery::Into(&buffers))?.found;
            if let Held::Host(results) = held {
                upload(self.accelerator, &results, &buffers)?;
            }
            Ok(report.route)
        };
        let destination = request.destination.clone();
        let write = move || {
            let (indices, (distances, rounding)) = rows_of_results(&destination, count, k)?;
            export.write(&accelerator, (&indices, true), (&distances, rounding))
        };
        let route = match count * k <= MOST_WRITTEN_EARLY {
            true => self.call.queue().with_epilogue(search, write)?,
            false => search().and_then(|route| write().map(|()| route))?,
        };
        if self.lifetime == Lifetime::Brief { self.wait().map(|()| route) } else { Ok(route) }
    }

    /// Its counts have been read by the time that it writes the results, so no wait follows.
    fn within(
        &self,
        checked: &Checked<'_>,
        request: &Request<'_>,
        is_by_host: bool,
    ) -> Result<Route> {
        let count = checked.queries.rows();
        let outlet = |entries: usize| {
            self.call.queue().defer_waits(true);
            Destination::exits(
                (request.destination)(entries),
                [count, count.max(2 * entries), entries],
            )
        };
        let (corpus, queries, search) = (&*checked.corpus, &checked.queries, checked.search());
        let (consumer, takes_later) = match request.form {
            Form::Clusters { min_points } if is_by_host => {
                let (labels, report) = checked.clusters(min_points)?;
                let Exits { indices, .. } = outlet(0)?;
                return self
                    .call
                    .queue()
                    .write(indices.in_cuda()?, 0, bytemuck::cast_slice(&labels))
                    .map(|()| report.route);
            }
            Form::Clusters { .. } => (Consumer::Unions, true),
            Form::Pairs { has_distances } => (Consumer::Pairs { has_distances }, true),
            Form::Counts => (Consumer::COUNTS, false),
            Form::Matches | Form::Nearest { .. } => (Consumer::Matches, false),
        };
        Ok(within_into(
            corpus,
            queries,
            Search { takes_later, ..search },
            (consumer, Outlet { exits: &outlet, images: None }),
        )?
        .route)
    }

    /// It waits to learn the number of images, and then that of the pairs.
    pub fn neighbour_list(&self, given: &CardAtoms<'_>) -> Result<()> {
        let positions =
            self.wrapped(&given.positions, given.positions.on(self.accelerator, Role::Points)?);
        let atoms = self.engine.atoms(positions.input()).cells(given.cells).half(given.is_half);
        let (Rows::Device(rows), lattices, mut search) = atoms.check(given.radius)? else {
            unreachable!("the positions are on the card")
        };
        let exits =
            |pairs: usize| Destination::exits((given.destination)(pairs), [0, 2 * pairs, pairs]);
        if rows.rows == 0 { Ok(()) } else { search.on_device(&rows, &lattices, &exits).map(drop) }
    }

    pub fn wait(&self) -> Result<()> {
        self.call.queue().defer_waits(false);
        self.call.queue().wait()
    }
}

/// Where the indices and the distances of so many queries go.
fn rows_of_results(
    destination: &Destinations,
    count: usize,
    k: usize,
) -> Result<(Resident, (Resident, Rounding))> {
    let Exits { indices, distances, .. } =
        Destination::exits(destination(0), [count, count * k, count * k])?;
    Ok((indices, distances.ok_or_else(|| Error::invalid("the distances have nowhere to go"))?))
}
