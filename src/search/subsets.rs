//! Makes a selective filter cheap. Where that is faster, the rows that a mask or `same_label` allows
//! are gathered into a batch of their own. Only `by_label` keeps such a batch for later searches.

use super::by_label::{Stakes, nearest_by_label};
use super::found::Found;
use super::gathered::{gather, nearest_in_gathered};
use super::groups::groups_of;
use super::plain::{nearest_in_index, seconds_in_index};
use super::recentred::nearest_however_awkward;
use crate::host::HostShard;
use crate::index::{DeviceReplica, Replica, Replicas, Rows, has_room_on_host};
use crate::model::{Clouds, ElementType, Labels, Report, Result, Scatter, Search, if_able};
use crate::plan::{Load, SubsetPlan};
use crate::strategy::least_seconds;

/// The pairs from which the share that a filter allows is guessed.
const SAMPLED_PAIRS: usize = 128;

/// As `nearest_in_index`, by the cheapest way.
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
        && let Some(found) = if_able(by_gathering(replicas, &points, &queries, search))?.flatten()
    {
        return Ok(found);
    }
    nearest_however_awkward(replicas, queries, search)
}

/// Gives `None` if the index as it is would be faster.
fn by_gathering(
    replicas: &Replicas,
    points: &Rows<'_>,
    queries: &Rows<'_>,
    search: Search<'_>,
) -> Result<Option<Found>> {
    let plan = plan(replicas, points.element(), queries.rows(), &search);
    let in_place = plan.filtering_seconds() + seconds_in_index(replicas, plan.in_place());
    let gathering = plan.gathering_seconds() + seconds_in_copy(replicas, plan.gathered(), false);
    if let (Some(labels), None, 1) = (search.same_label, search.mask, replicas.clouds.count()) {
        let kept = plan.kept_seconds() + seconds_in_copy(replicas, plan.gathered(), true);
        let saving = in_place.min(gathering) - kept;
        // If the labels are new, copying them is all in vain.
        if saving > plan.comparing_seconds() {
            let all = plan.for_all_labels();
            let making = all.gathering_seconds() + seconds_in_copy(replicas, all.gathered(), false);
            let (rows, stakes) = ((points, queries), Stakes { saving, making });
            if let found @ Some(_) = nearest_by_label(replicas, rows, (search, labels), stakes)? {
                return Ok(found);
            }
        }
    }
    (gathering < in_place).then(|| in_new_copy(replicas, points, queries, search)).transpose()
}

fn plan(
    replicas: &Replicas,
    element: ElementType,
    queries: usize,
    search: &Search<'_>,
) -> SubsetPlan {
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
    SubsetPlan { whole, mask_share, pair_share, has_labels, is_on_gpu }
}

/// How long a search of gathered rows would take, with the building of their index unless that `is_built`.
fn seconds_in_copy(replicas: &Replicas, load: Load, is_built: bool) -> f64 {
    match &replicas.list[0] {
        Replica::Host(_) => {
            let shard = HostShard::new(load.space, &Clouds::single(0), 0..0, |_| true);
            if is_built { shard.seconds_once_built(load) } else { shard.seconds(load) }
        }
        Replica::Device(DeviceReplica { accelerator, .. }) => {
            least_seconds(accelerator.limits(), accelerator.budget(), load, is_built)
        }
    }
}

fn in_new_copy(
    replicas: &Replicas,
    points: &Rows<'_>,
    queries: &Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    let [of_points, of_queries] = groups_of(&search, queries.rows());
    if !has_room_on_host(of_points.0.len() * points.columns() * points.element().bytes()) {
        return nearest_in_index(replicas, queries.clone(), search);
    }
    let mut building = Report::for_times();
    let gathered = gather((replicas, points), of_points, (&search, &of_queries.1), &mut building)?;
    let mut found = nearest_in_gathered(&gathered, queries, of_queries, search)?;
    found.report.add_times(&building);
    Ok(found)
}
