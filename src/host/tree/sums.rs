//! Measures a query against the boxes of a node and the points of a leaf.
//!
//! A box's sum is made from its gaps to the query by the very operations that make a point's from its
//! differences. Rounding keeps their order, so no point inside has a smaller sum.

use super::build::Tree;
use crate::host::norms::{greater, lesser};
use crate::model::{Column, Search, Space, Sums, TOGETHER, shorter_way};

/// One query at a time, and the tree of its cloud.
pub(super) struct Gauge<'a, Add> {
    pub tree: &'a Tree,
    pub query: Vec<f64>,
    pub add: Add,
    space: Space,
    box_lengths: &'a [f64],
    /// Whether the way round the box can matter to this query.
    wraps: bool,
    sums: [Sums; 1],
}

impl<'a, Add: Fn(f64, f64) -> f64> Gauge<'a, Add> {
    pub fn new(tree: &'a Tree, search: &Search<'a>, add: Add) -> Self {
        let Search { space, box_lengths, .. } = *search;
        let (query, wraps) = (vec![0.0; space.columns], search.wraps());
        Self { tree, query, add, space, box_lengths, wraps, sums: Default::default() }
    }

    /// Says that no sum above this limit is wanted. Far from the walls, the box then makes no difference.
    #[inline(always)]
    pub fn aim(&mut self, limit: f64) {
        let is_near_wall = |(&length, &value): (&f64, &f64)| {
            let gap = lesser(value, length - value) - length * 2_f64.powi(-48);
            length.is_finite() && (self.add)(0.0, greater(gap, 0.0)) <= limit
        };
        self.wraps = self.box_lengths.iter().zip(&self.query).any(is_near_wall);
    }

    /// Takes up one of the queries that were gathered together.
    #[inline(always)]
    pub fn take_query(&mut self, gathered: &[Column], lane: usize) {
        self.query.iter_mut().zip(gathered).for_each(|(to, column)| *to = column[lane]);
    }

    #[inline(always)]
    pub fn sums_to_boxes(&self, level: usize, node: usize) -> Column {
        self.sums_to_sides(
            level,
            node,
            |near, _| near,
            |near, far, length| lesser(near, length - far),
        )
    }

    /// No point in a box has a greater sum, unless that is above the limit of [`aim`](Self::aim).
    #[inline(always)]
    pub fn sums_to_far_corners(&self, level: usize, node: usize) -> Column {
        self.sums_to_sides(
            level,
            node,
            |_, far| far,
            |near, far, length| lesser(far, length - near),
        )
    }

    /// Adds up what a step makes of the least and the greatest difference in each column.
    #[inline(always)]
    fn sums_to_sides(
        &self,
        level: usize,
        node: usize,
        direct: impl Fn(f64, f64) -> f64,
        in_box: impl Fn(f64, f64, f64) -> f64,
    ) -> Column {
        let (axes, mut sums) = (self.query.len(), [0.0; TOGETHER]);
        let corners =
            self.tree.levels[level].corners[node * axes..][..axes].iter().zip(&self.query);
        let near =
            |low: f64, high: f64, value: f64| greater(greater(low - value, value - high), 0.0);
        let far = |low: f64, high: f64, value: f64| greater(value - low, high - value);
        if self.wraps {
            for (([lows, highs], &value), &length) in corners.zip(self.box_lengths) {
                for at in 0..TOGETHER {
                    let step = in_box(
                        near(lows[at], highs[at], value),
                        far(lows[at], highs[at], value),
                        length,
                    );
                    sums[at] = (self.add)(sums[at], step);
                }
            }
            return sums;
        }
        for ([lows, highs], &value) in corners {
            for at in 0..TOGETHER {
                let step =
                    direct(near(lows[at], highs[at], value), far(lows[at], highs[at], value));
                sums[at] = (self.add)(sums[at], step);
            }
        }
        sums
    }

    /// No two points of a child's box have a greater sum.
    #[inline(always)]
    pub fn sum_across_box(&self, level: usize, node: usize, lane: usize) -> f64 {
        let corners =
            &self.tree.levels[level].corners[node * self.query.len()..][..self.query.len()];
        corners.iter().fold(0.0, |sum, [lows, highs]| (self.add)(sum, highs[lane] - lows[lane]))
    }

    #[inline(always)]
    pub fn sums_to_points(&self, leaf: usize) -> Column {
        let (axes, mut sums) = (self.query.len(), [0.0; TOGETHER]);
        let columns = self.tree.leaves[leaf * axes..][..axes].iter().zip(&self.query);
        if self.wraps {
            for ((column, &value), &length) in columns.zip(self.box_lengths) {
                for at in 0..TOGETHER {
                    sums[at] = (self.add)(sums[at], shorter_way(column[at], value, length));
                }
            }
            return sums;
        }
        for (column, &value) in columns {
            for at in 0..TOGETHER {
                sums[at] = (self.add)(sums[at], column[at] - value);
            }
        }
        sums
    }

    #[inline(always)]
    pub fn distances(&mut self, sums: Column) -> Column {
        self.sums[0][0] = sums;
        (self.space.metric.definition().formula.conclude)(&mut self.sums);
        self.sums[0][0]
    }

    /// No point at this distance or less has a larger sum. The margins cover the rounding between a
    /// sum and its distance, and a square that underflows.
    #[inline(always)]
    pub fn limit_of(&self, distance: f64) -> f64 {
        let length = self.space.placed_length(distance);
        (self.add)(0.0, length) * (1.0 + 2_f64.powi(-36)) + f64::MIN_POSITIVE
    }

    /// Every point with this sum or a smaller one is at this distance or less. A square near underflow
    /// is too coarse to tell.
    #[inline(always)]
    pub fn sure_limit_of(&self, distance: f64) -> f64 {
        let limit = (self.add)(0.0, self.space.sure_length(distance)) * (1.0 - 2_f64.powi(-36));
        if limit >= 1e-290 { limit } else { 0.0 }
    }
}
