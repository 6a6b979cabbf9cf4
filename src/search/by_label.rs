//! The points' labels seldom change. So an index that keeps being given the same ones for
//! `same_label` gathers all its points by label once, and keeps that batch.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::found::Found;
use super::gathered::{gather, nearest_in_gathered};
use super::groups::{Groups, Sorted};
use crate::index::{ByLabel, Labelling, Replica, Replicas, Rows, has_room_on_host};
use crate::model::{Labels, Report, Result, Search, if_able};

/// Larger points are not doubled in case their labels come again.
const MOST_KEPT_BYTES: usize = 256 << 20;

/// Labels that have come so often are taken to come this many times as often again.
const EXPECTED_REUSE: f64 = 4.0;

/// What a group adds to a search of the batch, even if no query has its label.
const SECONDS_PER_GROUP: f64 = 3e-8;

/// The seconds that a kept batch would save this search, and that it would take to make.
#[derive(Clone, Copy)]
pub(super) struct Stakes {
    pub saving: f64,
    pub making: f64,
}

/// Gives `None` unless the batch is at hand or now due, and is the faster way.
pub(super) fn nearest_by_label(
    replicas: &Replicas,
    (points, queries): (&Rows<'_>, &Rows<'_>),
    (search, labels): (Search<'_>, Labels<'_>),
    Stakes { saving, making }: Stakes,
) -> Result<Option<Found>> {
    let bytes = points.rows() * (points.columns() * points.element().bytes() + 8);
    if bytes > MOST_KEPT_BYTES {
        return Ok(None);
    }
    let Some(labelling) = labelling_of(replicas, labels.points) else { return Ok(None) };
    let own_label = |row: usize| labels.queries[search.query_index(row)];
    let mut building = Report::for_times();
    if labelling.by_label.get().is_none() {
        let lost = labelling.lost_micros.fetch_add((saving * 1e6) as u64, Ordering::Relaxed);
        // Taking what was lost keeps other threads from making the batch too.
        let is_due = |lost: u64| EXPECTED_REUSE * lost as f64 > making * 1e6;
        if !is_due(lost) || !is_due(labelling.lost_micros.swap(0, Ordering::Relaxed)) {
            return Ok(None);
        }
        let mut distinct = labels.points.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.shrink_to_fit();
        let of_points = groups(&distinct, points.rows(), |row| labels.points[row]);
        let (_, query_clouds) = groups(&distinct, queries.rows(), own_label);
        let make =
            || gather((replicas, points), of_points, (&search, &query_clouds), &mut building);
        let gathered = has_room_on_host(bytes).then(|| if_able(make())).transpose()?.flatten();
        let is_streamed = |one: &Replica| matches!(one, Replica::Device(one) if one.is_streamed());
        let gathered = gathered.filter(|batch| !batch.replicas.list.iter().any(is_streamed));
        let _ = labelling.by_label.set(gathered.map(|gathered| ByLabel { distinct, gathered }));
    }

    let kept = labelling.by_label.get().and_then(Option::as_ref);
    let pays = |kept: &&ByLabel| kept.distinct.len() as f64 * SECONDS_PER_GROUP < saving;
    let Some(ByLabel { distinct, gathered }) = kept.filter(pays) else { return Ok(None) };
    let of_queries = groups(distinct, queries.rows(), own_label);
    let mut found = nearest_in_gathered(gathered, queries, of_queries, search)?;
    found.report.add_times(&building);
    Ok(Some(found))
}

/// What the index knows of these labels. If they are new, it forgets the last ones.
fn labelling_of(replicas: &Replicas, labels: &[u32]) -> Option<Arc<Labelling>> {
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

/// A group for each of the ascending labels, and a last one for the rows with none of them.
fn groups(distinct: &[u32], rows: usize, label_of: impl Fn(usize) -> u32 + Sync) -> Groups {
    let (mut sorted, last) = (Sorted::default(), distinct.len());
    let group_of = |row| Some(distinct.binary_search(&label_of(row)).unwrap_or(last));
    sorted.append(0..rows, None, last + 1, group_of);
    sorted.into_batch()
}
