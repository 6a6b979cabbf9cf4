//! Searches each segment of one state, and merges the answers by distance and then by id.

use ndarray::ArrayView1;

use super::allowed::{Allowed, Among, Filters, Part};
use super::askers::{Askers, askers_of};
use super::home::Home;
use super::room::collected;
use super::state::State;
use crate::api::{Matches, Neighbours};
use crate::device::HOST_NAME;
use crate::index::{HostRows, Origin, Rows, prepare};
use crate::model::{
    Callback, Clouds, Consumer, Entry, Error, Listed, Lists, NO_MATCH, Points, Report, Result,
    Results, Role, Search, Strategy, Watcher, zeroed_vec,
};
use crate::plan::TreePlan;
use crate::search::{self, Corpus, Delivery};
use crate::system::parallel;

/// The most askers that are searched side by side.
const MOST_AT_ONCE: usize = 1024;

/// Applying a mask to so many rows takes the host as long as finding one more match does, or to twice as many as there are
/// columns.
const ROWS_PER_MATCH: usize = 256;

/// A checked search of a collection, but for its k.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub queries: Points<'a>,
    pub radius: f64,
    pub filters: Filters<'a>,
    pub prepares: bool,
}

/// One part's share of a search, which has no mask yet, and whose k is as many as the part has.
struct Visit<'a> {
    corpus: &'a Corpus,
    part: &'a Part<'a>,
    queries: &'a Rows<'a>,
    search: Search<'a>,
    is_on_gpu: bool,
}

/// Keeps a search's answers, of which each segment gives a part.
trait Collector: Sync {
    type Found: Send;

    /// No point that is farther from each of these queries is wanted any more.
    fn reach(&self, rows: &[u32]) -> f64;

