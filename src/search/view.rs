//! Searches a copy of some rows in the place of the index, and gives each match its own number again.
//!
//! The copy is a batch, with a cloud for each group of queries that may all find the same points. It is
//! made for one search, except that the points' labels seldom change, so a view by label is kept.

use std::sync::Arc;

use super::build::{Blueprint, build_replicas};
use super::found::{Delivery, Found, Held};
use super::groups::{Groups, groups_by_label, groups_of, picked};
use super::recentred::nearest_however_awkward;
use crate::compute::OpenDevice;
use crate::index::{Labelling, Replica, Replicas, Rows, View, has_room_on_host};
use crate::model::{
    Clouds, Error, Labels, NO_MATCH, Report, Result, Results, Route, Scatter, Search, Strategy,
};
use crate::plan::{Load, SubsetPlan};

/// The pairs from which the share that a filter allows is guessed.
const SAMPLED_PAIRS: usize = 128;

pub(super) fn subset_plan(whole: Load, search: &Search<'_>, queries: usize) -> SubsetPlan {
    let (mut masked, mut allowed) = (0, 0);
    for nth in (0..SAMPLED_PAIRS).take_while(|_| search.only.is_none()) {
        let row = nth * queries / SAMPLED_PAIRS;
        let cloud = search.point_clouds.rows(search.cloud_of(row));
        if cloud.is_empty() {
            continue;
        }
        let point = cloud.start + Scatter::roughly(nth, cloud.len());
        let passes_mask = search.mask.is_none_or(|mask| mask[point]);
        let is_same = |own: Labels<'_>| own.points[point] == own.queries[search.query_index(row)];
        masked += usize::from(passes_mask);
        allowed += usize::from(passes_mask && search.same_label.is_none_or(is_same));
    }
    let listed = search.only.map(|rows| rows.len() as f64 / whole.points());
    let sampled = |count: usize| (count as f64).max(0.25) / SAMPLED_PAIRS as f64;
    let [mask_share, pair_share] = [masked, allowed].map(|count| listed.unwrap_or(sampled(count)));
    let (has_labels, is_listed) = (search.same_label.is_some(), listed.is_some());
    SubsetPlan { whole, mask_share, pair_share, has_labels, is_listed, is_on_gpu: false }
}

/// What an index knows of these labels. If they are new, it forgets the last ones.
pub(super) fn labelling_of(replicas: &Replicas, labels: &[u32]) -> Option<Arc<Labelling>> {
    // No thread waits for another here, since in a forked child that would be for ever.
    let latest = replicas.labelling.try_lock().ok()?.clone();
    if let Some(known) = latest.filter(|latest| latest.labels == labels) {
        return Some(known);
    }
    let new = Arc::new(Labelling { labels: labels.to_vec(), ..Labelling::default() });
    let forgotten = replicas.labelling.try_lock().ok()?.replace(new.clone());
    drop(forgotten);
    Some(new)
}

pub(super) fn nearest_in_new_view(
    devices: &[OpenDevice],
    points: &Rows<'_>,
    queries: &Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    let ([of_points, of_queries], mut building) =
        (groups_of(&search, queries.rows()), Report::for_times());
    let view =
        gather((devices, points), of_points, (&search, &of_queries.1), false, &mut building)?;
    nearest_in_view(&view, queries, of_queries, search, (Route::View, building))
}

/// The search has `same_label`. The view is made if it is missing.
pub(super) fn nearest_by_label(
    replicas: &Replicas,
    queries: &Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    let no_room = || Error::out_of_memory("there is no room for the points by label");
    let labels = search.same_label.expect("the route was offered for its labels");
    let labelling = labelling_of(replicas, labels.points).ok_or_else(no_room)?;
    let own_label = |row: usize| labels.queries[search.query_index(row)];
    let mut building = Report::for_times();
    if labelling.by_label.get().is_none() {
        // Other threads do not make it too, and a failure is not repeated at once.
        labelling.account.reset();
        let mut distinct = labels.points.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.shrink_to_fit();
        let points = replicas.points(0..labels.points.len())?;
        let of_points = groups_by_label(&distinct, points.rows(), |row| labels.points[row]);
        let (_, clouds) = groups_by_label(&distinct, queries.rows(), own_label);
        let view = gather(
            (&replicas.devices(), &points),
            of_points,
            (&search, &clouds),
            true,
            &mut building,
        )?;
        let is_streamed = |one: &Replica| matches!(one, Replica::Device(one) if one.is_streamed());
        if !view.replicas.list.iter().any(is_streamed) {
            let _ = labelling.by_label.set((distinct, view));
        }
    }
    let (distinct, view) = labelling.by_label.get().ok_or_else(no_room)?;
    let of_queries = groups_by_label(distinct, queries.rows(), own_label);
    nearest_in_view(view, queries, of_queries, search, (Route::ByLabel, building))
}

