//! Searches each segment of one state, and merges the answers by distance and then by id.

use ndarray::ArrayView1;

use super::allowed::{Allowed, Part};
use super::home::Home;
use super::room::collected;
use super::segment::Marked;
use super::state::State;
use crate::api::{Matches, Neighbours};
use crate::device::HOST_NAME;
use crate::index::{HostRows, Origin, Rows, prepare};
use crate::model::{
    Callback, Clouds, Consumer, Entry, Error, Lists, NO_MATCH, Points, Report, Result, Results,
    Role, Search, Strategy, Watcher, zeroed_vec,
};
use crate::search::{self, Corpus, Delivery};
use crate::system::parallel;

/// A checked search of a collection, but for its k.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub queries: Points<'a>,
    pub radius: f64,
    pub only: Option<&'a [usize]>,
    /// One for each query.
    pub labels: Option<&'a [i64]>,
    pub prepares: bool,
}

/// One segment's share of a search, whose k is as many as the segment allows.
struct Visit<'a> {
    corpus: &'a Corpus,
    marked: &'a Marked,
    queries: &'a Rows<'a>,
    search: Search<'a>,
    is_on_gpu: bool,
}

/// Keeps a search's answers, of which each segment gives a part.
trait Collector: Sync {
    type Found: Send;

    /// No point that is farther from each of these queries is wanted any more.
    fn reach(&self, rows: &[usize]) -> f64;

    fn search(&self, visit: Visit<'_>) -> Result<(Self::Found, Report)>;

    /// Adds what a segment has for these rows of the caller's queries.
    fn collect(&mut self, found: Self::Found, marked: &Marked, rows: &[usize]) -> Result<()>;
}

impl<'a> Asked<'a> {
    pub fn plain(queries: Points<'a>) -> Self {
        Self { queries, radius: f64::INFINITY, only: None, labels: None, prepares: false }
    }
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
    let rows = collected(asked.queries.rows(), (0..asked.queries.rows()).map(|_| Vec::new()))?;
    let mut all = AllWithin { rows, total: 0, limit: home.engine.devices.most_result_bytes() };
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
    Ok(Matches(Lists { offsets, indices, distances }, report))
}

/// Takes the queries of each label through the segments that hold their allowed rows.
fn visit(
    home: &Home,
    state: &State,
    asked: Asked<'_>,
    callback: Option<Callback<'_>>,
    collector: &mut impl Collector,
) -> Result<Report> {
    let (segments, count) = (state.searchable(home)?, asked.queries.rows());
    let allowed = Allowed::new(&segments, asked.only, asked.labels.is_some())?;
    let watcher = Watcher::new(count, segments.iter().map(|own| own.segment.len()).sum(), callback);
    let origin = Origin { role: Role::Queries, first_row: 0, is_finite: true };
    let all = Rows::Host(HostRows::Borrowed(asked.queries));
    let all = prepare(all, origin, home.schema.metric, None, &mut Report::for_times())?;
    let label_of = |&row: &usize| asked.labels.map(|labels| labels[row]);
    let mut order = collected(count, 0..count)?;
    order.sort_unstable_by_key(|row| (label_of(row), *row));

    let (mut report, is_on_gpu) = (None::<Report>, home.engine.is_on_gpu());
    for rows in order.chunk_by(|one, other| label_of(one) == label_of(other)) {
        let listed = || collected(rows.len(), rows.iter().map(|&row| row as u32));
        let queries = &if rows.len() < count { all.select(&listed()?)? } else { all.clone() };
        let parts = allowed.parts(label_of(&rows[0]))?;
        // A GPU's small segments take no longer than their launches, which can hide behind the large
        // one's work. A processor is busy throughout, and gains from the reach of the earlier ones.
        for parts in parts.chunks(if is_on_gpu { parts.len().max(1) } else { 1 }) {
            let radius = collector.reach(rows).min(asked.radius);
            let answers = parallel::map(parts.iter().collect(), |part: &Part<'_>| {
                let (marked, only) = (part.marked, part.only.as_deref());
                let corpus = &*marked.segment.index.corpus;
                let clouds = [marked.segment.len(), rows.len()].map(Clouds::single);
                let mask = marked.mask.as_deref().filter(|_| only.is_none()).map(Vec::as_slice);
                let plain = Search::plain(corpus.space, part.count(), &clouds, &watcher);
                let search = Search { radius, mask, only, prepares: asked.prepares, ..plain };
                collector.search(Visit { corpus, marked, queries, search, is_on_gpu })
            });
            for (part, answer) in parts.iter().zip(answers) {
                let (found, own) = answer?;
                collector.collect(found, part.marked, rows)?;
                report.iter_mut().for_each(|report| report.merge(&own));
                report.get_or_insert(own);
            }
        }
    }
    watcher.conclude()?;
    Ok(report.unwrap_or_else(|| Report::new(HOST_NAME.into(), Strategy::Exact)))
}

