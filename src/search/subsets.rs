//! Makes a selective filter cheap. Where that is faster, the rows that a mask or `same_label` allows
//! are gathered into a batch of their own, which is searched and dropped again.

use super::build::{Blueprint, Searches, build_for_load};
use super::found::{Found, Held};
use super::groups::{groups_of, picked};
use super::plain::{nearest_in_index, seconds_in_index};
use super::recentred::nearest_however_awkward;
use crate::host::HostShard;
use crate::index::{DeviceReplica, Replica, Replicas, Rows, has_room_on_host};
use crate::model::{
    Clouds, ElementType, Labels, NO_MATCH, Report, Result, Results, Scatter, Search, Strategy,
    if_able,
};
use crate::plan::{Load, SubsetPlan};
use crate::strategy::least_seconds;

/// The pairs from which the share that a filter allows is guessed.
const SAMPLED_PAIRS: usize = 128;

/// As `nearest_in_index`, by the cheaper of the two ways.
pub(super) fn nearest_allowed(
    replicas: &Replicas,
    queries: Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    // A post hook sees the points' indices, and whoever forces a strategy is testing its filters.
    let may_gather = (search.mask.is_some() || search.same_label.is_some())
        && search.post_hook.is_none()
        && queries.rows() > 0
        && !replicas.is_forced();
    if may_gather
        && let Some(points) = replicas.points_at_hand()
        && pays(replicas, points.element(), queries.rows(), &search)
        && let Some(found) = if_able(search_gathered(replicas, &points, &queries, search))?
    {
        return Ok(found);
    }
    nearest_however_awkward(replicas, queries, search)
}

fn pays(replicas: &Replicas, element: ElementType, queries: usize, search: &Search<'_>) -> bool {
    let k = search.k + usize::from(search.skips_self);
    let whole = Load { queries, k, ..Load::expected(search.space, element, search.point_clouds) };
    let (mut masked, mut allowed) = (0, 0);
    for nth in 0..SAMPLED_PAIRS {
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
    let [mask_share, pair_share] =
        [masked, allowed].map(|count| (count as f64).max(0.25) / SAMPLED_PAIRS as f64);
    let has_labels = search.same_label.is_some();
    let is_on_gpu =
        matches!(&replicas.list[0], Replica::Device(own) if !own.accelerator.limits().is_cpu());
    let plan = SubsetPlan { whole, mask_share, pair_share, has_labels, is_on_gpu };

    let gathered = match &replicas.list[0] {
        Replica::Host(_) => HostShard::new(search.space, &Clouds::single(0), 0..0, |_| true)
            .seconds(plan.gathered()),
        Replica::Device(DeviceReplica { accelerator, .. }) => {
            least_seconds(accelerator.limits(), accelerator.budget(), plan.gathered(), false)
        }
    };
    let in_place = seconds_in_index(replicas, plan.in_place());
    plan.gathering_seconds() + gathered < plan.filtering_seconds() + in_place
}

fn search_gathered(
    replicas: &Replicas,
    points: &Rows<'_>,
    queries: &Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    let [(rows, point_clouds), (order, query_clouds)] = groups_of(&search, queries.rows());
    let groups = point_clouds.count();
    if !has_room_on_host(rows.len() * points.columns() * points.element().bytes()) {
        return nearest_in_index(replicas, queries.clone(), search);
    }
    log::debug!("gathering the {} points that {groups} groups may find", rows.len());

    // A query's own point has another index here, so it is found, and left out afterwards.
    let k = (search.k + usize::from(search.skips_self)).min(point_clouds.largest());
    let cloud_points = point_clouds.size_met_by(&query_clouds).max(1);
    let load = Load {
        clouds: rows.len().div_ceil(cloud_points).min(groups),
        cloud_points,
        queries: order.len(),
        k,
        is_graph: false,
        ..Load::expected(search.space, points.element(), &point_clouds)
    };
    let (metric, clouds) = (search.space.metric, [point_clouds, query_clouds]);
    let blueprint =
        Blueprint { metric, strategy: Strategy::Auto, clouds: clouds[0].clone().into() };
    let mut building = Report::for_times();
    let subset = build_for_load(
        &replicas.devices(),
        points.select(&rows)?,
        blueprint,
        Searches::Like(load),
        &mut building,
    )?;

    let indices = search.indices_of(&order);
    let other_labels = search
        .other_labels
        .map(|labels| [picked(labels.points, &rows), picked(labels.queries, &indices)]);
    let in_subset = Search {
        radius: search.radius,
        other_labels: other_labels.as_ref().map(|[points, queries]| Labels { points, queries }),
        ..Search::plain(search.space, k, &clouds, search.progress)
    };
    let ordered = if order.is_sorted() { queries.clone() } else { queries.select(&order)? };
    let Found { held, mut report } = nearest_however_awkward(&subset, ordered, in_subset)?;
    report.add_times(&building);
    search.progress.advance(order.len(), points.rows() - rows.len())?;

    let (found, mut results) = (held.into_host()?, Results::new(order.len(), search.k)?);
    for (nth, (&row, &own)) in order.iter().zip(&indices).enumerate() {
        let matches = found.row(nth).filter(|&(index, _)| index != NO_MATCH);
        let matches = matches.map(|(index, distance)| (rows[index] as usize, distance));
        let is_wanted = |&(index, _): &(usize, f64)| !search.skips_self || index != own as usize;
        results.set_row(row as usize, matches.filter(is_wanted));
    }
    Ok(Found { held: Held::Host(results), report })
}
