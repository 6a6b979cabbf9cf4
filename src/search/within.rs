//! Radius search. The host's tree walks to the radius. Anywhere else it is made of searches for the k
//! nearest within the radius, and a query whose row comes back full is asked again with a larger k.

use std::ops::Range;

use super::corpus::Corpus;
use super::follow::replicas_for;
use super::forecast::forecast_excess;
use super::found::{Delivery, Found};
use super::nearest::nearest;
use crate::device::HOST_NAME;
use crate::host::{RadiusWalk, Task};
use crate::index::{Replica, Replicas, Rows};
use crate::model::{
    Error, Kept, NO_MATCH, QueryIndices, Report, Result, Results, Search, Strategy,
};
use crate::system::parallel;

/// The largest k that the fastest paths serve.
const FIRST_K: usize = 32;
const GROWTH: usize = 8;

const FIRST_CHUNK: usize = 256;
const ENTRIES_PER_SEARCH: usize = 1 << 24;

/// A result that is too large is counted up to this many matches, to give its size exactly.
const MOST_COUNTED: usize = 1 << 24;

const BYTES_PER_MATCH: usize = size_of::<usize>() + size_of::<f64>();

/// The matches of all the queries, one after another. Indices are rows of the whole index. A list that
/// is not [`Kept`] is empty.
#[derive(Clone, Debug)]
pub(crate) struct MatchLists {
    pub offsets: Vec<usize>,
    pub indices: Vec<usize>,
    pub distances: Vec<f64>,
    pub report: Report,
}

#[derive(Default)]
struct Lists {
    indices: Vec<usize>,
    distances: Vec<f64>,
}

/// The matches of a chunk of queries, in the order in which they were found.
struct Collected {
    lists: Lists,
    /// Where each query's start, and how many they are.
    starts: Vec<usize>,
    counts: Vec<usize>,
}

struct Collector<'a> {
    corpus: &'a Corpus,
    /// Those of the side that suits the search as a whole.
    replicas: &'a Replicas,
    queries: &'a Rows<'a>,
    search: Search<'a>,
    kept: Kept,
    limit: u64,
    /// The matches of the queries that are done. They are listed for as long as they fit.
    total: usize,
    lists: Lists,
    queries_done: usize,
    has_forecast: bool,
    report: Option<Report>,
}

/// The search's own k is not used. A result past the corpus's limit is refused.
pub(crate) fn within(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    kept: Kept,
) -> Result<MatchLists> {
    let (count, most_k, mask) =
        (queries.rows(), search.point_clouds.largest(), search.mask_of_listed()?);
    let search = Search {
        k: FIRST_K.min(most_k),
        mask: mask.as_deref().or(search.mask),
        only: None,
        ..search
    };
    let replicas = replicas_for(corpus, queries, &search)?;
    let limit = if kept == Kept::Counts { u64::MAX } else { corpus.devices.most_result_bytes() };
    let (total, lists, queries_done, has_forecast, report) = Default::default();
    let mut collector = Collector {
        corpus,
        replicas,
        queries,
        search,
        kept,
        limit,
        total,
        lists,
        queries_done,
        has_forecast,
        report,
    };
    let mut offsets = vec![0];

    let (mut chunk, mut k) = (0..FIRST_CHUNK.min(count), FIRST_K.min(most_k));
    let report = loop {
        let mut counts = collector.search_chunk(chunk.clone(), k)?;
        if !collector.fits(0) && collector.total > MOST_COUNTED {
            return Err(collector.too_large(0, 0));
        }
        counts.iter().for_each(|count| offsets.push(offsets[offsets.len() - 1] + count));
        if let Some(report) = collector.report.take_if(|_| chunk.end == count) {
            break report;
        }
        // The next chunk starts with a k that would have served most of this one.
        let usual = *counts.select_nth_unstable(chunk.len() * 9 / 10).1;
        k = (usual + usual / 4 + 1).max(FIRST_K).min(most_k);
        let length = (64 * chunk.len()).min(ENTRIES_PER_SEARCH / k).max(1);
        chunk = chunk.end..count.min(chunk.end + length);
    };
    if !collector.fits(0) {
        return Err(collector.too_large(0, 0));
    }
    let Lists { indices, distances } = collector.lists;
    Ok(MatchLists { offsets, indices, distances, report })
}