    fn search(&self, visit: Visit<'_>) -> Result<(Self::Found, Report)>;

    /// Adds what a segment has for these rows of the caller's queries.
    fn collect(&mut self, found: Self::Found, allowed: &Allowed<'_>, rows: &[u32]) -> Result<()>;
}

impl<'a> Asked<'a> {
    pub fn plain(queries: Points<'a>) -> Self {
        Self { queries, radius: f64::INFINITY, filters: Filters::default(), prepares: false }
    }
}

pub(super) fn nearest(
    home: &Home,
    state: &State,
    asked: Asked<'_>,
    k: usize,
    callback: Option<Callback<'_>>,
) -> Result<Neighbours> {
    let mut nearest = Nearest { queries: asked.queries.rows(), k, so_far: None };
    let report = visit(home, state, asked, callback, &mut nearest)?;
    let Results { indices, distances, .. } = nearest.take()?;
    Ok(Neighbours { indices, distances, report })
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
    let (segments, count, filters) = (state.searchable(home)?, asked.queries.rows(), asked.filters);
    let allowed = segments.iter().map(|marked| Allowed::new(marked, &filters));
    let allowed = allowed.collect::<Result<Vec<_>>>()?;
    let askers = askers_of(filters.labels.filter(|_| filters.candidates.is_none()), count)?;
    let asking = askers.iter().map(|own| own.rows.len()).sum();
    let watcher =
        Watcher::new(asking, segments.iter().map(|own| own.segment.len()).sum(), callback);
    let origin = Origin { role: Role::Queries, first_row: 0, is_finite: true };
    let all = Rows::Host(HostRows::Borrowed(asked.queries));
    let all = prepare(all, origin, home.schema.metric, None, &mut Report::for_times())?;

    let (mut report, is_on_gpu, mut waiting) =
        (None::<Report>, home.engine.is_on_gpu(), &askers[..]);
    while let Some(some) = next_askers(&mut waiting, count) {
        let ready = |Askers { rows, labels }: &Askers| {
            let mut parts = Vec::new();
            for own in &allowed {
                match filters.candidates {
                    Some(ids) => parts.extend(own.candidates(ids, filters.labels)?),
                    None => own.add_parts(labels.as_deref(), &mut parts)?,
                }
            }
            Ok((if rows.len() < count { all.select(rows)? } else { all.clone() }, parts))
        };
        let ready = some.iter().map(ready).collect::<Result<Vec<_>>>()?;
        let most_parts = ready.iter().map(|(_, parts)| parts.len()).max().unwrap_or(0);
        // A GPU's small segments take no longer than their launches, which can hide behind the large
        // one's work. A processor is busy throughout, and gains from the reach of the earlier ones.
        for turn in parallel::ranges(most_parts, if is_on_gpu { segments.len() } else { 1 }) {
            let mut jobs = Vec::new();
            for (Askers { rows, .. }, (queries, parts)) in some.iter().zip(&ready) {
                let own = parts.iter().take(turn.end).skip(turn.start);
                jobs.extend(own.map(|part| (&rows[..], queries, part)));
            }
            let answers = parallel::map(jobs.iter().collect(), |&(rows, queries, part)| {
                let segment = &part.allowed.marked.segment;
                let (corpus, clouds) =
                    (&*segment.index.corpus, [segment.len(), rows.len()].map(Clouds::single));
                let radius = collector.reach(rows).min(asked.radius);
                let plain = Search::plain(corpus.space, part.size(), &clouds, &watcher);
                let plain = Search { radius, prepares: asked.prepares, ..plain };
                let search = match &part.among {
                    Among::All => plain,
                    Among::Label(rows, group) => {
                        Search { only: Some(rows), group: Some(*group), ..plain }
                    }
                    Among::Rows(rows) => Search { only: Some(rows), ..plain },
                    Among::Candidates(lists) => {
                        Search { listed: Some(Listed::Own(lists)), ..plain }
                    }
                };
                collector.search(Visit { corpus, part, queries, search, is_on_gpu })
            });
            for ((rows, _, part), answer) in jobs.into_iter().zip(answers) {
                let (found, own) = answer?;
                collector.collect(found, part.allowed, rows)?;
                report.iter_mut().for_each(|report| report.merge(&own));
                report.get_or_insert(own);
            }
        }
    }
    watcher.conclude()?;
    Ok(report.unwrap_or_else(|| Report::new(HOST_NAME.into(), Strategy::Exact)))
}

/// Takes askers that have so many queries at most, since each gets a copy of its own and room for their results.
fn next_askers<'a>(waiting: &mut &'a [Askers], mut queries: usize) -> Option<&'a [Askers]> {
    let fits =
        |own: &&Askers| queries.checked_sub(own.rows.len()).map(|left| queries = left).is_some();
    let count = waiting.iter().take(MOST_AT_ONCE).take_while(fits).count();
    waiting.split_off(..count).filter(|some| !some.is_empty())
}

/// A row of a segment's answer, by id. An index ranks by the very distances that it returns, so
/// these entries order the rows of different segments as one index would.
fn entries(
    allowed: &Allowed<'_>,
    row: impl Iterator<Item = (usize, f64)>,
) -> impl Iterator<Item = Entry> {
    let matches = row.take_while(|&(index, _)| index != NO_MATCH);
    let matches = matches.filter(|&(index, _)| allowed.counts(index));
    matches.map(|(index, distance)| Entry::new(distance, allowed.marked.segment.ids[index]))
}

struct Nearest {
    queries: usize,
    k: usize,
    so_far: Option<Results>,
}

impl Nearest {
    fn take(&mut self) -> Result<Results> {
        if let Some(results) = self.so_far.take() {
            return Ok(results);
        }
        let mut results = Results::new(self.queries, self.k)?;
        results.indices.fill(NO_MATCH);
        results.distances.fill(f64::INFINITY);
        Ok(results)
    }
}

impl Collector for Nearest {
    type Found = Results;

    fn reach(&self, rows: &[u32]) -> f64 {
        let Some(so_far) = &self.so_far else { return f64::INFINITY };
        rows.iter()
            .map(|&row| so_far.distances[[row as usize, self.k - 1]])
            .fold(f64::NEG_INFINITY, f64::max)
    }

