//! Takes each query through its cloud's tree, the nearest box first.

use super::abreast::Abreast;
use super::allowed::{Allowed, AllowedByCloud};
use super::build::Tree;
use super::near::{Near, key_of};
use super::order::{CHUNKING, in_order, is_ordered};
use super::sums::{MOST_LEVELS, Yardstick, a_little_above};
use crate::host::aligned::Aligned;
use crate::host::all_pairs::{at_most, set_bits};
use crate::host::floats::by_halves;
use crate::host::gather::{gather, group_from};
use crate::host::norms::{lesser, with_norm};
use crate::host::task::{Assignment, Chunk, Outcome, Task};
use crate::model::{Best, Column, Entries, Entry, NO_ROW, Result, Search, SharedRows, TOGETHER};
use crate::plan::HostPlan;

const LANES: [u32; TOGETHER] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

const PAIRS_PER_LOOK: u64 = 1 << 22;

/// A node on the way from the root, with its children's sums.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Visit {
    sums: Column,
    node: usize,
    /// A bit for each child that has not had its turn.
    open: u32,
}

impl Visit {
    /// Gives the nearest child that is open, if its sum is within the limit.
    #[inline(always)]
    fn next_child(&mut self, limit: f64) -> Option<usize> {
        self.open &= at_most(&self.sums, limit);
        if self.open == 0 {
            return None;
        }
        let around = self.open & at_most(&self.sums, 0.0);
        let lane = match around != 0 {
            true => around.trailing_zeros(),
            false => {
                // A compiler that knows the lanes' numbers treats some apart, and spoils the vectors.
                let (lanes, sums) = std::hint::black_box((&LANES, &self.sums));
                let mut least = u32::MAX;
                for (&lane, &sum) in lanes.iter().zip(sums) {
                    let closed = (self.open >> (lane % 32) & 1).wrapping_sub(1);
                    least = least.min(key_of(sum, TOGETHER) | lane | closed);
                }
                least % TOGETHER as u32
            }
        };
        self.open ^= 1 << lane;
        Some(lane as usize)
    }
}

/// Whether the answer is the nearest of all the points.
fn wants_one(search: &Search<'_>) -> bool {
    search.scanned_k() == 1 && !search.has_filters()
}

struct Walker<'a, Add, Kept> {
    task: &'a Task<'a>,
    yardstick: Yardstick<'a, Add>,
    /// Once it has been needed, with the query's label.
    allowed: Option<(&'a Allowed, u32)>,
    visits: [Visit; MOST_LEVELS],
    near: Near,
    best: Best<Kept>,
    /// No point with a larger sum is wanted.
    limit: f64,
    /// The lowest limit that was not proven when it was set.
    guess: f64,
    /// Whether the least sum so far is taken for the answer's, so that a walk ranks only at its end.
    trusts_least: bool,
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
            walk_each(assignment, &chunk, Yardstick::new(tree, &task.search, add), &allowed)
        })
    })
}

/// Answers the task's only query, which has these values, on this thread and with no allocation. Gives
/// the pairs that were scored.
pub(in crate::host) fn search_one(
    task: &Task<'_>,
    tree: &Tree,
    query: &[f64],
    results: SharedRows<'_>,
) -> u64 {
    let (search, mut small, mut large) = (&task.search, None, None);
    let room: &mut [Entry] = match search.k {
        ..=16 => small.insert([Entry::NONE; 2 * 16 + 1]),
        _ => large.insert([Entry::NONE; 2 * HostPlan::MOST_K_ALONE + 1]),
    };
    with_norm!(search.space.norm(), add => {
        let best = Best::in_room(search.k, search.radius, room);
        let mut walker = Walker::new(task, Yardstick::new(tree, search, add), best);
        walker.yardstick.set_query(query.iter().copied());
        walker.settle(0, [f64::INFINITY; 2]);
        results.set(0, walker.best.sorted());
        walker.pairs
    })
}