impl Lists {
    /// Adds room for so many matches to the lists that are kept, and gives it.
    fn grow(&mut self, kept: Kept, more: usize) -> Result<(&mut [usize], &mut [f64])> {
        fn grow<T: Clone + Default>(list: &mut Vec<T>, more: usize) -> Result<&mut [T]> {
            let start = list.len();
            list.try_reserve(more).map_err(|_| {
                let bytes = (start + more) * BYTES_PER_MATCH;
                let message = format!("the host has no room for a result of {bytes} bytes or more");
                Error::out_of_memory(message)
            })?;
            list.resize(start + more, T::default());
            Ok(&mut list[start..])
        }
        Ok((
            grow(&mut self.indices, if kept == Kept::Counts { 0 } else { more })?,
            grow(&mut self.distances, if kept == Kept::Matches { more } else { 0 })?,
        ))
    }

    fn append(&mut self, kept: Kept, indices: &[usize], distances: &[f64]) -> Result<()> {
        let (more_indices, more_distances) = self.grow(kept, indices.len())?;
        more_indices.copy_from_slice(&indices[..more_indices.len()]);
        more_distances.copy_from_slice(&distances[..more_distances.len()]);
        Ok(())
    }
}

impl Collector<'_> {
    fn fits(&self, more: usize) -> bool {
        ((self.total + more) as u64).saturating_mul(BYTES_PER_MATCH as u64) <= self.limit
    }

    /// Some queries that are not done are known to have `more` matches, or more still.
    fn too_large(&self, more: usize, their_queries: usize) -> Error {
        let (known, all_queries) = (self.total + more, self.queries.rows());
        let size = if self.queries_done == all_queries {
            format!("has {known} matches and takes {} bytes", known * BYTES_PER_MATCH)
        } else {
            let seen = self.queries_done + their_queries;
            let bytes = (known * BYTES_PER_MATCH) as f64 / seen as f64 * all_queries as f64;
            format!(
                "has at least {known} matches for {seen} of {all_queries} queries, which makes \
                 {bytes:.0} bytes in all at that rate"
            )
        };
        self.refusal(&size)
    }

    fn refusal(&self, size: &str) -> Error {
        Error::out_of_memory(format!(
            "the result {size}, and the limit is {} bytes; use a smaller radius or fewer queries, \
             or ask for the k nearest within the radius",
            self.limit
        ))
    }

    /// Looks ahead, once, when the search comes to a k that not every query could have.
    fn check_forecast(&mut self, k: usize) -> Result<()> {
        let allowed = (self.limit as f64 / BYTES_PER_MATCH as f64).max(MOST_COUNTED as f64);
        // The forecast sees a pair from both its ends.
        let ends = if self.kept == Kept::LaterIndices { 2.0 } else { 1.0 };
        let allowed = allowed * ends;
        if self.has_forecast || k as f64 * self.queries.rows() as f64 <= allowed {
            return Ok(());
        }
        self.has_forecast = true;
        let Some(matches) = forecast_excess(self.corpus, self.queries, self.search, allowed)?
        else {
            return Ok(());
        };
        let bytes = matches / ends * BYTES_PER_MATCH as f64;
        Err(self.refusal(&format!("takes {bytes:.0} bytes or more, by a sample of the queries")))
    }

    /// Lists the matches of the next queries, and gives their numbers.
    fn search_chunk(&mut self, chunk: Range<usize>, k: usize) -> Result<Vec<usize>> {
        self.check_forecast(k)?;
        if let ([Replica::Host(host)], Rows::Host(queries), None) =
            (&self.replicas.list[..], self.queries, self.search.periodic)
        {
            let (points, queries) =
                (host.source.points(), queries.points().slice_rows(chunk.clone()));
            // A walk needs no k, so where it wins at a small one it wins at any.
            let search = Search { k: k.min(FIRST_K), ..self.search.starting_at(chunk.start) };
            let task = Task { points, offset: 0, queries, search };
            if let Some(walk) = host.shard.radius_walk(task, self.queries.rows()) {
                return self.walk(&walk, Report::new(HOST_NAME.into(), Strategy::Pruned));
            }
        }
        let Collected { lists, starts, counts } = self.ask_with_growing_k(chunk, k)?;
        if self.fits(0) && self.kept != Kept::Counts {
            for span in starts.iter().zip(&counts).map(|(&start, count)| start..start + count) {
                let distances = lists.distances.get(span.clone()).unwrap_or_default();
                self.lists.append(self.kept, &lists.indices[span], distances)?;
            }
        }
        Ok(counts)
    }

    fn walk(&mut self, walk: &RadiusWalk<'_>, mut report: Report) -> Result<Vec<usize>> {
        let counts;
        (counts, report.rescored) = walk.count(self.kept)?;
        self.add_report(report);
        self.check_forecast(counts.iter().copied().max().unwrap_or(0))?;
        let more = counts.iter().sum();
        (self.total, self.queries_done) = (self.total + more, self.queries_done + counts.len());
        if self.fits(0) && self.kept != Kept::Counts {
            let (indices, distances) = self.lists.grow(self.kept, more)?;
            walk.list(self.kept, &counts, indices, distances)?;
        }
        Ok(counts)
    }

    fn add_report(&mut self, report: Report) {
        match &mut self.report {
            Some(earlier) => earlier.merge(&report),
            None => self.report = Some(report),
        }
    }

    fn ask_with_growing_k(&mut self, chunk: Range<usize>, mut k: usize) -> Result<Collected> {
        let (corpus, most_k) = (self.corpus, self.replicas.clouds.largest());
        let [starts, counts] = [(); 2].map(|()| vec![0; chunk.len()]);
        let mut found = Collected { lists: Lists::default(), starts, counts };
        let search = Search { k, ..self.search.starting_at(chunk.start) };
        let first =
            nearest(corpus, self.queries.slice(chunk.clone())?, search, Delivery::WithQueries)?;
        let rows: Vec<u32> = (chunk.start as u32..chunk.end as u32).collect();
        let mut full = self.collect(first, &rows, chunk.start, &mut found)?;

        while !full.is_empty() {
            let last_k = k;
            k = k.saturating_mul(GROWTH).min(most_k);
            self.check_forecast(k)?;
            let waiting = std::mem::take(&mut full);
            for piece in parallel::ranges(waiting.len(), ENTRIES_PER_SEARCH / k) {
                let unfinished = full.len() + waiting.len() - piece.start;
                let at_least = full.len() * k + (waiting.len() - piece.start) * last_k;
                // Any of a full row's matches may be an earlier point, which a pair does not keep.
                let at_least = if self.kept == Kept::Matches { at_least } else { 0 };
                if !self.fits(at_least) && self.total + at_least > MOST_COUNTED {
                    return Err(self.too_large(at_least, unfinished));
                }
                let rows = &waiting[piece];
                let listed = self.search.indices_of(rows);
                let search = Search { k, indices: QueryIndices::Listed(&listed), ..search };
                let again =
                    nearest(corpus, self.queries.select(rows)?, search, Delivery::WithQueries)?;
                full.extend(self.collect(again, rows, chunk.start, &mut found)?);
            }
        }
        Ok(found)
    }

    /// Keeps the rows that are complete, and returns the others.
    fn collect(
        &mut self,
        Found { held, report }: Found,
        rows: &[u32],
        first_row: usize,
        found: &mut Collected,
    ) -> Result<Vec<u32>> {
        let Results { indices, distances } = held.into_host()?;
        self.add_report(report);
        let (k, mut full, mut later) = (indices.ncols(), Vec::new(), Vec::new());
        let is_enough = k == self.replicas.clouds.largest();
        let indices = indices.as_slice().unwrap_or_default().chunks(k);
        let distances = distances.as_slice().unwrap_or_default().chunks(k);
        for ((&row, indices), distances) in rows.iter().zip(indices).zip(distances) {
            let count = indices.partition_point(|&index| index != NO_MATCH);
            if count == k && !is_enough {
                full.push(row);
                continue;
            }
            let mut matches = &indices[..count];
            if self.kept == Kept::LaterIndices {
                let own = self.search.query_index(row as usize);
                later.clear();
                later.extend(matches.iter().filter(|&&index| index > own));
                later.sort_unstable();
                matches = &later;
            }
            let at = row as usize - first_row;
            (found.starts[at], found.counts[at]) = (found.lists.indices.len(), matches.len());
            found.lists.append(self.kept, matches, distances)?;
            (self.total, self.queries_done) = (self.total + matches.len(), self.queries_done + 1);
        }
        Ok(full)
    }
}
