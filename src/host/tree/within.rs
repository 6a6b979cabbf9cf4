//! The tree as a source of pairs for a radius search. Each query walks to its radius once.

use super::allowed::{Allowed, AllowedByCloud};
use super::build::Tree;
use super::order::{CHUNKING, in_order};
use super::sums::Gauge;
use crate::host::all_pairs::{at_most, set_bits};
use crate::host::gather::{gather, group_from};
use crate::host::norms::with_norm;
use crate::host::taker::Taker;
use crate::host::task::{Assignment, Chunk, Outcome, Task};
use crate::model::{Column, Consumer, Entry, NO_ROW, Result, TOGETHER, reserve};

const PAIRS_PER_LOOK: u64 = 1 << 24;

/// A leaf that reaches over more bins than this has each of its points put in its own.
const MOST_BINS_IN_LEAF: usize = 12;

/// Sums up to the first are within a radius, and those past the second are not.
type Limits = [f64; 2];

struct Walker<'a, Add> {
    task: &'a Task<'a>,
    gauge: Gauge<'a, Add>,
    taker: Taker<'a>,
    /// Whether a box that lies wholly within the radius may be taken as one.
    takes_boxes: bool,
    /// Those of each bin.
    steps: Vec<Limits>,
    /// The nodes that are still to be entered, each as its level and its number.
    stack: Vec<(usize, usize)>,
    query: Query,
    /// The matches that are not listed, and those that are, at the start of their lists.
    counted: usize,
    listed: usize,
    points: Vec<u32>,
    sums: Vec<f64>,
    entries: Vec<Entry>,
    pairs: u64,
}

#[derive(Clone, Copy, Default)]
struct Query {
    row: u32,
    radius: f64,
    limits: Limits,
    /// It takes the points from this row and this position on, but for one.
    least_row: u32,
    least_position: usize,
    skipped: u32,
}

pub(in crate::host) fn consume(assignment: &Assignment<'_>, trees: &[Tree]) -> Result<Outcome> {
    let Assignment { task, rows, .. } = assignment;
    // Points that unite among themselves go in the tree's order, and each meets only those after it.
    let are_all =
        rows.len() == task.search.point_clouds.total_rows() && rows.len() == task.points.rows();
    let unites = task.search.harvest.is_some_and(|harvest| harvest.consumer == Consumer::Unions);
    let (mut ordered, mut positions) = (Vec::new(), Vec::new());
    if unites && are_all && task.search.is_mutual {
        positions.resize(rows.len(), 0);
        for (position, &row) in trees.iter().flat_map(|tree| (0..).zip(&tree.rows)) {
            if row != NO_ROW {
                ordered.push(row);
                positions[row as usize] = position;
            }
        }
    } else {
        ordered = in_order(task, rows);
    }
    let allowed = AllowedByCloud::new(task, trees);
    Assignment { rows: &ordered, ..*assignment }.share_out(CHUNKING, |chunk| {
        with_norm!(task.search.space.norm(), add => {
            walk_each(task, &chunk, Gauge::new(&trees[chunk.cloud], &task.search, add), (&allowed, &positions))
        })
    })
}

#[inline(always)]
fn walk_each<'a>(
    task: &'a Task<'a>,
    chunk: &Chunk<'_>,
    gauge: Gauge<'a, impl Fn(f64, f64) -> f64>,
    (by_cloud, positions): (&AllowedByCloud, &[u32]),
) -> Result<Outcome> {
    let (search, tree, taker) = (&task.search, gauge.tree, Taker::new(task)?);
    let is_unfiltered = !search.has_filters() && !search.takes_later;
    let (takes_boxes, radii) = match taker.consumer {
        Consumer::Counts { .. } => (is_unfiltered, &[][..]),
        Consumer::Bins(radii) => (is_unfiltered && !search.skips_self, radii),
        Consumer::Unions => (!positions.is_empty() && search.first_labels().is_none(), &[][..]),
        Consumer::Matches | Consumer::Pairs { .. } => (false, &[][..]),
    };
    let steps =
        radii.iter().map(|&radius| [gauge.sure_limit_of(radius), gauge.limit_of(radius)]).collect();
    let (stack, counted, listed, points, sums, entries, pairs) = Default::default();
    let query = Query { radius: f64::NAN, ..Query::default() };
    let mut walker = Walker {
        task,
        gauge,
        taker,
        takes_boxes,
        steps,
        stack,
        query,
        counted,
        listed,
        points,
        sums,
        entries,
        pairs,
    };
    let (mut gathered, mut unreported, mut next_look) =
        (vec![[0.0; TOGETHER]; task.points.columns()], 0, PAIRS_PER_LOOK);
    for rows in chunk.rows.chunks(TOGETHER) {
        gather(task.queries, &group_from(rows.iter().map(|&row| row as usize)), 0, &mut gathered);
        for (lane, &row) in rows.iter().enumerate() {
            walker.taker.end_queries(1);
            if !tree.levels.is_empty() && !search.radius_of(row as usize).is_nan() {
                walker.gauge.take_query(&gathered, lane);
                walker.start(
                    row,
                    positions.get(row as usize).map_or(0, |&own| own as usize + 1),
                    chunk,
                );
                walker.walk(by_cloud.get(task, tree, chunk.cloud, walker.pairs))?;
                walker.hand_over()?;
            }
        }
        unreported += rows.len();
        if walker.pairs >= next_look {
            next_look = walker.pairs + PAIRS_PER_LOOK;
            search.progress.advance(std::mem::take(&mut unreported), chunk.points.len())?;
        }
    }
    walker.taker.hand_in()?;
    search.progress.advance(unreported, chunk.points.len())?;
    Ok(Outcome { scored: walker.pairs, ..Outcome::default() })
}