/// A row of a segment's answer, by id. An index ranks by the very distances that it returns, so
/// these entries order the rows of different segments as one index would.
fn entries(
    marked: &Marked,
    row: impl Iterator<Item = (usize, f64)>,
) -> impl Iterator<Item = Entry> {
    let matches = row.take_while(|&(index, _)| index != NO_MATCH);
    let matches = matches.filter(|&(index, _)| marked.counts(index));
    matches.map(|(index, distance)| Entry::new(distance, marked.segment.ids[index]))
}

impl Collector for Results {
    type Found = Results;

    fn reach(&self, rows: &[usize]) -> f64 {
        let last = self.distances.ncols() - 1;
        rows.iter().map(|&row| self.distances[[row, last]]).fold(f64::NEG_INFINITY, f64::max)
    }

    fn search(
        &self,
        Visit { corpus, marked, queries, search, is_on_gpu }: Visit<'_>,
    ) -> Result<(Self, Report)> {
        let nearest = |search| {
            let found = search::nearest(corpus, queries.clone(), search, Delivery::WithQueries)?;
            Ok((found.held.into_host()?, found.report))
        };
        // Sending a mask takes a GPU longer than finding a few more rows, of which enough nearly
        // always count.
        let (k, all) = (self.distances.ncols(), marked.segment.len());
        let more = k + k / 2 + 12;
        if is_on_gpu
            && search.mask.is_some()
            && 4 * marked.count >= 3 * all
            && more <= all
            && queries.rows().saturating_mul(more) <= all.max(1 << 16)
        {
            let (found, report) = nearest(Search { k: more, mask: None, ..search })?;
            let is_enough = |row: ArrayView1<'_, usize>| {
                row[more - 1] == NO_MATCH
                    || row.iter().filter(|&&index| marked.counts(index)).count() >= k
            };
            if found.indices.rows().into_iter().all(is_enough) {
                return Ok((found, report));
            }
        }
        nearest(Search { k: k.min(search.k), ..search })
    }

    fn collect(&mut self, found: Self, marked: &Marked, rows: &[usize]) -> Result<()> {
        let (mut results, mut merged) = (self.rows(), Vec::new());
        for (nth, &row) in rows.iter().enumerate() {
            if found.distances[[nth, 0]] > results.entry(row, results.k - 1).distance() {
                continue;
            }
            merged.clear();
            let earlier = (0..results.k).map(|rank| results.entry(row, rank));
            merged.extend(earlier.take_while(|&entry| entry != Entry::NONE));
            merged.extend(entries(marked, found.row(nth)).take(results.k));
            // The stable sort finds the two runs and merges them.
            merged.sort();
            results.share().set(row, &merged);
        }
        Ok(())
    }
}

struct AllWithin {
    rows: Vec<Vec<Entry>>,
    total: usize,
    /// The most bytes of the result. Each index checks only its own part against that.
    limit: u64,
}

impl Collector for AllWithin {
    type Found = Matches;

    fn reach(&self, _rows: &[usize]) -> f64 {
        f64::INFINITY
    }

    fn search(
        &self,
        Visit { corpus, queries, search, .. }: Visit<'_>,
    ) -> Result<(Matches, Report)> {
        let (lists, report) = search::list(corpus, queries, search, Consumer::Matches)?;
        Ok((Matches(lists, report.clone()), report))
    }

    fn collect(&mut self, found: Matches, marked: &Marked, rows: &[usize]) -> Result<()> {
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
            row.extend(entries(marked, indices.iter().copied().zip(distances.iter().copied())));
        }
        Ok(())
    }
}
