//! Searches a copy of some rows in the place of the index, and gives each match its own number again.
//!
//! The copy is a batch, with a cloud for each group of queries that may all find the same points. It is
//! made for one search, or kept for a filter that comes again.

use std::sync::OnceLock;

use super::build::{Blueprint, build_replicas};
use super::found::{Delivery, Found};
use super::groups::{
    Groups, all_in_first, allowed_rows, groups_by_label, groups_of, one_group, picked,
};
use super::plain::nearest_in_index;
use super::renumber::renumbered;
use super::selections::{Kept, Key};
use crate::compute::OpenDevice;
use crate::index::{Rows, View, has_room_on_host};
use crate::model::{Clouds, Error, Labels, Report, Result, Route, Scatter, Search, Strategy};
use crate::plan::{Load, SubsetPlan};

/// The devices on which a view is built, and all the points as those can read them.
pub(super) type Ground = (Vec<OpenDevice>, Rows<'static>);

/// The pairs from which the share that a filter allows is guessed.
const SAMPLED_PAIRS: usize = 128;

pub(super) fn subset_plan(whole: Load, search: &Search<'_>, queries: &Rows<'_>) -> SubsetPlan {
    let (is_resident, queries) = (matches!(queries, Rows::Device(_)), queries.rows());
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
    SubsetPlan {
        whole,
        mask_share,
        pair_share,
        has_labels,
        is_listed,
        is_on_gpu: false,
        is_resident,
    }
}

pub(super) fn nearest_in_new_view(
    ground: &Ground,
    queries: &Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let ([of_points, of_queries], mut building) =
        (groups_of(&search, queries.rows()), Report::for_times());
    let view = gather(ground, of_points, (&search, &of_queries.1), false, &mut building)?;
    let search = Search { mask: None, ..search };
    nearest_in_view(&view, (queries, of_queries), (search, delivery), (Route::View, building))
}

/// The view is made if it is missing.
pub(super) fn nearest_in_kept_view(
    (kept, ground): (&Kept, impl FnOnce() -> Result<Ground>),
    queries: &Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let no_room = || Error::out_of_memory("there is no room to keep a view");
    let key = Key::of(&search).expect("the route was offered for its filter");
    let of_queries = |labels: &[u32], groups: usize| match search.same_label {
        Some(own) => {
            groups_by_label(labels, queries.rows(), |row| own.queries[search.query_index(row)])
        }
        None => all_in_first(queries.rows(), groups),
    };
    let mut building = Report::for_times();
    if kept.view.get().is_none() {
        // Other threads do not make it too, and a failure is not repeated at once.
        kept.account.reset();
        let ground @ (_, points) = &ground()?;
        let (labels, of_points) = match key {
            Key::Labels(own) => {
                let mut distinct = own.to_vec();
                distinct.sort_unstable();
                distinct.dedup();
                distinct.shrink_to_fit();
                let of_points = groups_by_label(&distinct, own.len(), |row| own[row]);
                (distinct, of_points)
            }
            Key::Mask(_) => (Vec::new(), one_group(allowed_rows(&search, 1).into_owned())),
            Key::Group(_) | Key::Rows(_) => {
                (Vec::new(), one_group(search.only.unwrap_or_default().into()))
            }
        };
        // The other groups may follow, and each copy is packed too.
        let rows = if matches!(key, Key::Group(_)) { points.rows() } else { of_points.0.len() };
        if !has_room_on_host(2 * rows * points.columns() * points.element().bytes()) {
            return Err(no_room());
        }
        let (_, clouds) = of_queries(&labels, of_points.1.count());
        let view = gather(ground, of_points, (&search, &clouds), true, &mut building)?;
        if !view.replicas.is_streamed() {
            let _ = kept.view.set(View { labels, ..view });
        }
    }
    let view = kept.view.get().ok_or_else(no_room)?;
    let of_queries = of_queries(&view.labels, view.replicas.clouds.count());
    let search = Search { mask: search.mask.filter(|_| !matches!(key, Key::Mask(_))), ..search };
    nearest_in_view(view, (queries, of_queries), (search, delivery), (Route::Kept, building))
}

/// Builds the view for such a search by such groups of queries. Its kernels' times go to `report`.
fn gather(
    (devices, points): &Ground,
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
    Ok(View { replicas, rows, rows_on_device: OnceLock::new(), labels: Vec::new() })
}

/// Whether it is a radius search whose queries must know their own points. In a view they do so only if
/// they are its points.
pub(super) fn needs_own_points(search: &Search<'_>) -> bool {
    search.harvest.is_some() && (search.skips_self || search.takes_later)
}

/// Searches each group of the queries in its cloud of the view. The search has a mask only if the view has not heeded it.
fn nearest_in_view(
    view @ View { replicas, rows, .. }: &View,
    (queries, of_queries): (&Rows<'_>, Groups),
    (search, delivery): (Search<'_>, Delivery<'_>),
    (route, building): (Route, Report),
) -> Result<Found> {
    let (point_clouds, are_own) = (Clouds::clone(&replicas.clouds), needs_own_points(&search));
    let (order, query_clouds) =
        if are_own { (rows.clone(), point_clouds.clone()) } else { of_queries };
    let indices = search.indices_of(&order);
    let other_labels = search
        .other_labels
        .map(|labels| [picked(labels.points, rows), picked(labels.queries, &indices)]);
    let mask = search.mask.map(|mask| picked(mask, rows));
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
        mask: mask.as_deref(),
        other_labels: other_labels.as_ref().map(|[points, queries]| Labels { points, queries }),
        ..Search::plain(search.space, k, &clouds, search.progress)
    };
    let ordered = match are_own {
        true => replicas.points(0..rows.len())?,
        false if order.is_sorted() => queries.clone(),
        false => queries.select(&order)?,
    };
    let Found { held, mut report } =
        nearest_in_index(replicas, ordered, in_view, Delivery::WithQueries)?;
    let all_points = search.point_clouds.total_rows();
    search.progress.advance(order.len(), all_points - rows.len())?;
    search.progress.advance(queries.rows() - order.len(), all_points)?;
    report.route = route;
    report.add_times(&building);
    if let Some(harvest) = harvest {
        return harvest.join_renumbered(&indices, rows).map(|()| Found { held, report });
    }
    Ok(Found { held: renumbered(held, (view, &order), &search, delivery)?, report })
}