    fn search(
        &self,
        Visit { corpus, part, queries, search, is_on_gpu }: Visit<'_>,
    ) -> Result<(Results, Report)> {
        let nearest = |search| {
            let found = search::nearest(corpus, queries.clone(), search, Delivery::WithQueries)?;
            Ok((found.held.into_host()?, found.report))
        };
        let (k, size, allowed) = (self.k.min(search.k), part.size(), part.allowed);
        if !part.has_hidden_rows() {
            return nearest(Search { k, ..search });
        }
        // A mask costs by all the rows, and finding a few more costs by the queries. Enough of those
        // nearly always count.
        let (all, excluded) = (allowed.marked.segment.len(), allowed.excluded.len());
        let removed = all - allowed.marked.count;
        let more = size.min(k + excluded + removed.min(k / 2 + 12));
        let is_cheaper = match is_on_gpu && size == all {
            true => {
                queries.rows().saturating_mul(more) <= all.max(1 << 16) && excluded <= 8 * k + 2048
            }
            // A tree looks only at the entries that it meets.
            false if excluded == 0 && size == all && TreePlan::supports(search.space) => false,
            false => {
                let each = ROWS_PER_MATCH.max(2 * search.space.columns);
                queries.rows().saturating_mul(more - k).saturating_mul(each) <= size
            }
        };
        if is_cheaper && 4 * removed <= all {
            let (found, report) = nearest(Search { k: more, ..search })?;
            let is_enough = |row: ArrayView1<'_, usize>| {
                row[more - 1] == NO_MATCH
                    || row.iter().filter(|&&index| allowed.counts(index)).count() >= k
            };
            if more == size || found.indices.rows().into_iter().all(is_enough) {
                return Ok((found, report));
            }
        }
        nearest(Search { k, mask: allowed.mask()?, ..search })
    }

    fn collect(&mut self, mut found: Results, allowed: &Allowed<'_>, rows: &[u32]) -> Result<()> {
        // The first answer has nothing to be merged with, and is often the only one.
        if self.so_far.is_none()
            && found.indices.dim() == (self.queries, self.k)
            && allowed.all_count()
        {
            let ids = &allowed.marked.segment.ids;
            if ids.last() != Some(&(ids.len() - 1)) {
                found.indices.mapv_inplace(|index| ids.get(index).copied().unwrap_or(NO_MATCH));
            }
            self.so_far = Some(found);
            return Ok(());
        }
        let so_far = self.take()?;
        let (mut results, mut merged) = (self.so_far.insert(so_far).rows(), Vec::new());
        for (nth, row) in rows.iter().map(|&row| row as usize).enumerate() {
            if found.distances[[nth, 0]] > results.entry(row, results.k - 1).distance() {
                continue;
            }
            merged.clear();
            let earlier = (0..results.k).map(|rank| results.entry(row, rank));
            merged.extend(earlier.take_while(|&entry| entry != Entry::NONE));
            merged.extend(entries(allowed, found.row(nth)).take(results.k));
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

    fn reach(&self, _rows: &[u32]) -> f64 {
        f64::INFINITY
    }

    fn search(
        &self,
        Visit { corpus, part, queries, search, .. }: Visit<'_>,
    ) -> Result<(Matches, Report)> {
        let search = if part.has_hidden_rows() {
            Search { mask: part.allowed.mask()?, ..search }
        } else {
            search
        };
        let (lists, report) = search::list(corpus, queries, search, Consumer::Matches)?;
        Ok((Matches(lists, report.clone()), report))
    }

    fn collect(&mut self, found: Matches, allowed: &Allowed<'_>, rows: &[u32]) -> Result<()> {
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
            let row = &mut self.rows[row as usize];
            row.try_reserve_exact(indices.len())
                .map_err(|_| too_large("the host has no room for it".into()))?;
            row.extend(entries(allowed, indices.iter().copied().zip(distances.iter().copied())));
        }
        Ok(())
    }
}
