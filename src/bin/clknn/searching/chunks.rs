//! Searches a chunk of queries at a time, so that the whole result is never in memory.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use anyhow::Result;
use clknn::{Clusters, Counts, ErrorKind, Matches, Neighbours, Pairs, Query, Report};

use super::progress::Progress;

/// The size of one chunk's results. Points that stream cross the bus once for each chunk.
const CHUNK_BYTES: u64 = 256 << 20;
const BYTES_PER_MATCH: u64 = size_of::<(usize, f64)>() as u64;

/// The fewest queries from which to judge how many matches the later ones will have.
const SAMPLE_ROWS: usize = 256;

/// Queries in a sparse region say little about the next, so a chunk grows only so much.
const GROWTH: usize = 16;

/// What is wanted of the points within a radius, which may be infinite.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub kind: Kind,
    pub radius: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Nearest(usize),
    Matches,
    Counts,
    Pairs {
        has_distances: bool,
    },
    /// With `min_points`.
    Clusters(usize),
}

impl Wanted {
    pub fn nearest(k: usize) -> Self {
        Self { kind: Kind::Nearest(k), radius: f64::INFINITY }
    }

    /// Whether only the search can tell the size of its result.
    fn has_lists(self) -> bool {
        matches!(self.kind, Kind::Matches | Kind::Pairs { .. })
    }

    pub fn k(self) -> Option<usize> {
        if let Kind::Nearest(k) = self.kind { Some(k) } else { None }
    }
}

pub enum Found {
    Nearest(Neighbours),
    Matches(Matches),
    Counts(Counts),
    /// With whether they have distances.
    Pairs(Pairs, bool),
    Clusters(Clusters),
}

impl Found {
    fn report(&self) -> &Report {
        match self {
            Self::Nearest(found) => found.report(),
            Self::Matches(found) => found.report(),
            Self::Counts(found) => found.report(),
            Self::Pairs(found, _) => found.report(),
            Self::Clusters(found) => found.report(),
        }
    }

    /// The length of its lists, if that was not known beforehand.
    pub fn listed(&self) -> Option<usize> {
        match self {
            Self::Matches(found) => Some(found.indices().len()),
            Self::Pairs(found, _) => Some(found.indices().nrows()),
            Self::Nearest(_) | Self::Counts(_) | Self::Clusters(_) => None,
        }
    }
}

pub struct Chunks {
    pub wanted: Wanted,
    pub queries: usize,
    /// The most matches that one query can have.
    pub cloud_size: usize,
    pub memory_limit: Option<u64>,
}

impl Chunks {
    /// Hands `write` each chunk's results with its first query's row. There is always one chunk.
    ///
    /// `progress` outlives the queries, which call it.
    pub fn search<'a>(
        &self,
        progress: &'a Progress,
        new_query: impl Fn() -> Query<'a>,
        mut write: impl FnMut(usize, &Found) -> Result<()>,
    ) -> Result<(Report, Duration)> {
        let (mut first, mut length) = (0, self.first_length());
        let (mut report, mut time) = (None::<Report>, Duration::ZERO);
        loop {
            let rows = first..self.queries.min(first + length);
            let started = Instant::now();
            let found = self.search_rows(new_query(), rows.clone(), progress);
            time += started.elapsed();
            let found = match found {
                // The library limits the matches of one call, and only a search can count them.
                Err(error) if error.kind() == ErrorKind::OutOfMemory && self.wanted.has_lists() => {
                    if rows.len() <= 1 {
                        return Err(anyhow::Error::new(error).context(format!("query {first}")));
                    }
                    log::debug!("queries {rows:?} are too many at once: {error}");
                    length = rows.len().div_ceil(GROWTH);
                    continue;
                }
                found => found?,
            };
            progress.suspend(|| write(first, &found))?;

            report.iter_mut().for_each(|report| report.merge(found.report()));
            let so_far = report.get_or_insert_with(|| found.report().clone());
            if rows.end == self.queries {
                return Ok((so_far.clone(), time));
            }
            if let Some(listed) = found.listed() {
                let matches_each = listed / rows.len() + 1;
                length = self.length_for(matches_each).min(GROWTH * rows.len());
            }
            first = rows.end;
        }
    }

    pub fn are_one_search(&self) -> bool {
        self.queries <= self.first_length()
    }

    fn first_length(&self) -> usize {
        match self.wanted.kind {
            Kind::Nearest(k) => self.length_for(k),
            Kind::Counts => self.length_for(1),
            Kind::Clusters(_) => self.queries,
            Kind::Matches | Kind::Pairs { .. } => self.length_for(self.cloud_size).max(SAMPLE_ROWS),
        }
    }

    /// The number of queries that fill a chunk.
    fn length_for(&self, matches_each: usize) -> usize {
        let bytes = match self.memory_limit {
            Some(limit) if self.wanted.k().is_none() => CHUNK_BYTES.min(limit / 2),
            _ => CHUNK_BYTES,
        };
        ((bytes / BYTES_PER_MATCH) as usize / matches_each).max(1)
    }

    fn search_rows<'a>(
        &self,
        query: Query<'a>,
        rows: Range<usize>,
        progress: &'a Progress,
    ) -> clknn::Result<Found> {
        let (first, length, total) = (rows.start as f64, rows.len() as f64, self.queries as f64);
        let query = query.rows(rows).on_progress(move |share| {
            progress.set((first + share * length) / total);
            ControlFlow::Continue(())
        });
        let Wanted { kind, radius } = self.wanted;
        match kind {
            Kind::Nearest(k) => query.max_distance(radius).nearest(k).map(Found::Nearest),
            Kind::Matches => query.within(radius).map(Found::Matches),
            Kind::Counts => query.count(radius).map(Found::Counts),
            Kind::Pairs { has_distances } => {
                let pairs = if has_distances { Query::pairs_with_distances } else { Query::pairs };
                pairs(query, radius).map(|found| Found::Pairs(found, has_distances))
            }
            Kind::Clusters(min_points) => query.clusters(radius, min_points).map(Found::Clusters),
        }
    }
}
