//! A search on the host, and how its queries and points are shared among threads.

use std::ops::Range;

use super::pairs::Measurer;
use crate::model::{Labels, Points, Result, Search, SharedRows, TOGETHER, vectorised};
use crate::system::parallel;

/// Queries, and a run of an index's points to search for them.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub points: Points<'a>,
    /// The index of the first of `points`. Results count from there.
    pub offset: usize,
    pub queries: Points<'a>,
    pub search: Search<'a>,
}

/// How some queries came out.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The pairs that the screen or the tree left, where that is known.
    pub candidates: u64,
    /// The pairs that were scored in f64.
    pub scored: u64,
    /// The queries without an answer, each with a radius to try next, in packed units.
    pub unsettled: Vec<(u32, f32)>,
}

/// Some ascending rows of a task's queries, with where the nearest go. A radius search has its harvest.
#[derive(Clone, Copy)]
pub(super) struct Assignment<'a> {
    pub task: Task<'a>,
    pub rows: &'a [u32],
    pub results: SharedRows<'a>,
    /// As many as the work is worth.
    pub threads: usize,
}

/// Queries of one cloud that one thread takes together.
pub(super) struct Chunk<'a> {
    pub cloud: usize,
    /// The cloud's rows among the task's points.
    pub points: Range<usize>,
    pub rows: &'a [u32],
    /// All of the cloud's queries.
    pub cloud_queries: usize,
    /// The threads that should share the points, since there are too few queries to share.
    pub threads: usize,
}

/// How a strategy likes its queries cut.
#[derive(Clone, Copy)]
pub(super) struct Chunking {
    pub most_queries: usize,
    /// The queries that its kernel takes at once.
    pub multiple: usize,
    /// The fewest points that are worth a thread of their own.
    pub least_points: usize,
    /// With fewer queries than this for each thread, the threads share the points.
    pub few_queries: usize,
}

impl Outcome {
    pub(super) fn join(outcomes: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        outcomes.into_iter().try_fold(Self::default(), |mut all, outcome| {
            let Self { candidates, scored, unsettled } = outcome?;
            (all.candidates, all.scored) = (all.candidates + candidates, all.scored + scored);
            all.unsettled.extend(unsettled);
            Ok(all)
        })
    }
}

impl<'a> Task<'a> {
    pub fn measurer(&self) -> Measurer<'a> {
        Measurer::new(self.search.space.metric, self.points, self.queries)
            .in_box(self.search.box_lengths)
    }

    pub(super) fn points_of(&self, cloud: usize) -> Range<usize> {
        let rows = self.search.point_clouds.rows(cloud);
        let within = |index: usize| index.saturating_sub(self.offset).min(self.points.rows());
        within(rows.start)..within(rows.end)
    }

    /// Whether a point of the query's cloud may be among its results.
    #[inline]
    pub(super) fn admits(&self, query: u32, point: usize) -> bool {
        self.search.admits(query as usize, self.offset + point)
    }

    /// Of the points from this one on that have their bit set, those that it admits.
    pub(super) fn admitted(&self, query: u32, first: usize, mut bits: u64) -> u64 {
        // A query's nearest points may all have the wrong label, and comparing all is then faster.
        if bits.count_ones() > 4 {
            let equal = |labels| self.with_own_label(labels, query, first);
            bits &= self.search.same_label.map_or(!0, equal)
                & !self.search.other_labels.map_or(0, equal);
        }
        let mut admitted = 0;
        while bits != 0 {
            let point = bits.trailing_zeros();
            admitted |= u64::from(self.admits(query, first + point as usize)) << point;
            bits &= bits - 1;
        }
        admitted
    }

    /// A bit for each point from this one on that has the query's label.
    fn with_own_label(&self, labels: Labels<'_>, query: u32, first: usize) -> u64 {
        let own = labels.queries[self.search.query_index(query as usize)];
        let points = &labels.points[self.offset + first..];
        vectorised(
            #[inline(always)]
            |_| {
                (0..64)
                    .zip(points)
                    .fold(0, |bits, (at, &label)| bits | u64::from(label == own) << at)
            },
        )
    }

    /// Cuts ascending rows where their cloud changes.
    pub(super) fn clouds<'r>(
        &self,
        mut rows: &'r [u32],
    ) -> impl Iterator<Item = (usize, &'r [u32])> {
        std::iter::from_fn(move || {
            let cloud = self.search.cloud_of(*rows.first()? as usize);
            let end = self.search.query_clouds.rows(cloud).end;
            let count = rows.partition_point(|&row| self.search.query_index(row as usize) < end);
            Some((cloud, rows.split_off(..count)?))
        })
    }
}

impl Chunk<'_> {
    /// Its points, cut for its threads.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let Range { start, end } = self.points;
        let length = (end - start).div_ceil(self.threads).next_multiple_of(TOGETHER);
        parallel::ranges(end - start, length)
            .map(|part| start + part.start..start + part.end)
            .collect()
    }
}

impl Chunking {
    /// For a strategy whose threads never share a query's points.
    pub const fn of_queries(most_queries: usize, multiple: usize) -> Self {
        Self { most_queries, multiple, least_points: usize::MAX, few_queries: 0 }
    }

    /// Cuts some rows of a task's queries for so many threads. Their clouds ascend.
    pub fn cut<'a>(self, task: &Task<'_>, rows: &'a [u32], all_threads: usize) -> Vec<Chunk<'a>> {
        let (Self { most_queries, multiple, least_points, few_queries }, count) =
            (self, rows.len());
        let mut chunks = Vec::new();
        for (cloud, rows) in task.clouds(rows) {
            let points = task.points_of(cloud);
            // Threads that shared so few queries would each have to read all the points.
            let are_few =
                rows.len() == count && count < all_threads * most_queries.min(few_queries);
            let threads =
                if are_few { all_threads.min(points.len() / least_points).max(1) } else { 1 };
            let shares = (all_threads / threads * rows.len()).div_ceil(count);
            let pieces = rows.len().div_ceil(most_queries).next_multiple_of(shares);
            let length = rows.len().div_ceil(pieces).next_multiple_of(multiple);
            chunks.extend(parallel::ranges(rows.len(), length).map(|range| Chunk {
                cloud,
                points: points.clone(),
                rows: &rows[range],
                cloud_queries: rows.len(),
                threads,
            }));
        }
        chunks
    }
}

impl<'a> Assignment<'a> {
    /// Gives each chunk to `work`, which reports the progress that it makes within the cloud.
    pub fn share_out(
        &self,
        chunking: Chunking,
        work: impl Fn(Chunk<'a>) -> Result<Outcome> + Sync,
    ) -> Result<Outcome> {
        let task = &self.task;
        let chunks = chunking.cut(task, self.rows, self.threads);
        Outcome::join(parallel::map_on(self.threads, chunks, |chunk| {
            let outside = task.points.rows() - chunk.points.len();
            task.search.progress.advance(chunk.rows.len(), outside)?;
            work(chunk)
        }))
    }
}
