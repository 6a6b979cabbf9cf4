//! The one choice of where a search runs, and among which rows. Each side offers each route that
//! applies, with its time and the aids that it lacks, and the ledger takes one.

use std::sync::Arc;

use super::corpus::Corpus;
use super::costs::Machine;
use super::selections::{Key, Selection};
use super::view::{needs_own_points, subset_plan};
use crate::host::plan_for;
use crate::index::{Replica, Replicas, Rows};
use crate::model::{Listed, Result, Route, Search, Strategy};
use crate::plan::ledger::{Need, Offer, cheapest, choose};
use crate::plan::{Load, SubsetPlan, link};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    /// The host, in the place of the engine's devices.
    Standby,
    Devices,
}

pub(super) type Way = (Side, Route);

/// A way, with what the corpus knows of the search's filter, if it could keep a view for that.
pub(super) type Chosen = (Way, Option<Arc<Selection>>);

/// No view is kept for a filter that allows more of the points than this. One by labels serves all of them, and so
/// repays its memory sooner than one for a mask.
const MOST_KEPT_BY_LABEL: f64 = 0.75;
const MOST_KEPT_SHARE: f64 = 0.55;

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
) -> Result<Chosen> {
    let standby = corpus.standby.as_ref().filter(|_| !needs_device(queries, search));
    // A post hook sees the points' indices, and whoever forces a strategy is testing its filters.
    let may_view = (search.mask.is_some() || search.only.is_some() || search.same_label.is_some())
        && search.post_hook.is_none()
        && search.listed.is_none()
        && (search.is_mutual || !needs_own_points(search))
        && queries.rows() > 0
        && corpus.blueprint.strategy == Strategy::Auto;
    if standby.is_none() && !may_view && search.route.is_none() {
        let route = if search.listed.is_some() { Route::Listed } else { Route::Whole };
        return Ok(((Side::Devices, route), None));
    }
    let load = Load::of(search, corpus.element, queries.rows());
    let subset = may_view.then(|| subset_plan(load, search, queries));
    let bidding = Bidding { corpus, search, load, subset };
    let selection = bidding.selection();

    let mut offers = Vec::new();
    if standby.is_some() {
        bidding.bid((Side::Standby, Machine::Host), standby, selection.as_deref(), &mut offers);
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
        bidding.bid((Side::Devices, machine), copy, selection.as_deref(), &mut offers);
    }
    // Whether these apply is found out on the way.
    let forced =
        search.route.map(|route| if route.is_of_a_screen() { Route::Whole } else { route });
    offers.retain(|offer| forced.is_none_or(|route| route == offer.way.1));
    let way = choose(&offers, search.prepares).map(|taken| taken.way);
    Ok((way.ok_or_else(|| forced.unwrap_or(Route::Whole).inapplicable())?, selection))
}

pub(super) fn needs_device(queries: &Rows<'_>, search: &Search<'_>) -> bool {
    search.post_hook.is_some() || matches!(queries, Rows::Device(_))
}

impl<'a> Bidding<'a> {
    /// What the corpus knows of the search's filter, if it could keep a view for that, and the view could save more
    /// than knowing the filter again takes.
    fn selection(&self) -> Option<Arc<Selection>> {
        let Self { corpus, search, .. } = self;
        let (plan, key) = (self.subset?, Key::of(search)?);
        let is_selective = || match key {
            Key::Labels(_) => plan.unmasked().pair_share < MOST_KEPT_BY_LABEL,
            Key::Group(_) => plan.pair_share < MOST_KEPT_BY_LABEL,
            Key::Rows(_) | Key::Mask(_) => plan.pair_share < MOST_KEPT_SHARE,
        };
        let repays = || {
            let whole = || Machine::Host.cost(plan.in_place(), true, true).searching;
            key.bytes() == 0
                || SubsetPlan::repays_comparing(key.bytes(), plan.filtering_seconds() + whole())
        };
        let applies = corpus.blueprint.is_kept
            && search.point_clouds.count() == 1
            && search
                .route
                .map_or_else(|| is_selective() && repays(), |route| route == Route::Kept);
        applies.then(|| corpus.selections.recall(key)).flatten()
    }

