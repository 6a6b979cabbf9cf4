//! Takes each query through its cloud's tree, the nearest box first.

use super::allowed::{Allowed, AllowedByCloud};
use super::build::Tree;
use super::near::{Near, key_of};
use super::order::{CHUNKING, in_order, is_ordered};
use super::sums::Gauge;
use crate::host::all_pairs::{at_most, set_bits};
use crate::host::gather::{gather, group_from};
use crate::host::norms::with_norm;
use crate::host::task::{Assignment, Chunk, Outcome, Task};
use crate::model::{Best, Column, Entry, NO_ROW, Result, TOGETHER};

/// Enough for the most points that an index holds.
const MOST_LEVELS: usize = 7;

const PAIRS_PER_LOOK: u64 = 1 << 22;

/// A node on the way from the root, with its children's sums.
#[derive(Clone, Copy, Default)]
struct Visit {
    node: usize,
    sums: Column,
    /// A key is the high bits of a sum, and then the number of the child.
    keys: [u32; TOGETHER],
    /// The children with lower keys have had their turn.
    least_key: u32,
}

impl Visit {
    /// Gives the child whose turn it is, if its sum may be within the limit.
    #[inline(always)]
    fn next_child(&mut self, limit: f64) -> Option<usize> {
        // Those that have had their turn wrap around.
        let mut gap = u32::MAX;
        for key in self.keys {
            gap = gap.min(key.wrapping_sub(self.least_key));
        }
        let key = self
            .least_key
            .checked_add(gap)
            .filter(|&key| key < key_of(limit, TOGETHER) + TOGETHER as u32)?;
        self.least_key = key + 1;
        Some(key as usize % TOGETHER)
    }
}

struct Walker<'a, Add> {
    task: &'a Task<'a>,
    gauge: Gauge<'a, Add>,
    /// Once it has been needed, with the query's label.
    allowed: Option<(&'a Allowed, u32)>,
    visits: [Visit; MOST_LEVELS],
    near: Near,
    best: Best,
    /// No point with a larger sum is wanted.
    limit: f64,
    /// So many points are collected before they are ranked.
    patience: usize,
    pairs: u64,
}

pub(in crate::host) fn search(assignment: &Assignment<'_>, trees: &[Tree]) -> Result<Outcome> {
    let task = &assignment.task;
    let (ordered, allowed) = (in_order(task, assignment.rows), AllowedByCloud::new(task, trees));
    Assignment { rows: &ordered, ..*assignment }.share_out(CHUNKING, |chunk| {
        let (tree, space) = (&trees[chunk.cloud], task.search.space);
        with_norm!(space.norm(), add => {
            walk_each(assignment, &chunk, Gauge::new(tree, &task.search, add), &allowed)
        })
    })
}

#[inline(always)]
fn walk_each(
    Assignment { task, results, .. }: &Assignment<'_>,
    chunk: &Chunk<'_>,
    gauge: Gauge<'_, impl Fn(f64, f64) -> f64>,
    by_cloud: &AllowedByCloud,
) -> Result<Outcome> {
    let (search, axes) = (&task.search, task.points.columns());
    let (best, tree) = (Best::new(search.k, search.radius), gauge.tree);
    let (near, (allowed, visits, limit, patience, pairs)) = (Near::new(), Default::default());
    let mut walker = Walker { task, gauge, allowed, visits, near, best, limit, patience, pairs };
    // Neighbours on the curve have much the same reach, if it is made by more than a few points.
    let guesses = is_ordered(chunk.points.len(), chunk.cloud_queries) && search.k >= 4;
    let room = (1.0 + 3.0 / (search.k as f64).sqrt()).powf((axes as f64).max(2.0).recip());
    let (margin, mut guess) = ((walker.gauge.add)(0.0, room), f64::INFINITY);
    let (mut gathered, mut unreported, mut next_look) =
        (vec![[0.0; TOGETHER]; axes], 0, PAIRS_PER_LOOK);
    for rows in chunk.rows.chunks(TOGETHER) {
        rows.iter().for_each(|&row| results.expect(row as usize));
        gather(task.queries, &group_from(rows.iter().map(|&row| row as usize)), 0, &mut gathered);
        for (lane, &row) in rows.iter().enumerate() {
            walker.gauge.take_query(&gathered, lane);
            let allowed = by_cloud.get(task, tree, chunk.cloud, walker.pairs);
            walker.allowed = allowed.map(|allowed| (allowed, Allowed::label_of(task, row)));
            for attempt in [guess, guess * margin * margin, f64::INFINITY] {
                if walker.walk(row, attempt) {
                    break;
                }
            }
            guess = if guesses { walker.limit * margin } else { guess };
            results.set(row as usize, walker.best.sorted());
        }
        unreported += rows.len();
        if walker.pairs >= next_look {
            next_look = walker.pairs + PAIRS_PER_LOOK;
            search.progress.advance(std::mem::take(&mut unreported), chunk.points.len())?;
        }
    }
    search.progress.advance(unreported, chunk.points.len())?;
    Ok(Outcome { scored: walker.pairs, ..Outcome::default() })
}

