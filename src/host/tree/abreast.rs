//! Takes a party of neighbouring queries down a tree for the nearest point of each. A lane is a query,
//! so the party meets a box or a point at once, and takes one branch where its members would take many.

use super::build::Tree;
use super::sums::{MOST_LEVELS, Yardstick, a_little_above};
use crate::host::all_pairs::{at_most, lanes_where, set_bits};
use crate::host::norms::{greater, lesser};
use crate::model::{Column, TOGETHER};

/// A party that needs more has met a heap of ties, or has too little in common.
const MOST_LEAVES: usize = 96;

/// Each lane's own bit.
const BITS: [u64; TOGETHER] = {
    let (mut bits, mut lane) = ([0; TOGETHER], 0);
    while lane < TOGETHER {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// A node on the way from the root. Each member goes to its own nearest child before any other.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Visit {
    /// For each child, those of the members.
    sums: [Column; TOGETHER],
    least: Column,
    /// For each child, a bit for each member that has been there.
    sent: [u32; TOGETHER],
    node: usize,
    children: usize,
    members: u32,
    /// The members that have not been to their nearest child.
    waiting: u32,
    /// Once none is left, a bit for each child that may still matter.
    open: Option<u32>,
}

/// What each member has found so far.
#[derive(Default)]
#[repr(C, align(64))]
struct Found {
    least: Column,
    runner_up: Column,
    /// No larger sum is wanted.
    limits: Column,
    /// The leaf that has the least.
    leaves: [u32; TOGETHER],
}

#[derive(Default)]
pub(super) struct Abreast {
    visits: [Visit; MOST_LEVELS],
    found: Found,
    /// The pairs that have been scored.
    pub pairs: u64,
}

/// Left to itself, a compiler vectorises an outer loop in the place of the one over the lanes.
#[inline(always)]
fn apart<T>(value: &mut T) -> &mut T {
    std::hint::black_box(value)
}

impl Abreast {
    /// Gives `take` each lane whose answer is proven, with its nearest point and that distance, and returns a bit
    /// for each of those lanes. `None` if it has given up.
    #[inline(always)]
    pub fn settle(
        &mut self,
        yardstick: &mut Yardstick<'_, impl Fn(f64, f64) -> f64>,
        (queries, radius): (&[Column], f64),
        mut take: impl FnMut(usize, (usize, f64)),
    ) -> Option<u32> {
        let (none, limits) = ([f64::INFINITY; TOGETHER], [yardstick.limit_of(radius); TOGETHER]);
        self.found = Found { least: none, runner_up: none, limits, leaves: [0; TOGETHER] };
        self.walk(yardstick.tree, queries, &yardstick.add)?;

        let (Found { least, runner_up, limits, leaves }, mut settled) = (&self.found, 0);
        for (lane, distance) in yardstick.distances(*least).into_iter().enumerate() {
            let limit = yardstick.limit_of(lesser(radius, distance));
            if limit <= limits[lane] && limit < runner_up[lane] {
                // One that has met no point takes any, which lies beyond the radius.
                yardstick.take_query(queries, lane);
                let leaf = leaves[lane] as usize;
                let point = at_most(&yardstick.sums_to_points(yardstick.leaf(leaf)), least[lane])
                    .trailing_zeros();
                take(
                    lane,
                    (yardstick.tree.rows[leaf * TOGETHER + point as usize] as usize, distance),
                );
                settled |= 1 << lane;
            }
        }
        Some(settled)
    }

    #[inline(always)]
    fn walk(
        &mut self,
        tree: &Tree,
        queries: &[Column],
        add: &impl Fn(f64, f64) -> f64,
    ) -> Option<()> {
        let top = tree.levels.len().checked_sub(1)?;
        let (mut level, mut leaves, mut next) = (top, 0, Some((0, (1 << TOGETHER) - 1)));
        while level <= top {
            let visit = &mut self.visits[level];
            if let Some((node, members)) = next.take() {
                let own = &tree.levels[level];
                let corners = &own.corners[node * queries.len()..][..queries.len()];
                visit.enter((corners, own.nodes[node].children.into()), queries, add);
                (visit.node, visit.members, visit.waiting) = (node, members, members);
            }
            let Some((child, members)) = visit.next_child(&self.found.limits, level == 0) else {
                level += 1;
                continue;
            };
            let child = visit.node * TOGETHER + child;
            if level > 0 {
                (level, next) = (level - 1, Some((child, members)));
                continue;
            }
            leaves = Some(leaves + 1).filter(|&leaves| leaves <= MOST_LEAVES)?;
            let points = &tree.leaves[child * queries.len()..][..queries.len()];
            self.found.meet((points, child), (queries, members), add);
            self.pairs += u64::from(members.count_ones()) * TOGETHER as u64;
        }
        Some(())
    }
}

impl Visit {
    /// The sums are made as [`Yardstick::least_sums`] makes them.
    #[inline(always)]
    fn enter(
        &mut self,
        (corners, children): (&[[Column; 2]], usize),
        queries: &[Column],
        add: &impl Fn(f64, f64) -> f64,
    ) {
        let mut least = [f64::INFINITY; TOGETHER];
        for (child, to) in self.sums.iter_mut().enumerate().take(children) {
            let mut sums = [0.0; TOGETHER];
            for ([lows, highs], values) in corners.iter().zip(queries) {
                for at in 0..TOGETHER {
                    let gap = greater(lows[child] - values[at], values[at] - highs[child]);
                    sums[at] = add(sums[at], greater(gap, 0.0));
                }
            }
            for at in 0..TOGETHER {
                least[at] = lesser(least[at], sums[at]);
            }
            *apart(to) = sums;
        }
        self.sent = std::array::from_fn(|child| if child < children { 0 } else { u32::MAX });
        (self.least, self.children, self.open) = (least, children, None);
    }

    /// The members that have not been to a child, and have it within their limit.
    #[inline(always)]
    fn bound_for(&self, child: usize, limits: &Column) -> u32 {
        let (sums, limits) = std::hint::black_box((&self.sums[child], limits));
        lanes_where(|lane| sums[lane] <= limits[lane]) & self.members & !self.sent[child]
    }

    /// Gives a child and the members that go there. A leaf takes the same time for any number of them.
    #[inline(always)]
    fn next_child(&mut self, limits: &Column, has_leaves: bool) -> Option<(usize, u32)> {
        loop {
            let (child, invited) = match self.open {
                None if self.waiting != 0 => {
                    let first = self.waiting.trailing_zeros() as usize % TOGETHER;
                    let is_nearest = |child: usize| self.sums[child][first] == self.least[first];
                    let child = lanes_where(is_nearest) & ((1 << self.children) - 1);
                    let child = child.trailing_zeros() as usize;
                    let (sums, least) = std::hint::black_box((&self.sums[child], &self.least));
                    let own = lanes_where(|lane| sums[lane] <= least[lane]) & self.waiting;
                    self.waiting ^= own;
                    (child, if has_leaves { u32::MAX } else { own })
                }
                None => {
                    let mut open = 0;
                    for child in 0..TOGETHER {
                        open |= u32::from(self.bound_for(child, limits) != 0) << child;
                    }
                    self.open = Some(open);
                    continue;
                }
                Some(open) => {
                    let child = set_bits(open).next()?;
                    self.open = Some(open ^ 1 << child);
                    (child, u32::MAX)
                }
            };
            let members = self.bound_for(child, limits) & invited;
            if members != 0 {
                self.sent[child] |= members;
                return Some((child, members));
            }
        }
    }
}

impl Found {
    /// Measures these members against the points of a leaf.
    #[inline(always)]
    fn meet(
        &mut self,
        (points, leaf): (&[Column], usize),
        (queries, members): (&[Column], u32),
        add: &impl Fn(f64, f64) -> f64,
    ) {
        // The sums of the others start at infinity, so that none meets a point twice.
        let mut starts = [0.0; TOGETHER];
        for (start, bit) in starts.iter_mut().zip(std::hint::black_box(&BITS)) {
            *start = if u64::from(members) & bit == 0 { f64::INFINITY } else { 0.0 };
        }
        let Self { mut least, mut runner_up, .. } = *self;
        for point in 0..TOGETHER {
            let (point, mut sums) = (std::hint::black_box(point) % TOGETHER, starts);
            for (column, values) in points.iter().zip(queries) {
                for at in 0..TOGETHER {
                    sums[at] = add(sums[at], column[point] - values[at]);
                }
            }
            for at in 0..TOGETHER {
                runner_up[at] = lesser(runner_up[at], greater(least[at], sums[at]));
                least[at] = lesser(least[at], sums[at]);
            }
        }
        let before = std::mem::replace(&mut self.least, least);
        self.runner_up = runner_up;
        let Self { least, limits, leaves, .. } = apart(self);
        for ((own, &least), before) in leaves.iter_mut().zip(&*least).zip(before) {
            *own = std::hint::select_unpredictable(least < before, leaf as u32, *own);
        }
        for (limit, &least) in limits.iter_mut().zip(&*least) {
            *limit = lesser(*limit, a_little_above(least));
        }
    }
}