#[inline(always)]
fn walk_each(
    Assignment { task, results, .. }: &Assignment<'_>,
    chunk: &Chunk<'_>,
    yardstick: Yardstick<'_, impl Fn(f64, f64) -> f64>,
    by_cloud: &AllowedByCloud,
) -> Result<Outcome> {
    let (search, axes) = (&task.search, task.points.columns());
    let tree = yardstick.tree;
    let mut walker = Walker::new(task, yardstick, Best::new(search.k, search.radius));
    // Neighbours on the curve have much the same reach, if it is made by more than a few points.
    let guesses = is_ordered(chunk.points.len(), chunk.cloud_queries) && search.k >= 4;
    let room = (1.0 + 3.0 / (search.k as f64).sqrt()).powf((axes as f64).max(2.0).recip());
    let (margin, mut guess) = ((walker.yardstick.add)(0.0, room), f64::INFINITY);
    let (mut gathered, mut unreported, mut next_look) = (Aligned::zeroed(axes), 0, PAIRS_PER_LOOK);
    let is_close = is_ordered(chunk.points.len(), chunk.cloud_queries)
        && HostPlan::goes_abreast(chunk.points.len(), chunk.cloud_queries, axes);
    let mut abreast = (is_close && wants_one(search) && !search.wraps()).then(Abreast::default);
    let mut chances = 3;
    for rows in chunk.rows.chunks(TOGETHER) {
        rows.iter().for_each(|&row| results.expect(row as usize));
        gather(task.queries, &group_from(rows.iter().map(|&row| row as usize)), 0, &mut gathered);
        let mut settled = 0;
        if let Some(abreast) = abreast.as_mut().filter(|_| chances > 0) {
            let take = |lane: usize, nearest| {
                rows.get(lane)
                    .inspect(|&&row| results.set_only(row as usize, nearest, search.radius));
            };
            match abreast.settle(&mut walker.yardstick, (&gathered, search.radius), take) {
                Some(lanes) => settled = lanes,
                None => chances -= 1,
            }
            walker.pairs += std::mem::take(&mut abreast.pairs);
        }
        for lane in set_bits(!settled & ((1 << rows.len()) - 1)) {
            let row = rows[lane];
            walker.yardstick.take_query(&gathered, lane);
            let allowed = by_cloud.get(task, tree, chunk.cloud, walker.pairs);
            walker.allowed = allowed.map(|allowed| (allowed, Allowed::label_of(task, row)));
            walker.settle(row, [guess, guess * margin * margin]);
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

impl<'a, Add: Fn(f64, f64) -> f64, Kept: Entries> Walker<'a, Add, Kept> {
    #[inline(always)]
    fn new(task: &'a Task<'a>, yardstick: Yardstick<'a, Add>, best: Best<Kept>) -> Self {
        let (allowed, visits, limit, guess, trusts_least, patience, pairs) = Default::default();
        let near = Near::new();
        Self {
            task,
            yardstick,
            allowed,
            visits,
            near,
            best,
            limit,
            guess,
            trusts_least,
            patience,
            pairs,
        }
    }

    /// Leaves the answer in `best`. It tries these guesses of the limit first.
    #[inline(always)]
    fn settle(&mut self, row: u32, guesses: [f64; 2]) {
        self.trusts_least = wants_one(&self.task.search);
        for guess in [guesses[0], guesses[1], f64::INFINITY] {
            if self.walk(row, guess) {
                break;
            }
            self.trusts_least = false;
        }
    }

    /// Looks at no sum above `guess`, and says whether the answer is proven all the same.
    #[inline(always)]
    fn walk(&mut self, row: u32, guess: f64) -> bool {
        self.best.reset(self.task.search.radius);
        (self.limit, self.guess) = (self.yardstick.limit_of(self.best.bar()).min(guess), guess);
        self.yardstick.aim(self.limit);
        let Some(top) = self.yardstick.tree.levels.len().checked_sub(1) else { return true };
        // The caller's radius may hold any number of points, so it is no reason to wait.
        self.patience = match guess.is_finite() || self.trusts_least {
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
            let (node, sum) =
                (&self.yardstick.tree.levels[level].nodes[visit.node], visit.sums[lane]);
            let child = visit.node * TOGETHER + lane;
            // One distance speaks for all of a box's equal points, so a million of them are cheap.
            if node.are_equal >> lane & 1 == 1 {
                let first = Entry::new(
                    self.yardstick.distances([sum; TOGETHER])[0],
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
        self.limit = self.yardstick.limit_of(reach);
        self.limit <= self.guess
    }

    #[inline(always)]
    fn enter(&mut self, level: usize, node: usize) {
        let sums = self.yardstick.sums_to_boxes(level, node);
        let open = match self.allowed {
            Some((allowed, label)) => allowed.children(level, node, label),
            None => (1 << self.yardstick.tree.levels[level].nodes[node].children) - 1,
        };
        self.visits[level] = Visit { node, sums, open };
    }

    #[inline(always)]
    fn look_into(&mut self, leaf: usize, row: u32) {
        let (tree, sums) =
            (self.yardstick.tree, self.yardstick.sums_to_points(self.yardstick.leaf(leaf)));
        self.pairs += TOGETHER as u64;
        if at_most(&sums, self.limit) == 0 {
            return;
        }
        let rows = &tree.rows.as_chunks().0[leaf];
        if self.trusts_least {
            let guess = a_little_above(by_halves(sums, &lesser));
            (self.guess, self.limit) = (lesser(self.guess, guess), lesser(self.limit, guess));
            set_bits(at_most(&sums, self.limit))
                .for_each(|lane| self.near.push(sums[lane], rows[lane]));
        } else {
            self.near.add(&sums, rows, self.limit);
        }
        if self.near.count > self.patience {
            self.rank(row);
        }
    }

    /// Offers the points that have been collected, and lowers the limit.
    #[inline(always)]
    fn rank(&mut self, row: u32) {
        if self.best.likes_order() && self.near.count > 3 {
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
            let distances = self.yardstick.distances(sums);
            for lane in set_bits(wanted) {
                if points[lane] != NO_ROW && self.task.admits(row, points[lane] as usize) {
                    self.best.offer(Entry::new(distances[lane], points[lane] as usize));
                }
            }
            self.limit = self.limit.min(self.yardstick.limit_of(self.best.bar()));
        }
    }
}
