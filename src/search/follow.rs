//! Takes a search along the route that has been chosen for it.

use super::corpus::Corpus;
use super::found::{Delivery, Found};
use super::groups::allowed_rows;
use super::plain::nearest_in_index;
use super::route::{Chosen, Side, choose_way, needs_device};
use super::view::{nearest_in_kept_view, nearest_in_new_view};
use crate::compute::OpenDevice;
use crate::index::Rows;
use crate::model::{Listed, Report, Result, Route, Search, if_able};
use crate::plan::Load;

/// If `auto`'s device fails, the host takes its place for this search.
pub(super) fn follow_route(
    corpus: &Corpus,
    queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let chosen @ ((side, _), _) = &choose_way(corpus, &queries, &search, true)?;
    let can_stand_in = *side == Side::Devices && corpus.standby.is_some();
    match search.tentatively(|search| follow(corpus, &queries, search, chosen, delivery)) {
        Err(error) if can_stand_in && !needs_device(&queries, &search) => {
            corpus.devices.excuse(error)?;
            let chosen = &choose_way(corpus, &queries, &search, false)?;
            follow(corpus, &queries, search, chosen, delivery)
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
    &((side, route), ref selection): &Chosen,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let built = if side == Side::Standby { corpus.standby.as_ref() } else { corpus.copy.get() };
    // Opening the devices refuses OpenCL work in a forked child.
    let is_on_host =
        side == Side::Standby || matches!(corpus.devices.opened()?, [OpenDevice::Host]);
    let search = if is_on_host && route == Route::Whole { search } else { search.checked()? };
    let all = 0..search.point_clouds.total_rows();
    let ground = || match built {
        Some(replicas) => Ok((replicas.devices(), replicas.points(all.clone())?)),
        None => Ok((corpus.devices.opened()?.to_vec(), corpus.points(all.clone())?)),
    };
    // A view that has no room is passed over.
    if let (Route::Kept, Some(selection)) = (route, selection) {
        let kept = (&selection.sides[side as usize], ground);
        if let Some(found) = if_able(nearest_in_kept_view(kept, queries, search, delivery))? {
            return Ok(found);
        }
    }
    if matches!(route, Route::Kept | Route::View)
        && let Some(found) = if_able(
            ground().and_then(|ground| nearest_in_new_view(&ground, queries, search, delivery)),
        )?
    {
        return Ok(found);
    }

    let (mut building, has_lists) = (Report::for_times(), route == Route::Listed);
    let copied = || corpus.copied((|| load_of(corpus, queries, &search), has_lists), &mut building);
    let replicas = built.map_or_else(copied, Ok)?;
    // A device that has the points needs no copy of them as queries, and can meet each pair once.
    let queries = if is_graph(corpus, queries) { replicas.points(all)? } else { queries.clone() };
    let (rows, mask);
    let search = if has_lists && search.listed.is_none() {
        rows = allowed_rows(&search, queries.rows());
        Search { listed: Some(Listed::Shared(&rows)), mask: None, same_label: None, ..search }
    } else {
        mask = search.mask_of_only()?;
        // Labels that the device has are not sent again.
        let same_label = search.same_label.filter(|_| search.addressed.labels.is_none());
        Search { mask: mask.as_deref().or(search.mask), same_label, ..search }
    };
    let search = Search { only: None, group: None, ..search };
    let mut found = nearest_in_index(replicas, queries, search, delivery)?;
    found.report.add_times(&building);
    if has_lists {
        found.report.route = Route::Listed;
    }
    Ok(found)
}
