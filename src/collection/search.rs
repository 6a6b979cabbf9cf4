//! Searches each segment of one state, and merges the answers by distance and then by id.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use ndarray::ArrayView1;

use super::allowed::Allowed;
use super::home::Home;
use super::room::collected;
use super::segment::Marked;
use super::state::State;
use crate::api::{Matches, Neighbours, Query};
use crate::device::host_memory;
use crate::model::{
    Callback, Entry, Error, ErrorKind, NO_MATCH, Points, Report, Result, Results, Strategy,
    zeroed_vec,
};
use crate::search::MatchLists;
use crate::system::parallel;

/// Any GPU is soon done with so many products, so a callback can wait until then.
const BRIEF_PRODUCTS: f64 = (1_u64 << 38) as f64;

/// A checked search of a collection, but for its k.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub queries: Points<'a>,
    pub radius: f64,
    pub only: Option<&'a [usize]>,
    /// One for each query.
    pub labels: Option<&'a [i64]>,
}

/// Keeps a search's answers, of which each segment gives a part.
trait Collector: Sync {
    type Found: Send;

    /// No point that is farther from each of these queries is wanted any more.
    fn reach(&self, rows: &[usize]) -> f64;

    fn search(&self, query: Query<'_>, marked: &Marked) -> Result<Self::Found>;

    /// The same for a query that lacks the segment's mask, if that is cheaper and finds enough.
    fn search_unmasked(
        &self,
        _query: Query<'_>,
        _marked: &Marked,
        _queries: usize,
    ) -> Result<Option<Self::Found>> {
        Ok(None)
    }

    /// Adds what a segment has for these rows of the caller's queries.
    fn collect(&mut self, found: Self::Found, marked: &Marked, rows: &[usize]) -> Result<Report>;
}

pub(super) fn nearest(
    home: &Home,
    state: &State,
    asked: Asked<'_>,
    k: usize,
    callback: Option<Callback<'_>>,
) -> Result<Neighbours> {
    let mut results = Results::new(asked.queries.rows(), k)?;
    results.indices.fill(NO_MATCH);
    results.distances.fill(f64::INFINITY);
    let report = visit(home, state, asked, callback, &mut results)?;
    Ok(Neighbours { indices: results.indices, distances: results.distances, report })
}

pub(super) fn within(
    home: &Home,
    state: &State,
    asked: Asked<'_>,
    callback: Option<Callback<'_>>,
) -> Result<Matches> {
    // Asking the system takes longer than a small search.
    static HALF_OF_MEMORY: LazyLock<u64> =
        LazyLock::new(|| host_memory().map_or(u64::MAX, |all| all / 2));
    let limit = home.engine.memory_limit().unwrap_or_else(|| *HALF_OF_MEMORY);
    let rows = collected(asked.queries.rows(), (0..asked.queries.rows()).map(|_| Vec::new()))?;
    let mut all = AllWithin { rows, total: 0, radius: asked.radius, limit };
    let report = visit(home, state, asked, callback, &mut all)?;

    let (mut indices, mut distances) = (zeroed_vec(all.total)?, zeroed_vec(all.total)?);
    let (mut offsets, mut at) = (collected(all.rows.len() + 1, [0])?, 0);
    for mut row in all.rows {
        row.sort_unstable();
        for entry in row {
            (indices[at], distances[at]) = (entry.index(), entry.distance());
            at += 1;
        }
        offsets.push(at);
    }
    Ok(Matches(MatchLists { offsets, indices, distances, report }))
}

/// Tells the callback that the search is over.
pub(super) fn conclude(mut callback: Option<Callback<'_>>) -> Result<()> {
    tell(callback.as_mut(), 1.0)
}

fn tell(callback: Option<&mut Callback<'_>>, share: f64) -> Result<()> {
    match callback.map(|callback| callback(share)) {
        Some(ControlFlow::Break(())) => {
            Err(Error::new(ErrorKind::Cancelled, "the search was cancelled"))
        }
        _ => Ok(()),
    }
}

/// Takes the queries of each label through the segments that hold their allowed rows.
fn visit(
    home: &Home,
    state: &State,
    asked: Asked<'_>,
    mut callback: Option<Callback<'_>>,
    collector: &mut impl Collector,
) -> Result<Report> {
    let (segments, count) = (state.searchable(home)?, asked.queries.rows());
    let allowed = Allowed::new(home, &segments, asked.only)?;
    let label_of = |&row: &usize| asked.labels.map(|labels| labels[row]);
    let mut order = collected(count, 0..count)?;
    order.sort_unstable_by_key(|row| (label_of(row), *row));

    let (mut report, mut done) = (None::<Report>, 0.0);
    for rows in order.chunk_by(|one, other| label_of(one) == label_of(other)) {
        let listed = || collected(rows.len(), rows.iter().map(|&row| row as u32));
        let copy = (rows.len() < count).then(|| asked.queries.select(&listed()?, 0)).transpose()?;
        let queries = copy.as_ref().map_or(asked.queries, |copy| copy.points());
        let parts = allowed.for_queries(rows.len(), label_of(&rows[0]))?;
        let points: usize = parts.iter().map(|marked| marked.count).sum();
        let weight_of = |marked: &Marked| {
            rows.len() as f64 / count as f64 * marked.count as f64 / points as f64
        };
        // A GPU's small segments take no longer than their launches, which can hide behind the large
        // one's work. A processor is busy throughout, and gains from the reach of the earlier ones.
        let products = rows.len() as f64 * points as f64 * queries.columns() as f64;
        let overlaps = home.is_on_gpu() && products < BRIEF_PRODUCTS;
        let at_once = if overlaps { parts.len().max(1) } else { 1 };
        for parts in parts.chunks(at_once) {
            let reach = collector.reach(rows).min(asked.radius);
            let mut own_callback = callback.as_mut().filter(|_| !overlaps);
            let jobs = parts.iter().map(|marked| (marked, own_callback.take())).collect();
            let answers = parallel::map(jobs, |(marked, callback)| {
                let unmasked = || marked.segment.index.query(queries).max_distance(reach);
                let mut query = unmasked();
                if let Some(mask) = &marked.mask {
                    if overlaps
                        && let Some(found) =
                            collector.search_unmasked(unmasked(), marked, rows.len())?
                    {
                        return Ok(found);
                    }
                    query = query.filter(&mask[..]);
                }
                if let Some(callback) = callback {
                    let weight = weight_of(marked);
                    query =
                        query.on_progress(move |share| callback((done + share * weight).min(1.0)));
                }
                collector.search(query, marked)
            });
            for (marked, found) in parts.iter().zip(answers) {
                let own = collector.collect(found?, marked, rows)?;
                report.iter_mut().for_each(|report| report.merge(&own));
                report.get_or_insert(own);
                done += weight_of(marked);
            }
            if overlaps {
                tell(callback.as_mut(), done.min(1.0))?;
            }
        }
    }
    conclude(callback)?;
    Ok(report.unwrap_or_else(|| Report::new(home.host.devices()[0].to_string(), Strategy::Exact)))
}

/// A row of a segment's answer, by id. An index ranks by the very distances that it returns, so
/// these entries order the rows of different segments as one index would.
fn entries<'a>(
    marked: &'a Marked,
    indices: impl IntoIterator<Item = &'a usize>,
    distances: impl IntoIterator<Item = &'a f64>,
) -> impl Iterator<Item = Entry> {
    let matches = indices.into_iter().zip(distances).take_while(|&(&index, _)| index != NO_MATCH);
    let matches = matches.filter(|&(&index, _)| marked.counts(index));
    matches.map(|(&index, &distance)| Entry::new(distance, marked.segment.ids[index]))
}

