//! The tree as a source of pairs for a radius search. A party of queries goes down it together, as in
//! `cl/pruned/within.cl`, and each member measures the points that are staged near the party.

use super::allowed::{Allowed, AllowedByCloud};
use super::build::Tree;
use super::order::{CHUNKING, in_order};
use super::party::{Company, Limits, MOST_MEMBERS, Member, Party};
use super::stage::Stage;
use super::sums::Yardstick;
use crate::host::all_pairs::{at_most, lanes_where, set_bits};
use crate::host::norms::with_norm;
use crate::host::taker::Taker;
use crate::host::task::{Assignment, Chunk, Chunking, Outcome, Task};
use crate::model::{Column, Consumer, Entry, NO_ROW, Result, TOGETHER, reserve};

const PAIRS_PER_LOOK: u64 = 1 << 24;

/// The points that are staged before they are measured, unless each query's matches are wanted at once.
const STAGED_AT_ONCE: usize = 512;

struct Walker<'a, Add> {
    task: &'a Task<'a>,
    yardstick: Yardstick<'a, Add>,
    taker: Taker<'a>,
    /// Whether a box that lies wholly within the radius may be taken as one.
    takes_boxes: bool,
    is_filtered: bool,
    /// Those of each bin.
    steps: Vec<Limits>,
    /// A count may stop past this.
    enough: usize,
    /// Where the points unite among themselves, each one's position in its tree. It meets only those after it.
    positions: &'a [u32],
    company: Company,
    stage: Stage,
    /// The nodes that are still to be entered, each as its level and its number.
    stack: Vec<(usize, usize)>,
    /// One member's matches, and their sums.
    points: Vec<u32>,
    sums: Vec<f64>,
    entries: Vec<Entry>,
    pairs: u64,
}

pub(in crate::host) fn consume(assignment: &Assignment<'_>, trees: &[Tree]) -> Result<Outcome> {
    let Assignment { task, rows, .. } = assignment;
    let are_own = (task.search.is_mutual || task.search.skips_self)
        && rows.len() == task.search.point_clouds.total_rows()
        && rows.len() == task.points.rows();
    let placed =
        || trees.iter().flat_map(|tree| (0..).zip(&tree.rows)).filter(|(_, row)| **row != NO_ROW);
    let ordered =
        if are_own { placed().map(|(_, &row)| row).collect() } else { in_order(task, rows) };
    let mut positions = Vec::new();
    let unites = task.search.harvest.is_some_and(|harvest| harvest.consumer == Consumer::Unions);
    if are_own && unites && task.search.is_mutual {
        positions.resize(rows.len(), 0);
        placed().for_each(|(position, &row)| positions[row as usize] = position);
    }
    let (allowed, chunking) =
        (AllowedByCloud::new(task, trees), Chunking { multiple: MOST_MEMBERS, ..CHUNKING });
    Assignment { rows: &ordered, ..*assignment }.share_out(chunking, |chunk| {
        with_norm!(task.search.space.norm(), add => {
            let yardstick = Yardstick::new(&trees[chunk.cloud], &task.search, add);
            Walker::new(task, yardstick, &positions)?.walk_each(&chunk, &allowed, are_own)
        })
    })
}

impl<'a, Add: Fn(f64, f64) -> f64> Walker<'a, Add> {
    #[inline(always)]
    fn new(
        task: &'a Task<'a>,
        yardstick: Yardstick<'a, Add>,
        positions: &'a [u32],
    ) -> Result<Self> {
        let (search, taker) = (&task.search, Taker::new(task)?);
        let is_unfiltered = !search.has_filters() && !search.takes_later;
        let (takes_boxes, radii, enough) = match taker.consumer {
            Consumer::Counts { enough } => (is_unfiltered, &[][..], enough as usize),
            Consumer::Bins(radii) => (is_unfiltered && !search.skips_self, radii, usize::MAX),
            Consumer::Unions => {
                (!positions.is_empty() && search.first_labels().is_none(), &[][..], usize::MAX)
            }
            Consumer::Matches | Consumer::Pairs { .. } => (false, &[][..], usize::MAX),
        };
        let steps = radii
            .iter()
            .map(|&radius| [yardstick.sure_limit_of(radius), yardstick.limit_of(radius)])
            .collect();
        let (company, (stage, stack, points, sums, entries, pairs)) =
            (Company::new(task.points.columns()), Default::default());
        Ok(Self {
            task,
            yardstick,
            taker,
            takes_boxes,
            is_filtered: search.has_filters(),
            steps,
            enough,
            positions,
            company,
            stage,
            stack,
            points,
            sums,
            entries,
            pairs,
        })
    }

