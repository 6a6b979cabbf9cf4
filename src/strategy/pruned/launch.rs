//! One launch of a walk, and what came of it.

use std::ops::Range;

use super::lists::{Start, Unproven, finish_lists};
use crate::compute::{Buffer, Groups, Run};
use crate::index::Tree;
use crate::kernels::{WalkAlone, WalkTogether, walk_source};
use crate::model::{Error, Result};
use crate::plan::{TreePlan, WalkPlan, Walker};
use crate::strategy::finish::contract::{Finish, ResultSlots};
use crate::strategy::shard_search::ShardSearch;

/// The words of `Tallies` in `query.cl`: three counts, then those of leaves and of scored pairs.
pub(super) const TALLY_WORDS: usize = 3 + 2 * TreePlan::TALLIES;

/// What the launches for one chunk of queries share.
pub(super) struct Launcher<'a> {
    pub on: &'a ShardSearch<'a>,
    pub tree: &'a Tree,
    pub plan: TreePlan,
    /// Whether the queries are the tree's own points, which are in order already.
    pub are_own: bool,
    /// If not, their entries in the order of the curve.
    pub sorted: &'a Buffer,
    /// Whether the walks skip the boxes that a filter leaves empty.
    pub skips: bool,
    /// The encoded search, then the tallies, and then the extents if it `skips`.
    pub search: &'a Buffer,
    pub cut: &'a Buffer,
    pub retries: &'a Buffer,
    /// As [`WalkPlan::scratch_bytes`] orders them.
    pub scratch: [&'a Buffer; 3],
    /// Whether an earlier launch has left its tallies.
    pub has_tallied: bool,
}

pub(super) struct Launch {
    pub walk: WalkPlan,
    /// Whether `slots` are those of the retries, and not of the chunk's queries.
    pub are_retried: bool,
    pub slots: Range<usize>,
    pub most_steps: usize,
}

pub(super) struct Walked {
    /// The points that the queries looked at.
    pub pairs: u64,
    /// The queries that are left to another strategy.
    pub unsettled: Vec<u32>,
    /// How many are waiting in `retries`.
    pub retried: usize,
}

impl Launcher<'_> {
    /// The most queries for which the scratch has room in one launch.
    pub fn room_for(&self, walk: &WalkPlan) -> usize {
        let each = self.scratch.iter().zip(walk.scratch_bytes());
        let rooms = each.filter_map(|(buffer, bytes)| buffer.bytes().checked_div(bytes));
        rooms
            .fold((self.cut.bytes() / 4).min(self.retries.bytes() / size_of::<Start>()), usize::min)
    }

    pub fn walk(
        &mut self,
        run: &mut Run<'_>,
        launch: &Launch,
        finish: &mut dyn Finish,
    ) -> Result<Walked> {
        let tally_offset = self.on.encoded_bytes();
        if std::mem::replace(&mut self.has_tallied, true) {
            run.queue.write(self.search, tally_offset, &[0; TALLY_WORDS * 4])?;
        }
        // A kernel that lists its points writes no results, so any buffer stands in for them.
        let unused = ResultSlots { indices: self.cut, distances: self.cut };
        self.enqueue(run, launch, finish.results().unwrap_or(unused))?;

        let first = self.on.encoded.len();
        let tallies: Vec<u32> = run.read_range(self.search, first..first + TALLY_WORDS)?;
        let (cut, retried, contradicted) = (tallies[0] as usize, tallies[1] as usize, tallies[2]);
        if contradicted > 0 {
            return Err(Error::wrong_bound());
        }
        let total = |counts: &[u32]| counts.iter().copied().map(u64::from).sum::<u64>();
        let (leaves, scored) = tallies[3..].split_at(TreePlan::TALLIES);
        let pairs = total(leaves) * TreePlan::LEAF as u64;
        run.report.rescored += total(scored);
        let Some(on_host) = finish.on_host() else {
            return Ok(Walked { pairs, unsettled: run.read(self.cut, cut)?, retried });
        };

        let lists = (self.scratch[0], launch.slots.len());
        let Unproven { cut: mut unsettled, mut retries } =
            finish_lists(run, &launch.walk, lists, on_host)?;
        if launch.are_retried {
            unsettled.extend(retries.drain(..).map(|[query, ..]| query));
        } else if !retries.is_empty() {
            run.write(self.retries, &retries)?;
        }
        Ok(Walked { pairs, unsettled, retried: retries.len() })
    }

    fn enqueue(&self, run: &mut Run<'_>, launch: &Launch, results: ResultSlots<'_>) -> Result<()> {
        let &Self { on, tree, are_own, search, cut, retries, .. } = self;
        let &Launch { walk, are_retried, ref slots, most_steps } = launch;
        let [lists, key_space, row_space] = self.scratch;
        let source = walk_source(run.limits(), on.measured(), walk.walker, self.skips);
        let (points, program) = (on.points(), run.program(&source)?);
        if let Walker::Item(_) = walk.walker {
            let kernel = WalkAlone {
                points: &points.buffer,
                queries: on.queries.buffer,
                frame: &points.frame,
                entries: self.sorted,
                search,
                coordinates: &tree.coordinates,
                rows: &tree.rows,
                leaf_keys: &tree.leaf_keys,
                boxes: &tree.boxes,
                contents: &tree.contents,
                indices: results.indices,
                distances: results.distances,
                lists,
                cut,
                tally_space: search,
                tallies_at: on.encoded.len(),
                are_own,
                first: slots.start,
                end: slots.end,
                depth: self.plan.depth,
                k: on.search.k,
                kept: walk.kept,
                most_steps,
                radius: on.search.radius,
            };
            return run.launch_items("walk", &program, slots.len(), &kernel);
        }
        let kernel = WalkTogether {
            points: &points.buffer,
            queries: on.queries.buffer,
            frame: &points.frame,
            entries: self.sorted,
            search,
            coordinates: &tree.coordinates,
            rows: &tree.rows,
            leaf_keys: &tree.leaf_keys,
            boxes: &tree.boxes,
            contents: &tree.contents,
            indices: results.indices,
            distances: results.distances,
            lists,
            key_space,
            row_space,
            cut,
            retries,
            tally_space: search,
            tallies_at: on.encoded.len(),
            are_own,
            are_retried,
            first: slots.start,
            depth: self.plan.depth,
            kept: walk.kept,
            room: walk.room,
            most_steps,
            radius: on.search.radius,
        };
        let groups = Groups { count: slots.len(), entries: walk.group_entries() };
        run.launch_groups("walk", &program, groups, &kernel)
    }
}