/// Builds the view for such a search by such groups of queries. Its kernels' times go to `report`.
fn gather(
    (devices, points): (&[OpenDevice], &Rows<'_>),
    (rows, clouds): Groups,
    (search, query_clouds): (&Search<'_>, &Clouds),
    is_kept: bool,
    report: &mut Report,
) -> Result<View> {
    if !has_room_on_host(rows.len() * (points.columns() * points.element().bytes() + 8)) {
        return Err(Error::out_of_memory("the host has no room for a copy of the allowed rows"));
    }
    log::debug!("gathering the {} points that {} groups may find", rows.len(), clouds.count());
    let in_view = Search { point_clouds: &clouds, query_clouds, ..*search };
    let load = Load::of(&in_view, points.element(), query_clouds.total_rows());
    let (clouds, box_lengths) = (clouds.into(), search.box_lengths.to_vec());
    let blueprint = Blueprint { strategy: Strategy::Auto, clouds, is_kept, box_lengths };
    let replicas = build_replicas(devices, points.select(&rows)?, (&blueprint, load), report)?;
    Ok(View { replicas, rows })
}

/// Whether it is a radius search whose queries must know their own points. In a view they do so only if
/// they are its points.
pub(super) fn needs_own_points(search: &Search<'_>) -> bool {
    search.harvest.is_some() && (search.skips_self || search.takes_later)
}

/// Searches each group of the queries in its cloud of the view.
fn nearest_in_view(
    View { replicas, rows }: &View,
    queries: &Rows<'_>,
    of_queries: Groups,
    search: Search<'_>,
    (route, building): (Route, Report),
) -> Result<Found> {
    let (point_clouds, are_own) = (Clouds::clone(&replicas.clouds), needs_own_points(&search));
    let (order, query_clouds) =
        if are_own { (rows.clone(), point_clouds.clone()) } else { of_queries };
    let indices = search.indices_of(&order);
    let other_labels = search
        .other_labels
        .map(|labels| [picked(labels.points, rows), picked(labels.queries, &indices)]);
    let harvest = search.harvest.map(|harvest| harvest.child(rows.len()));
    let radii = search.radii.filter(|_| harvest.is_some()).map(|radii| picked(radii, &indices));
    // Otherwise a query's own point has another index in the view, so it is found, and left out afterwards.
    let k = if harvest.is_some() { 0 } else { search.scanned_k().min(replicas.clouds.largest()) };
    let clouds = [point_clouds, query_clouds];
    let in_view = Search {
        harvest: harvest.as_ref(),
        radius: search.radius,
        radii: radii.as_deref(),
        box_lengths: search.box_lengths,
        skips_self: are_own && search.skips_self,
        takes_later: search.takes_later,
        is_mutual: are_own,
        other_labels: other_labels.as_ref().map(|[points, queries]| Labels { points, queries }),
        ..Search::plain(search.space, k, &clouds, search.progress)
    };
    let ordered = match are_own {
        true => replicas.points(0..rows.len())?,
        false if order.is_sorted() => queries.clone(),
        false => queries.select(&order)?,
    };
    let Found { held, mut report } =
        nearest_however_awkward(replicas, ordered, in_view, Delivery::WithQueries)?;
    let all_points = search.point_clouds.total_rows();
    search.progress.advance(order.len(), all_points - rows.len())?;
    search.progress.advance(queries.rows() - order.len(), all_points)?;
    report.route = route;
    report.add_times(&building);
    if let Some(harvest) = harvest {
        return harvest.join_renumbered(&indices, rows).map(|()| Found { held, report });
    }

    let (found, mut results) = (held.into_host()?, Results::new(order.len(), search.k)?);
    for (nth, (&row, &own)) in order.iter().zip(&indices).enumerate() {
        let matches = found.row(nth).filter(|&(index, _)| index != NO_MATCH);
        let matches = matches.map(|(index, distance)| (rows[index] as usize, distance));
        let is_wanted = |&(index, _): &(usize, f64)| !search.skips_self || index != own as usize;
        results.set_row(row as usize, matches.filter(is_wanted));
    }
    Ok(Found { held: Held::Host(results), report })
}