    #[inline(always)]
    fn walk_each(
        mut self,
        chunk: &Chunk<'_>,
        by_cloud: &AllowedByCloud,
        are_own: bool,
    ) -> Result<Outcome> {
        let (task, tree, mut unreported, mut next_look) =
            (self.task, self.yardstick.tree, 0, PAIRS_PER_LOOK);
        for rows in chunk.rows.chunks(MOST_MEMBERS) {
            self.company.call((task, &self.yardstick), rows, &chunk.points);
            let mut done = 0;
            while done < self.company.members.len() && !tree.levels.is_empty() {
                let party = self.company.party_from(task, done, are_own);
                self.walk(&party, by_cloud.get(task, tree, chunk.cloud, self.pairs))?;
                done = party.members.end;
            }
            self.taker.end_queries(rows.len());
            unreported += rows.len();
            if self.pairs >= next_look {
                next_look = self.pairs + PAIRS_PER_LOOK;
                task.search
                    .progress
                    .advance(std::mem::take(&mut unreported), chunk.points.len())?;
            }
        }
        self.taker.hand_in()?;
        task.search.progress.advance(unreported, chunk.points.len())?;
        Ok(Outcome { scored: self.pairs, ..Outcome::default() })
    }

    #[inline(always)]
    fn walk(&mut self, party: &Party, allowed: Option<&Allowed>) -> Result<()> {
        let (tree, [sure, limit], members) =
            (self.yardstick.tree, party.limits, party.members.clone());
        let [first, last] = [members.start, members.end - 1].map(|at| {
            self.positions.get(self.company.members[at].row as usize).map_or(0, |&own| own as usize)
        });
        self.yardstick.aim_from(&self.company.sides, limit);
        self.stack.clear();
        self.stack.push((tree.levels.len() - 1, 0));
        while let Some((level, node)) = self.stack.pop() {
            let near = self.yardstick.least_sums(
                self.company.sides.iter().copied(),
                self.yardstick.corners(level, node),
            );
            let mut open = at_most(&near, limit) & from_position(first, level + 1, node);
            open &= match allowed {
                Some(allowed) => allowed.children(level, node, party.label),
                None => (1 << tree.levels[level].nodes[node].children) - 1,
            };
            self.stage.make_room()?;
            if self.takes_boxes {
                let far = self.yardstick.greatest_sums(
                    self.company.sides.iter().copied(),
                    self.yardstick.corners(level, node),
                );
                for lane in set_bits(open & at_most(&far, sure)) {
                    let is_taken =
                        self.take_box((party, last), (level, node, lane), [near[lane], far[lane]]);
                    open &= !(u32::from(is_taken) << lane);
                }
            }
            if level > 0 {
                self.stack.extend(set_bits(open).map(|lane| (level - 1, node * TOGETHER + lane)));
                continue;
            }
            for leaf in set_bits(open).map(|lane| node * TOGETHER + lane) {
                let points = self.yardstick.leaf(leaf).iter().map(|column| [column; 2]);
                let near = self.yardstick.least_sums(self.company.sides.iter().copied(), points);
                let rows = &tree.rows.as_chunks::<TOGETHER>().0[leaf];
                for lane in set_bits(at_most(&near, limit) & from_position(first, 0, leaf)) {
                    self.stage.add(rows[lane], leaf * TOGETHER + lane);
                }
                self.pairs += TOGETHER as u64;
            }
            if self.stage.len() >= STAGED_AT_ONCE
                && !self.taker.consumer.lists()
                && self.measure_staged(party)?
            {
                break;
            }
        }
        self.measure_staged(party)?;
        for at in members {
            let Member { row, skipped, counted, .. } = self.company.members[at];
            self.taker
                .count(row, counted - usize::from(self.counts_self() && skipped != NO_ROW))?;
        }
        Ok(())
    }

    /// A whole box may hold a query's own point, so that is counted wherever it lies, and taken off again.
    #[inline(always)]
    fn counts_self(&self) -> bool {
        self.takes_boxes && matches!(self.taker.consumer, Consumer::Counts { .. })
    }

    /// Takes a child that lies wholly within the radius of every member, if the consumer can. `last` is the
    /// position of the last of them.
    #[inline(always)]
    fn take_box(
        &mut self,
        (party, last): (&Party, usize),
        (level, node, lane): (usize, usize, usize),
        [near, far]: [f64; 2],
    ) -> bool {
        let own = &self.yardstick.tree.levels[level].nodes[node];
        if self.taker.consumer == Consumer::Unions {
            // Points that are all within the radius of each other are one cluster, so one stands for all.
            let (start, point) =
                ((node * TOGETHER + lane) << (4 * level + 4), own.first_rows[lane]);
            let is_one = start > last
                && self.yardstick.sum_across_box(level, node, lane) <= party.limits[0]
                && self.task.admits(self.company.members[party.members.start].row, point as usize);
            if is_one {
                self.stage.add(point, start);
            }
            return is_one;
        }
        if !self.steps.is_empty() {
            let bin = self.steps.partition_point(|step| step[1] < near);
            if far > self.steps[bin][0] {
                return false;
            }
            self.taker.bins[bin] += u64::from(own.sizes[lane]) * party.members.len() as u64;
        }
        let members = &mut self.company.members[party.members.clone()];
        members.iter_mut().for_each(|member| member.counted += own.sizes[lane] as usize);
        true
    }