impl<Add: Fn(f64, f64) -> f64> Walker<'_, Add> {
    #[inline(always)]
    fn start(&mut self, row: u32, least_position: usize, chunk: &Chunk<'_>) {
        let Task { search, offset, .. } = self.task;
        let (radius, index) = (search.radius_of(row as usize), search.query_index(row as usize));
        let limits = match radius == self.query.radius {
            true => self.query.limits,
            false => [self.gauge.sure_limit_of(radius), self.gauge.limit_of(radius)],
        };
        let own = index
            .checked_sub(*offset)
            .filter(|own| search.skips_self && chunk.points.contains(own));
        let skipped = own.map_or(NO_ROW, |own| own as u32);
        let least_row =
            if search.takes_later { (index + 1).saturating_sub(*offset) as u32 } else { 0 };
        self.query = Query { row, radius, limits, least_row, least_position, skipped };
        self.gauge.aim(limits[1]);
        (self.counted, self.listed) = (0, 0);
    }

    #[inline(always)]
    fn walk(&mut self, allowed: Option<&Allowed>) -> Result<()> {
        let (tree, label) = (self.gauge.tree, Allowed::label_of(self.task, self.query.row));
        // A whole box may hold the query's own point, so that is counted wherever it lies, and taken off again.
        let (enough, counts_self) = match self.taker.consumer {
            Consumer::Counts { enough } => (
                enough as usize,
                self.takes_boxes && std::mem::replace(&mut self.query.skipped, NO_ROW) != NO_ROW,
            ),
            _ => (usize::MAX, false),
        };
        self.stack.clear();
        self.stack.push((tree.levels.len() - 1, 0));
        while let Some((level, node)) = self.stack.pop().filter(|_| self.counted <= enough) {
            let near = self.gauge.sums_to_boxes(level, node);
            let mut open =
                at_most(&near, self.query.limits[1]) & self.later_than_query(level + 1, node);
            open &= match allowed {
                Some(allowed) => allowed.children(level, node, label),
                None => (1 << tree.levels[level].nodes[node].children) - 1,
            };
            let mut far = [f64::INFINITY; TOGETHER];
            if self.takes_boxes || !self.steps.is_empty() {
                far = self.gauge.sums_to_far_corners(level, node);
            }
            let inside =
                if self.takes_boxes { open & at_most(&far, self.query.limits[0]) } else { 0 };
            for lane in set_bits(inside) {
                open &= !(u32::from(self.take_box((level, node, lane), [near[lane], far[lane]]))
                    << lane);
            }
            if level > 0 {
                self.stack.extend(set_bits(open).map(|lane| (level - 1, node * TOGETHER + lane)));
                continue;
            }
            self.make_room()?;
            for lane in set_bits(open) {
                self.look_into(node * TOGETHER + lane, [near[lane], far[lane]]);
            }
        }
        self.counted -= usize::from(counts_self);
        Ok(())
    }

    /// A bit for each child of a node, so many levels above the points, that has a position for the query.
    #[inline(always)]
    fn later_than_query(&self, height: usize, node: usize) -> u32 {
        let first_child = self.query.least_position >> (4 * height);
        u32::MAX << first_child.saturating_sub(node * TOGETHER).min(TOGETHER)
    }

    /// The lists can then take all the leaves of a node.
    #[inline(always)]
    fn make_room(&mut self) -> Result<()> {
        let length = self.listed + (TOGETHER + 1) * TOGETHER;
        if self.points.len() < length {
            reserve(&mut self.points, 2 * length).and(reserve(&mut self.sums, 2 * length))?;
            self.points.resize(2 * length, 0);
            self.sums.resize(2 * length, 0.0);
        }
        Ok(())
    }

    /// The first bin that can hold a sum between these, and the first that surely does.
    #[inline(always)]
    fn bins_between(&self, [near, far]: [f64; 2]) -> [usize; 2] {
        let first = self.steps.partition_point(|step| step[1] < near);
        [
            first,
            first
                + self.steps[first..]
                    .iter()
                    .take(MOST_BINS_IN_LEAF + 1)
                    .filter(|step| step[0] < far)
                    .count(),
        ]
    }

    /// Takes a child that lies wholly within the radius, if the consumer can.
    #[inline(always)]
    fn take_box(&mut self, (level, node, lane): (usize, usize, usize), sums: [f64; 2]) -> bool {
        let own = &self.gauge.tree.levels[level].nodes[node];
        if self.taker.consumer == Consumer::Unions {
            // Points that are all within the radius of each other are one cluster, so one stands for all.
            let (start, point) =
                ((node * TOGETHER + lane) << (4 * level + 4), own.first_rows[lane]);
            let is_one = start >= self.query.least_position
                && self.gauge.sum_across_box(level, node, lane) <= self.query.limits[0]
                && self.task.admits(self.query.row, point as usize)
                && self.make_room().is_ok();
            if is_one {
                self.points[self.listed] = point;
                self.listed += 1;
            }
            return is_one;
        }
        if !self.steps.is_empty() {
            let [first, last] = self.bins_between(sums);
            if first != last {
                return false;
            }
            self.taker.bins[first] += u64::from(own.sizes[lane]);
        }
        self.counted += own.sizes[lane] as usize;
        true
    }

    #[inline(always)]
    fn look_into(&mut self, leaf: usize, box_sums: [f64; 2]) {
        let (sums, points) =
            (self.gauge.sums_to_points(leaf), &self.gauge.tree.rows.as_chunks().0[leaf]);
        let Query { row, radius, limits: [sure, limit], least_row, skipped, .. } = self.query;
        self.pairs += TOGETHER as u64;
        let mut wanted = 0;
        for (lane, &point) in points.iter().enumerate() {
            wanted |=
                u32::from((point >= least_row) & (point != skipped) & (point != NO_ROW)) << lane;
        }
        let mut matches = at_most(&sums, limit) & wanted & self.later_than_query(0, leaf);
        if matches & !at_most(&sums, sure) != 0 {
            matches &= at_most(&self.gauge.distances(sums), radius);
        }
        for lane in set_bits(if self.task.search.has_filters() { matches } else { 0 }) {
            matches &= !(u32::from(!self.task.admits(row, points[lane] as usize)) << lane);
        }
        match self.taker.consumer {
            Consumer::Counts { .. } => self.counted += matches.count_ones() as usize,
            Consumer::Bins(_) => self.bin(&sums, matches, box_sums),
            consumer => {
                if consumer.has_distances() {
                    append_chosen(&mut self.sums[self.listed..], &sums, matches);
                }
                append_chosen(&mut self.points[self.listed..], points, matches);
                self.listed += matches.count_ones() as usize;
            }
        }
    }

    /// Counts a leaf's matches up to each radius that crosses its box.
    #[inline(always)]
    fn bin(&mut self, sums: &Column, mut matches: u32, box_sums: [f64; 2]) {
        self.counted += matches.count_ones() as usize;
        let [first, last] = self.bins_between(box_sums);
        let last = last.min(self.steps.len() - 1);
        for bin in first..last {
            let [sure, limit] = self.steps[bin];
            let within = matches & at_most(sums, limit);
            if last - first > MOST_BINS_IN_LEAF || within & !at_most(sums, sure) != 0 {
                let distances = self.gauge.distances(*sums);
                return set_bits(matches).for_each(|lane| self.taker.add_to_bin(distances[lane]));
            }
            self.taker.bins[bin] += u64::from(within.count_ones());
            matches &= !within;
        }
        self.taker.bins[last] += u64::from(matches.count_ones());
    }

    #[inline(always)]
    fn hand_over(&mut self) -> Result<()> {
        let (row, points) = (self.query.row, &mut self.points[..self.listed]);
        if !self.taker.consumer.has_distances() {
            return if points.is_empty() {
                self.taker.count(row, self.counted)
            } else {
                self.taker.take_points(row, points)
            };
        }
        self.entries.clear();
        reserve(&mut self.entries, points.len())?;
        for (points, &sums) in points.chunks(TOGETHER).zip(self.sums.as_chunks().0) {
            let measured = self.gauge.distances(sums).into_iter().zip(points);
            self.entries
                .extend(measured.map(|(distance, &point)| Entry::new(distance, point as usize)));
        }
        self.taker.take_entries(row, &mut self.entries)
    }
}

/// Writes the values whose bits are set. Which they are is as good as random, so this has no branch.
#[inline(always)]
fn append_chosen<T: Copy>(list: &mut [T], values: &[T; TOGETHER], chosen: u32) {
    let (list, mut count) = (&mut list[..TOGETHER], 0);
    for (lane, &value) in values.iter().enumerate() {
        list[count % TOGETHER] = value;
        count += (chosen >> lane & 1) as usize;
    }
}
