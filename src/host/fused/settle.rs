//! Takes each chunk of queries to its answers, a set at a time.

use super::keys::Keys;
use super::lists::Lists;
use super::pass::Pass;
use super::queries::{Framing, Queries};
use super::reader::BLOCK;
use crate::host::finish::{Case, Originals, Provenance};
use crate::host::task::{Assignment, Chunk, Chunking, Outcome};
use crate::model::{Frame, Instructions, Result, SharedRows, TOGETHER};
use crate::plan::HostPlan;
use crate::system::parallel;

/// One thread's work on one chunk.
struct Settling<'a> {
    framing: &'a Framing<'a>,
    chunk: &'a Chunk<'a>,
    results: SharedRows<'a>,
    pass: Pass<'a>,
    queries: Queries,
    outcome: Outcome,
}

pub(in crate::host) fn search(assignment: &Assignment<'_>) -> Result<Outcome> {
    let (task, search) = (&assignment.task, &assignment.task.search);
    let (size, k) = (search.point_clouds.largest(), search.scanned_k());
    // Points that make one block are framed only once, so a set can be as small as the cache likes.
    let set = if size <= BLOCK {
        2 * TOGETHER
    } else {
        HostPlan::fused_set(size, search.space.columns, k)
    };
    let are_few = HostPlan::has_few_queries(assignment.rows.len(), search.space.columns);
    let chunking = Chunking {
        most_queries: ((1 << 27) / (size * search.space.columns)).clamp(set, 4096),
        multiple: if are_few { 1 } else { TOGETHER },
        least_points: 256 + 8 * k,
        // Threads that share the points each keep lists of their own, and read only their part.
        few_queries: if size / k >= 1024 { set / 2 } else { TOGETHER / 2 },
    };
    assignment.share_out(chunking, |chunk| {
        let framing = Framing::new(task, chunk.rows, Instructions::best());
        let (pass, (queries, outcome)) = (Pass::new(&framing), Default::default());
        let results = assignment.results;
        Settling { framing: &framing, chunk: &chunk, results, pass, queries, outcome }.settle(set)
    })
}

impl Settling<'_> {
    fn settle(mut self, set: usize) -> Result<Outcome> {
        let (Chunk { rows, points, threads, .. }, search) = (self.chunk, &self.framing.task.search);
        let has_keys = *threads == 1
            && !points.is_empty()
            && !search.has_filters()
            && !HostPlan::has_few_queries(rows.len(), search.space.columns)
            && HostPlan::keeps_keys(points.len(), search.scanned_k());
        let mut keys = has_keys.then(|| Keys::new(self.framing, points.clone()));
        // Wide rows would have left the cache by the time that they are measured.
        self.queries.keeps_originals = has_keys && set * search.space.columns <= 1 << 16;
        for rows in rows.chunks(set) {
            self.take_up(rows)?;
            match &mut keys {
                _ if self.queries.rows.is_empty() => {}
                Some(keys) if !self.queries.are_few() => self.by_keys(keys)?,
                _ => self.by_lists()?,
            }
        }
        self.pass.report()?;
        // What keys leave open are near ties, which lists have room for.
        (self.pass.counts, self.queries.keeps_originals) = (false, false);
        for rows in keys.iter().flat_map(|keys| keys.open.chunks(set)) {
            self.take_up(rows)?;
            self.by_lists()?;
        }
        Ok(self.outcome)
    }

    fn take_up(&mut self, rows: &[u32]) -> Result<()> {
        let suspects = self.queries.frame(self.framing, rows);
        self.give_up(suspects)
    }

    /// For queries that have no bound, or that have met a point with none.
    fn give_up(&mut self, rows: Vec<u32>) -> Result<()> {
        if !rows.is_empty() {
            self.framing.task.search.checked()?;
            self.outcome.unsettled.extend(rows.into_iter().map(|row| (row, f32::INFINITY)));
        }
        Ok(())
    }

    fn by_keys(&mut self, keys: &mut Keys<'_>) -> Result<()> {
        if !keys.fill(&mut self.pass, &self.queries)? {
            return self.give_up(self.queries.rows.clone());
        }
        self.outcome.scored += (self.queries.rows.len() * keys.ranks()) as u64;
        keys.judge(&self.queries, self.results)
    }

    fn by_lists(&mut self) -> Result<()> {
        let Some(mut cases) = self.list()? else { return self.give_up(self.queries.rows.clone()) };
        let crowded = cases.extract_if(.., |case| !case.candidates.is_complete);
        self.outcome.unsettled.extend(crowded.map(|case| (case.row, f32::INFINITY)));

        let (task, frame) = (*self.framing.task, &Frame { scale: 1.0, centre: Vec::new() });
        let provenance =
            Provenance { first_wave: task.search.k + 1, gain: 1.0, prefers_low_rows: false };
        let results = self.results;
        let prove = |cases| Originals { task, frame }.prove(cases, provenance, results);
        let share = cases.len().div_ceil(self.chunk.threads).max(1);
        let own = match share < cases.len() {
            true => Outcome::join(parallel::map(cases.chunks_mut(share).collect(), prove)),
            false => prove(&mut cases),
        }?;
        self.outcome.scored += own.scored;
        self.outcome.unsettled.extend(own.unsettled);
        Ok(())
    }

    /// `None` if a point has no bound.
    fn list(&mut self) -> Result<Option<Vec<Case>>> {
        let (framing, queries, points) = (self.framing, &self.queries, &self.chunk.points);
        let new = || Lists::new(framing, queries, points.len());
        if self.chunk.threads == 1 {
            return Ok(new().filled(&mut self.pass, points.clone())?.map(Lists::into_cases));
        }
        let parts = parallel::map(self.chunk.parts(), |part| {
            let mut pass = Pass::new(framing);
            let lists = new().filled(&mut pass, part)?;
            pass.report().map(|()| lists)
        });
        let parts = parts.into_iter().collect::<Result<Option<Vec<_>>>>()?;
        let joined = parts.into_iter().flatten().reduce(|mut all, part| {
            all.absorb(part);
            all
        });
        Ok(joined.map(Lists::into_cases))
    }
}