    /// Gives the consumer each member's matches among the staged points. It says whether all have enough.
    #[inline(always)]
    fn measure_staged(&mut self, party: &Party) -> Result<bool> {
        let (consumer, layout) = (self.taker.consumer, (self.yardstick.tree, self.yardstick.axes));
        let forest = self.taker.forest.map(|forest| (forest, self.task.offset as u32));
        let length = self.stage.len() + TOGETHER;
        self.stage.lay_out(layout, matches!(consumer, Consumer::Pairs { .. }), forest)?;
        if let Some(more) = length.checked_sub(self.points.len()) {
            reserve(&mut self.points, more).and(reserve(&mut self.sums, more))?;
            self.points.resize(length, 0);
            self.sums.resize(length, 0.0);
        }
        for at in party.members.clone() {
            let member = self.company.members[at];
            if member.counted <= self.enough {
                let (gathered, lane) = self.company.values(&member);
                self.yardstick.take_query(gathered, lane);
                self.company.members[at].counted += self.measure(member)?;
            }
        }
        Ok(self.company.members[party.members.clone()]
            .iter()
            .all(|each| each.counted > self.enough))
    }

    /// A bit for each point of a staged block that is a match, and their sums.
    #[inline(always)]
    fn matches_in(&mut self, block: usize, member: &Member) -> (u32, Column) {
        let (axes, points) = (self.yardstick.axes, &self.stage.rows[block]);
        let sums = self.yardstick.sums_to_points(&self.stage.columns[block * axes..][..axes]);
        let Member { row, radius, limits: [sure, limit], least_row, skipped, .. } = *member;
        let is_wanted = |point| (point >= least_row) & (point != skipped) & (point != NO_ROW);
        let mut matches = at_most(&sums, limit) & lanes_where(|lane| is_wanted(points[lane]));
        if matches & !at_most(&sums, sure) != 0 {
            matches &= at_most(&self.yardstick.distances(sums), radius);
        }
        for lane in set_bits(if self.is_filtered { matches } else { 0 }) {
            matches &= !(u32::from(!self.task.admits(row, points[lane] as usize)) << lane);
        }
        (matches, sums)
    }

    /// Returns the matches that it has not listed.
    #[inline(always)]
    fn measure(&mut self, mut member: Member) -> Result<usize> {
        let (consumer, blocks, mut counted) = (self.taker.consumer, self.stage.rows.len(), 0);
        self.pairs += (blocks * TOGETHER) as u64;
        if self.counts_self() {
            member.skipped = NO_ROW;
        }
        if let Some(forest) = self.taker.forest {
            let mut root = forest.root_of(self.task.search.query_index(member.row as usize) as u32);
            for block in 0..blocks {
                let matches = self.matches_in(block, &member).0;
                let roots = &mut self.stage.roots[block];
                for lane in set_bits(matches & lanes_where(|lane| roots[lane] != root)) {
                    root = forest.unite(root, roots[lane]);
                    roots[lane] = root;
                }
                counted += matches.count_ones() as usize;
            }
            return Ok(counted);
        }
        if let Consumer::Counts { .. } = consumer {
            for block in 0..blocks {
                counted += self.matches_in(block, &member).0.count_ones() as usize;
            }
            return Ok(counted);
        }

        let (is_by_row, wants_sums) =
            (matches!(consumer, Consumer::Pairs { .. }), self.taker.wants_distances());
        let first = self
            .stage
            .rows
            .partition_point(|rows| is_by_row && rows[TOGETHER - 1] < member.least_row);
        // Which points are matches is as good as random, so one loop goes through those of several blocks.
        for first in (first..blocks).step_by(4) {
            let (mut matches, mut sums) = (0_u64, [[0.0; TOGETHER]; 4]);
            for (nth, block) in (first..blocks).take(4).enumerate() {
                let own;
                (own, sums[nth]) = self.matches_in(block, &member);
                matches |= u64::from(own) << (nth * TOGETHER);
            }
            let rows = self.stage.rows[first..].as_flattened();
            while matches != 0 {
                let at = matches.trailing_zeros() as usize;
                self.points[counted] = rows[at];
                if wants_sums {
                    self.sums[counted] = sums.as_flattened()[at];
                }
                (counted, matches) = (counted + 1, matches & (matches - 1));
            }
        }
        if !wants_sums {
            return self.taker.take_ascending(member.row, &self.points[..counted]).map(|()| 0);
        }
        for sums in &mut self.sums.as_chunks_mut().0[..counted.div_ceil(TOGETHER)] {
            *sums = self.yardstick.distances(*sums);
        }
        if !consumer.lists() {
            self.taker.add_to_bins(&self.sums[..counted]);
            return Ok(counted);
        }
        self.entries.clear();
        reserve(&mut self.entries, counted)?;
        let measured = self.sums.iter().zip(&self.points[..counted]);
        self.entries
            .extend(measured.map(|(&distance, &point)| Entry::new(distance, point as usize)));
        self.taker.take_entries(member.row, &mut self.entries).map(|()| 0)
    }
}

/// A bit for each child of a node, so many levels above the points, that has this position or a later one.
#[inline(always)]
fn from_position(position: usize, height: usize, node: usize) -> u32 {
    u32::MAX << (position >> (4 * height)).saturating_sub(node * TOGETHER).min(TOGETHER)
}