impl Collector for Results {
    type Found = Neighbours;

    fn reach(&self, rows: &[usize]) -> f64 {
        let last = self.distances.ncols() - 1;
        rows.iter().map(|&row| self.distances[[row, last]]).fold(f64::NEG_INFINITY, f64::max)
    }

    fn search(&self, query: Query<'_>, marked: &Marked) -> Result<Neighbours> {
        query.nearest(self.distances.ncols().min(marked.count))
    }

    /// Sending a mask takes a GPU longer than finding a few more rows, of which enough nearly always count.
    fn search_unmasked(
        &self,
        query: Query<'_>,
        marked: &Marked,
        queries: usize,
    ) -> Result<Option<Neighbours>> {
        let (k, all) = (self.distances.ncols(), marked.segment.len());
        let more = k + k / 2 + 12;
        if 4 * marked.count < 3 * all
            || more > all
            || queries.saturating_mul(more) > all.max(1 << 16)
        {
            return Ok(None);
        }
        let found = query.nearest(more)?;
        let is_enough = |row: ArrayView1<'_, usize>| {
            row[more - 1] == NO_MATCH
                || row.iter().filter(|&&index| marked.counts(index)).count() >= k
        };
        Ok(found.indices.rows().into_iter().all(is_enough).then_some(found))
    }

    fn collect(&mut self, found: Neighbours, marked: &Marked, rows: &[usize]) -> Result<Report> {
        let (mut results, mut merged) = (self.rows(), Vec::new());
        for (nth, &row) in rows.iter().enumerate() {
            if found.distances[[nth, 0]] > results.entry(row, results.k - 1).distance() {
                continue;
            }
            merged.clear();
            let earlier = (0..results.k).map(|rank| results.entry(row, rank));
            merged.extend(earlier.take_while(|&entry| entry != Entry::NONE));
            let own = entries(marked, found.indices.row(nth), found.distances.row(nth));
            merged.extend(own.take(results.k));
            // The stable sort finds the two runs and merges them.
            merged.sort();
            results.share().set(row, &merged);
        }
        Ok(found.report)
    }
}

struct AllWithin {
    rows: Vec<Vec<Entry>>,
    total: usize,
    radius: f64,
    /// The most bytes of the result. Each index checks only its own part against that.
    limit: u64,
}

impl Collector for AllWithin {
    type Found = Matches;

    fn reach(&self, _rows: &[usize]) -> f64 {
        self.radius
    }

    fn search(&self, query: Query<'_>, _marked: &Marked) -> Result<Matches> {
        query.within(self.radius)
    }

    fn collect(&mut self, found: Matches, marked: &Marked, rows: &[usize]) -> Result<Report> {
        self.total += found.indices().len();
        let (bytes, limit) = (self.total as u64 * size_of::<Entry>() as u64, self.limit);
        let too_large = |cause: String| {
            Error::out_of_memory(format!(
                "the result takes {bytes} bytes or more, and {cause}; use a smaller radius or fewer \
                 queries, or ask for the k nearest within the radius"
            ))
        };
        if bytes > limit {
            return Err(too_large(format!("the limit is {limit} bytes")));
        }
        for (&row, (indices, distances)) in rows.iter().zip(found.rows()) {
            let row = &mut self.rows[row];
            row.try_reserve_exact(indices.len())
                .map_err(|_| too_large("the host has no room for it".into()))?;
            row.extend(entries(marked, indices, distances));
        }
        Ok(found.0.report)
    }
}
