//! Radius search, as searches for the k nearest within the radius. A query whose row comes back
//! full is asked again with a larger k.

use std::ops::Range;

use super::forecast::forecast_excess;
use super::found::Found;
use super::nearest::nearest;
use crate::index::{Replicas, Rows};
use crate::model::{Error, NO_MATCH, QueryIndices, Report, Result, Results, Search, parallel};

/// The largest k that the fastest paths serve.
pub(crate) const FIRST_K: usize = 32;
const GROWTH: usize = 8;

const FIRST_CHUNK: usize = 256;
const ENTRIES_PER_SEARCH: usize = 1 << 24;

/// A result that is too large is counted up to this many matches, to give its size exactly.
const MOST_COUNTED: usize = 1 << 24;

const BYTES_PER_MATCH: usize = size_of::<usize>() + size_of::<f64>();

/// The matches of all the queries, one after another. Indices are rows of the whole index.
#[derive(Clone, Debug)]
pub(crate) struct MatchLists {
    pub offsets: Vec<usize>,
    pub indices: Vec<usize>,
    pub distances: Vec<f64>,
    pub report: Report,
}

/// The matches of a chunk of queries, in the order in which they were found.
#[derive(Default)]
struct Collected {
    indices: Vec<usize>,
    distances: Vec<f64>,
    /// Where each query's are.
    spans: Vec<Range<usize>>,
}

struct Collector<'a> {
    replicas: &'a Replicas,
    queries: &'a Rows<'a>,
    search: Search<'a>,
    limit: u64,
    /// The matches of the queries that are done.
    total: usize,
    queries_done: usize,
    has_forecast: bool,
    report: Option<Report>,
}

/// The search's own k is not used. A result of more than `limit` bytes is refused.
pub(crate) fn within(
    replicas: &Replicas,
    queries: &Rows<'_>,
    search: Search<'_>,
    limit: u64,
) -> Result<MatchLists> {
    let (count, most_k) = (queries.rows(), replicas.clouds.largest());
    let mut collector = Collector {
        replicas,
        queries,
        search,
        limit,
        total: 0,
        queries_done: 0,
        has_forecast: false,
        report: None,
    };
    let (mut offsets, mut indices, mut distances) = (vec![0], Vec::new(), Vec::new());

    let (mut chunk, mut k) = (0..FIRST_CHUNK.min(count), FIRST_K.min(most_k));
    let report = loop {
        let found = collector.search_chunk(chunk.clone(), k)?;
        if collector.fits(0) {
            reserve(&mut indices, &mut distances, found.indices.len())?;
            for span in &found.spans {
                indices.extend_from_slice(&found.indices[span.clone()]);
                distances.extend_from_slice(&found.distances[span.clone()]);
                offsets.push(indices.len());
            }
        }
        if let Some(report) = collector.report.take_if(|_| chunk.end == count) {
            break report;
        }
        // The next chunk starts with a k that would have served most of this one.
        let mut counts: Vec<usize> = found.spans.iter().map(Range::len).collect();
        let usual = *counts.select_nth_unstable(chunk.len() * 9 / 10).1;
        k = (usual + usual / 4 + 1).max(FIRST_K).min(most_k);
        let length = (64 * chunk.len()).min(ENTRIES_PER_SEARCH / k).max(1);
        chunk = chunk.end..count.min(chunk.end + length);
    };
    if !collector.fits(0) {
        return Err(collector.too_large(0, 0));
    }
    Ok(MatchLists { offsets, indices, distances, report })
}

fn reserve(indices: &mut Vec<usize>, distances: &mut Vec<f64>, more: usize) -> Result<()> {
    indices.try_reserve(more).and_then(|()| distances.try_reserve(more)).map_err(|_| {
        let bytes = (indices.len() + more) * BYTES_PER_MATCH;
        Error::out_of_memory(format!("the host has no room for a result of {bytes} bytes or more"))
    })
}

impl Collector<'_> {
    fn fits(&self, more: usize) -> bool {
        ((self.total + more) * BYTES_PER_MATCH) as u64 <= self.limit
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
        if self.has_forecast || k as f64 * self.queries.rows() as f64 <= allowed {
            return Ok(());
        }
        self.has_forecast = true;
        let Some(matches) = forecast_excess(self.replicas, self.queries, self.search, allowed)?
        else {
            return Ok(());
        };
        let bytes = matches * BYTES_PER_MATCH as f64;
        Err(self.refusal(&format!("takes {bytes:.0} bytes or more, by a sample of the queries")))
    }

    fn search_chunk(&mut self, chunk: Range<usize>, mut k: usize) -> Result<Collected> {
        let (replicas, most_k) = (self.replicas, self.replicas.clouds.largest());
        self.check_forecast(k)?;
        let mut found = Collected { spans: vec![0..0; chunk.len()], ..Collected::default() };
        let search = Search { k, ..self.search.starting_at(chunk.start) };
        let first = nearest(replicas, self.queries.slice(chunk.clone())?, search)?;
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
                if !self.fits(at_least) && self.total + at_least > MOST_COUNTED {
                    return Err(self.too_large(at_least, unfinished));
                }
                let rows = &waiting[piece];
                let listed = self.search.indices_of(rows);
                let search = Search { k, indices: QueryIndices::Listed(&listed), ..search };
                let again = nearest(replicas, self.queries.select(rows)?, search)?;
                full.extend(self.collect(again, rows, chunk.start, &mut found)?);
            }
        }
        if !self.fits(0) && self.total > MOST_COUNTED {
            return Err(self.too_large(0, 0));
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
        match &mut self.report {
            Some(earlier) => earlier.merge(&report),
            None => self.report = Some(report),
        }
        let (k, mut full) = (indices.ncols(), Vec::new());
        let is_enough = k == self.replicas.clouds.largest();
        let indices = indices.as_slice().unwrap_or_default().chunks(k);
        let distances = distances.as_slice().unwrap_or_default().chunks(k);
        for ((&row, indices), distances) in rows.iter().zip(indices).zip(distances) {
            let count = indices.partition_point(|&index| index != NO_MATCH);
            if count == k && !is_enough {
                full.push(row);
                continue;
            }
            reserve(&mut found.indices, &mut found.distances, count)?;
            found.spans[row as usize - first_row] =
                found.indices.len()..found.indices.len() + count;
            found.indices.extend_from_slice(&indices[..count]);
            found.distances.extend_from_slice(&distances[..count]);
            (self.total, self.queries_done) = (self.total + count, self.queries_done + 1);
        }
        Ok(full)
    }
}
