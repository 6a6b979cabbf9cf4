//! The one choice of where a search runs, and among which rows. Each side offers each route that
//! applies, with its time and the aids that it lacks, and the ledger takes one.

use super::corpus::Corpus;
use super::costs::Machine;
use super::view::{labelling_of, needs_own_points, subset_plan};
use crate::host::plan_for;
use crate::index::{Labelling, Replica, Replicas, Rows};
use crate::model::{Result, Route, Search, Strategy};
use crate::plan::ledger::{Need, Offer, cheapest, choose};
use crate::plan::{Load, SubsetPlan, link};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    /// The host, in the place of the engine's devices.
    Standby,
    Devices,
}

pub(super) type Way = (Side, Route);

/// Larger points are not doubled in case their labels come again.
const MOST_BYTES_BY_LABEL: f64 = (256 << 20) as f64;

struct Bidding<'a> {
    corpus: &'a Corpus,
    search: &'a Search<'a>,
    load: Load,
    /// Set if the filters allow a view.
    subset: Option<SubsetPlan>,
}

/// The host's standby is a candidate if the search has no need of a device, and the devices are if
/// they `may_use_devices`.
pub(super) fn choose_way(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: &Search<'_>,
    may_use_devices: bool,
) -> Result<Way> {
    let standby = corpus.standby.as_ref().filter(|_| !needs_device(queries, search));
    // A post hook sees the points' indices, and whoever forces a strategy is testing its filters.
    let may_view = (search.mask.is_some() || search.only.is_some() || search.same_label.is_some())
        && search.post_hook.is_none()
        && (search.is_mutual || !needs_own_points(search))
        && queries.rows() > 0
        && corpus.blueprint.strategy == Strategy::Auto;
    if standby.is_none() && !may_view && search.route.is_none() {
        return Ok((Side::Devices, Route::Whole));
    }
    let load = Load::of(search, corpus.element, queries.rows());
    let subset = may_view.then(|| subset_plan(load, search, queries.rows()));
    let bidding = Bidding { corpus, search, load, subset };
    let labellings = [standby, corpus.copy.get()].map(|own| bidding.labelling(own?));

    let mut offers = Vec::new();
    if standby.is_some() {
        bidding.bid((Side::Standby, Machine::Host), standby, labellings[0].as_deref(), &mut offers);
    }
    let devices = &corpus.devices;
    let least = link::transit_seconds(&load);
    let machine = match standby {
        None => Some(Machine::of(&devices.opened()?[0])),
        Some(_) if !may_use_devices => None,
        Some(_) if cheapest(&offers).is_some_and(|own| own.price() <= least) => None,
        Some(_) => {
            // Asking the drivers is part of the start, so until that is due a perfect device is assumed.
            let start = [devices.account.need(link::START_SECONDS), None];
            let perfect =
                Offer { way: (Side::Devices, Route::Whole), seconds: least, needs: start };
            let is_due = || {
                let taken = choose(&[&offers[..], &[perfect]].concat(), search.prepares);
                taken.is_some_and(|taken| taken.way == perfect.way)
            };
            (devices.are_listed() || is_due())
                .then(|| devices.gpu().map(Machine::unopened))
                .flatten()
        }
    };
    if let Some(machine) = machine {
        let copy = corpus.copy.get();
        bidding.bid((Side::Devices, machine), copy, labellings[1].as_deref(), &mut offers);
    }
    // Whether these apply is found out on the way.
    let is_of_whole = |route| matches!(route, Route::Cells | Route::Recentred);
    let forced = search.route.map(|route| if is_of_whole(route) { Route::Whole } else { route });
    offers.retain(|offer| forced.is_none_or(|route| route == offer.way.1));
    choose(&offers, search.prepares)
        .map(|taken| taken.way)
        .ok_or_else(|| forced.unwrap_or(Route::Whole).inapplicable())
}

pub(super) fn needs_device(queries: &Rows<'_>, search: &Search<'_>) -> bool {
    search.post_hook.is_some() || matches!(queries, Rows::Device(_))
}

impl<'a> Bidding<'a> {
    /// What a side knows of the search's labels, if it could keep its points by them, and that could
    /// save more than comparing the labels takes.
    fn labelling(&self, replicas: &Replicas) -> Option<std::sync::Arc<Labelling>> {
        let (search, plan) = (self.search, self.subset?);
        let applies = self.corpus.blueprint.is_kept
            && search.mask.is_none()
            && replicas.clouds.count() == 1
            && self.load.points() * (self.load.row_bytes() + 8.0) <= MOST_BYTES_BY_LABEL
            && (plan.pair_share < 0.75 || search.route.is_some());
        labelling_of(replicas, search.same_label.filter(|_| applies)?.points)
    }

    /// Adds the offers of a side, which has these replicas so far.
    fn bid(
        &self,
        (side, machine): (Side, Machine<'_>),
        replicas: Option<&'a Replicas>,
        labelling: Option<&'a Labelling>,
        offers: &mut Vec<Offer<'a, Way>>,
    ) {
        let Self { corpus, search, load, .. } = *self;
        let subset = self.subset.map(|plan| SubsetPlan { is_on_gpu: machine.is_gpu(), ..plan });
        let is_device = matches!(machine, Machine::Device(..));
        let is_unsent =
            is_device && replicas.is_none() && matches!(corpus.source(), Some(Rows::Host(_)));
        let upload = |load: &Load| if is_unsent { link::upload_seconds(load) } else { 0.0 };
        let transit = if is_device { link::transit_seconds(&load) } else { 0.0 };
        let start = corpus.devices.account.need(link::START_SECONDS);
        let start = start.filter(|_| is_device && !corpus.devices.have_started());
        let mut offer = |route, seconds: f64, need: Option<Need<'a>>| {
            offers.push(Offer {
                way: (side, route),
                seconds: transit + seconds,
                needs: [need, start],
            });
        };

        let (whole, filtering) =
            subset.map_or((load, 0.0), |plan| (plan.in_place(), plan.filtering_seconds()));
        if let Some(Replica::Host(host)) = replicas.map(|replicas| &replicas.list[0]) {
            for own in host.shard.offers(&plan_for(whole, search.has_filters()), false, |_| true) {
                offer(Route::Whole, filtering + own.seconds, own.needs[0]);
            }
        } else {
            let cost = machine.cost(whole, search.has_filters(), corpus.blueprint.is_kept);
            let copy = corpus.account.need(upload(&load) + cost.building);
            offer(Route::Whole, filtering + cost.searching, copy.filter(|_| replicas.is_none()));
        }

        let has_points = replicas.is_none_or(Replicas::has_points_at_hand);
        let Some(plan) = subset.filter(|_| has_points) else { return };
        let viewing = |plan: SubsetPlan| {
            let rows = plan.gathered();
            plan.gathering_seconds() + upload(&rows) + machine.cost(rows, false, false).in_all()
        };
        offer(Route::View, viewing(plan), None);
        if let Some(Labelling { by_label, account, .. }) = labelling {
            let groups = by_label.get().map(|(distinct, _)| distinct.len());
            let searching = machine.cost(plan.gathered(), false, true).searching;
            let need = account.need(viewing(plan.for_all_labels())).filter(|_| groups.is_none());
            offer(Route::ByLabel, plan.kept_seconds(groups.unwrap_or(0)) + searching, need);
        }
    }
}
