//! Takes a search along the route that has been chosen for it.

use super::corpus::Corpus;
use super::found::{Delivery, Found};
use super::recentred::nearest_however_awkward;
use super::route::{Side, Way, choose_way, needs_device};
use super::view::{nearest_by_label, nearest_in_new_view};
use crate::compute::OpenDevice;
use crate::index::Rows;
use crate::model::{Report, Result, Route, Search, if_able};
use crate::plan::Load;

/// If `auto`'s device fails, the host takes its place for this search.
pub(super) fn follow_route(
    corpus: &Corpus,
    queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let way = choose_way(corpus, &queries, &search, true)?;
    let can_stand_in = way.0 == Side::Devices && corpus.standby.is_some();
    match search.tentatively(|search| follow(corpus, &queries, search, way, delivery)) {
        Err(error) if can_stand_in && !needs_device(&queries, &search) => {
            corpus.devices.excuse(error)?;
            let way = choose_way(corpus, &queries, &search, false)?;
            follow(corpus, &queries, search, way, delivery)
        }
        done => done,
    }
}

fn is_graph(corpus: &Corpus, queries: &Rows<'_>) -> bool {
    corpus.source().is_some_and(|source| source.is(queries))
}

/// What the devices' replicas are built for.
fn load_of(corpus: &Corpus, queries: &Rows<'_>, search: &Search<'_>) -> Load {
    let own = Load::of(search, corpus.element, queries.rows());
    match is_graph(corpus, queries) {
        _ if corpus.blueprint.is_kept => corpus.blueprint.expected_load(own.space, own.element),
        true => own.as_graph(search),
        false => own,
    }
}

fn follow(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    (side, route): Way,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let built = if side == Side::Standby { corpus.standby.as_ref() } else { corpus.copy.get() };
    // Opening the devices refuses OpenCL work in a forked child.
    let is_on_host =
        side == Side::Standby || matches!(corpus.devices.opened()?, [OpenDevice::Host]);
    let search = if is_on_host && route == Route::Whole { search } else { search.checked()? };
    let all = 0..search.point_clouds.total_rows();
    let in_view = || match (route, built) {
        (Route::ByLabel, Some(replicas)) => nearest_by_label(replicas, queries, search),
        (_, Some(replicas)) => nearest_in_new_view(
            &replicas.devices(),
            &replicas.points(all.clone())?,
            queries,
            search,
        ),
        (_, None) => nearest_in_new_view(
            corpus.devices.opened()?,
            &corpus.points(all.clone())?,
            queries,
            search,
        ),
    };
    // A view that has no room is passed over.
    if route != Route::Whole
        && let Some(found) = if_able(in_view())?
    {
        return Ok(found);
    }

    let mut building = Report::for_times();
    let copied = || corpus.copied(|| load_of(corpus, queries, &search), &mut building);
    let replicas = built.map_or_else(copied, Ok)?;
    // A device that has the points needs no copy of them as queries, and can meet each pair once.
    let queries = if is_graph(corpus, queries) { replicas.points(all)? } else { queries.clone() };
    let mask = search.mask_of_listed()?;
    let search = Search { mask: mask.as_deref().or(search.mask), only: None, ..search };
    let mut found = nearest_however_awkward(replicas, queries, search, delivery)?;
    found.report.add_times(&building);
    Ok(found)
}