impl<Add: Fn(f64, f64) -> f64> Walker<'_, Add> {
    /// Looks at no sum above `guess`, and says whether the answer is proven all the same.
    #[inline(always)]
    fn walk(&mut self, row: u32, guess: f64) -> bool {
        self.best.reset(self.task.search.radius);
        self.limit = self.gauge.limit_of(self.best.bar()).min(guess);
        self.gauge.aim(self.limit);
        let Some(top) = self.gauge.tree.levels.len().checked_sub(1) else { return true };
        self.patience = match self.limit.is_finite() {
            true => Near::NEARLY_FULL,
            false => (self.task.search.k / 2).min(Near::NEARLY_FULL),
        };
        let mut level = top;
        self.enter(level, 0);
        while level <= top {
            let visit = &mut self.visits[level];
            let Some(lane) = visit.next_child(self.limit) else {
                level += 1;
                continue;
            };
            let (node, sum) = (&self.gauge.tree.levels[level].nodes[visit.node], visit.sums[lane]);
            let child = visit.node * TOGETHER + lane;
            if sum > self.limit {
                continue;
            }
            // One distance speaks for all of a box's equal points, so a million of them are cheap.
            if node.are_equal >> lane & 1 == 1 {
                let first = Entry::new(
                    self.gauge.distances([sum; TOGETHER])[0],
                    node.first_rows[lane] as usize,
                );
                if !self.best.wants(first) {
                    continue;
                }
            }
            if level == 0 {
                self.look_into(child, row);
            } else {
                level -= 1;
                self.enter(level, child);
            }
        }
        self.rank(row);
        let reach = self.best.reach();
        self.limit = self.gauge.limit_of(reach);
        self.limit <= guess
    }

    #[inline(always)]
    fn enter(&mut self, level: usize, node: usize) {
        let (sums, mut keys) = (self.gauge.sums_to_boxes(level, node), [0; TOGETHER]);
        let open = match self.allowed {
            Some((allowed, label)) => allowed.children(level, node, label),
            None => (1 << self.gauge.tree.levels[level].nodes[node].children) - 1,
        };
        for (lane, (key, sum)) in (0..).zip(keys.iter_mut().zip(sums)) {
            *key = if open >> lane & 1 == 1 { key_of(sum, TOGETHER) | lane } else { u32::MAX };
        }
        self.visits[level] = Visit { node, sums, keys, least_key: 0 };
    }

    #[inline(always)]
    fn look_into(&mut self, leaf: usize, row: u32) {
        let (tree, sums) = (self.gauge.tree, self.gauge.sums_to_points(self.gauge.leaf(leaf)));
        self.pairs += TOGETHER as u64;
        if at_most(&sums, self.limit) != 0 {
            self.near.add(&sums, &tree.rows.as_chunks().0[leaf], self.limit);
            if self.near.count > self.patience {
                self.rank(row);
            }
        }
    }

    /// Offers the points that have been collected, and lowers the limit.
    #[inline(always)]
    fn rank(&mut self, row: u32) {
        if self.best.likes_order() {
            self.near.sort_roughly();
        }
        let count = std::mem::take(&mut self.near.count);
        for nth in 0..count.div_ceil(TOGETHER) {
            let (sums, points) =
                (self.near.sums.as_chunks().0[nth], self.near.rows.as_chunks::<TOGETHER>().0[nth]);
            let wanted =
                at_most(&sums, self.limit) & ((1 << (count - nth * TOGETHER).min(TOGETHER)) - 1);
            if wanted == 0 {
                continue;
            }
            let distances = self.gauge.distances(sums);
            for lane in set_bits(wanted) {
                if points[lane] != NO_ROW && self.task.admits(row, points[lane] as usize) {
                    self.best.offer(Entry::new(distances[lane], points[lane] as usize));
                }
            }
            self.limit = self.limit.min(self.gauge.limit_of(self.best.bar()));
        }
    }
}