    /// Adds the offers of a side, which has these replicas so far.
    fn bid(
        &self,
        (side, machine): (Side, Machine<'_>),
        replicas: Option<&'a Replicas>,
        selection: Option<&'a Selection>,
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

        // The points are read where they lie, so a device must have them all.
        let listing = |width: usize, lists: usize| {
            let sending = if is_device { link::lists_seconds(width * lists) } else { 0.0 };
            let copy = corpus.account.need(upload(&load)).filter(|_| replicas.is_none());
            (sending + machine.listing_seconds(load, width), copy)
        };
        if let Some(listed) = search.listed {
            let lists = if matches!(listed, Listed::Own(_)) { load.queries } else { 0 };
            let (seconds, copy) = listing(listed.width(), lists);
            return offer(Route::Listed, seconds, copy);
        }

        let (whole, filtering) =
            subset.map_or((load, 0.0), |plan| (plan.in_place(), plan.filtering_seconds()));
        if let Some(Replica::Host(host)) = replicas.map(|replicas| &replicas.list[0]) {
            // A view of awkward points is as awkward, and forgets what it has learned.
            let ordinary = subset.is_some();
            for own in host.shard.offers(&plan_for(whole, search.has_filters()), ordinary, |_| true)
            {
                offer(Route::Whole, filtering + own.seconds, own.needs[0]);
            }
        } else {
            let cost = machine.cost(whole, search.has_filters(), corpus.blueprint.is_kept);
            let copy = corpus.account.need(upload(&load) + cost.building);
            offer(Route::Whole, filtering + cost.searching, copy.filter(|_| replicas.is_none()));
        }

        let Some(plan) = subset else { return };
        let has_one_list =
            search.point_clouds.count() == 1 && (!plan.has_labels || load.queries == 1);
        if has_one_list && search.harvest.is_none() && !replicas.is_some_and(Replicas::is_streamed)
        {
            let (seconds, copy) = listing(plan.gathered().cloud_points, 1);
            offer(Route::Listed, plan.finding_seconds() + seconds, copy);
        }

        if !replicas.is_none_or(Replicas::has_points_at_hand) {
            return;
        }
        let viewing = |plan: SubsetPlan| {
            let rows = plan.gathered();
            plan.gathering_seconds() + upload(&rows) + machine.cost(rows, false, false).in_all()
        };
        let once = viewing(plan);
        offer(Route::View, once, None);

        let (Some(selection), Some(key)) = (selection, Key::of(search)) else { return };
        let plan = if plan.has_labels { plan.unmasked() } else { plan };
        let rows = load.points() * if plan.has_labels { 1.0 } else { plan.pair_share };
        let in_all = if matches!(key, Key::Group(_)) { load.points() } else { rows };
        if machine.may_keep(in_all * (load.row_bytes() + 8.0)) {
            let kept = &selection.sides[side as usize];
            let groups = kept.view.get().map(|view| view.labels.len());
            let is_masked = search.mask.is_some() && !matches!(key, Key::Mask(_));
            let seconds = plan
                .kept_seconds(groups.unwrap_or(0), if is_masked { rows } else { 0.0 })
                + machine.cost(plan.gathered(), is_masked, true).searching;
            let cost = || if plan.has_labels { viewing(plan.for_all_labels()) } else { once };
            offer(
                Route::Kept,
                seconds,
                groups.is_none().then(|| kept.account.need(cost())).flatten(),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Engine;
    use crate::index::HostRows;
    use crate::model::{Clouds, Group, Labels, Metric, Space, Watcher};
    use crate::plan::MemoryPlan;
    use crate::plan::ledger::fastest;
    use crate::tests::gpus::gpus;

    /// The route of a search on Hopper that has come often enough to earn its aids.
    fn steady_route(search: Search<'_>, is_resident: bool) -> Route {
        let (_, limits) = &gpus().into_iter().find(|(name, _)| *name == "sm_90").unwrap();
        let budget = MemoryPlan::new(limits, None, None).unwrap().budget(limits, 1);
        let row = ndarray::Array2::<f32>::zeros((1, 1));
        let index = Engine::new("host".parse().unwrap()).unwrap().index(&row).build().unwrap();
        let count = search.query_clouds.total_rows();
        let queries = Rows::Host(HostRows::Borrowed(row.broadcast((count, 1)).unwrap().into()));
        let load = Load::of(&search, index.corpus.element, count);
        let subset = Some(SubsetPlan { is_resident, ..subset_plan(load, &search, &queries) });
        let bidding = Bidding { corpus: &index.corpus, search: &search, load, subset };
        let (selection, mut offers) = (bidding.selection(), Vec::new());
        let side = (Side::Devices, Machine::Device(limits, budget));
        bidding.bid(side, None, selection.as_deref(), &mut offers);
        fastest(&offers).unwrap().way.1
    }

    #[test]
    fn on_hopper_a_filter_that_allows_few_rows_earns_a_view() {
        let watcher = Watcher::new(0, 0, None);
        let space = |columns| Space { metric: Metric::Euclidean, columns };
        let (tenant, group) = (Vec::from_iter(0..6060), Some(Group { number: 0, count: 1 }));
        for queries in [1, 60] {
            let clouds = [200_000, queries].map(Clouds::single);
            let plain = Search::plain(space(384), 10, &clouds, &watcher);
            let search = Search { only: Some(&tenant), group, ..plain };
            assert_eq!(steady_route(search, false), Route::Kept, "{queries}");
        }

        let labels = Vec::from_iter((0..1_000_000).map(|row| row % 1000));
        let clouds = [labels.len(), 10_000].map(Clouds::single);
        let same_label = Some(Labels { points: &labels, queries: &labels[..10_000] });
        let search = Search { same_label, ..Search::plain(space(128), 10, &clouds, &watcher) };
        assert_eq!(steady_route(search, true), Route::Kept);
    }
}
