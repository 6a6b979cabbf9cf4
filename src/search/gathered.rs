//! Copies groups of an index's rows into a batch of their own, and searches that in its place.

use super::build::{Blueprint, Searches, build_for_load};
use super::found::{Found, Held};
use super::groups::{Groups, picked};
use super::recentred::nearest_however_awkward;
use crate::index::{Gathered, Replicas, Rows};
use crate::model::{Clouds, Labels, NO_MATCH, Report, Result, Results, Search, Strategy};
use crate::plan::Load;

/// A query's own point has another index in the batch, so it is found, and left out afterwards.
fn gathered_k(search: &Search<'_>, point_clouds: &Clouds) -> usize {
    (search.k + usize::from(search.skips_self)).min(point_clouds.largest())
}

/// Builds the batch for such a search by such groups of queries. Its kernels' times go to `report`.
pub(super) fn gather(
    (replicas, points): (&Replicas, &Rows<'_>),
    (rows, clouds): Groups,
    (search, query_clouds): (&Search<'_>, &Clouds),
    report: &mut Report,
) -> Result<Gathered> {
    log::debug!("gathering the {} points that {} groups may find", rows.len(), clouds.count());
    let cloud_points = clouds.size_met_by(query_clouds).max(1);
    let load = Load {
        clouds: rows.len().div_ceil(cloud_points).min(clouds.count()),
        cloud_points,
        queries: query_clouds.total_rows(),
        k: gathered_k(search, &clouds),
        is_graph: false,
        ..Load::expected(search.space, points.element(), &clouds)
    };
    let (metric, copy) = (search.space.metric, points.select(&rows)?);
    let blueprint = Blueprint { metric, strategy: Strategy::Auto, clouds: clouds.into() };
    let replicas =
        build_for_load(&replicas.devices(), copy, blueprint, Searches::Like(load), report)?;
    Ok(Gathered { replicas, rows })
}

/// Searches each group of the queries in its cloud of the batch.
pub(super) fn nearest_in_gathered(
    Gathered { replicas, rows }: &Gathered,
    queries: &Rows<'_>,
    (order, query_clouds): Groups,
    search: Search<'_>,
) -> Result<Found> {
    let indices = search.indices_of(&order);
    let other_labels = search
        .other_labels
        .map(|labels| [picked(labels.points, rows), picked(labels.queries, &indices)]);
    let (k, clouds) =
        (gathered_k(&search, &replicas.clouds), [Clouds::clone(&replicas.clouds), query_clouds]);
    let in_batch = Search {
        radius: search.radius,
        other_labels: other_labels.as_ref().map(|[points, queries]| Labels { points, queries }),
        ..Search::plain(search.space, k, &clouds, search.progress)
    };
    let ordered = if order.is_sorted() { queries.clone() } else { queries.select(&order)? };
    let Found { held, report } = nearest_however_awkward(replicas, ordered, in_batch)?;
    search.progress.advance(order.len(), search.point_clouds.total_rows() - rows.len())?;

    let (found, mut results) = (held.into_host()?, Results::new(order.len(), search.k)?);
    for (nth, (&row, &own)) in order.iter().zip(&indices).enumerate() {
        let matches = found.row(nth).filter(|&(index, _)| index != NO_MATCH);
        let matches = matches.map(|(index, distance)| (rows[index] as usize, distance));
        let is_wanted = |&(index, _): &(usize, f64)| !search.skips_self || index != own as usize;
        results.set_row(row as usize, matches.filter(is_wanted));
    }
    Ok(Found { held: Held::Host(results), report })
}
