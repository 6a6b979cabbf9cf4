//! Measures a query against the boxes of a node and the points of a leaf.
//!
//! A box's sum is made from its gaps to the query by the very operations that make a point's from its
//! differences. Rounding keeps their order, so no point inside has a smaller sum.

use super::build::{Tree, greater};
use crate::model::{Column, Space, Sums, TOGETHER};

/// Evaluates `$body` in vectorised code, with `$add` adding a difference to a sum as the norm does.
macro_rules! with_norm {
    ($norm:expr, $add:ident => $body:expr) => {
        $crate::model::vectorised(
            #[inline(always)]
            |_| match $norm {
                $crate::model::Norm::Sum => {
                    let $add = |sum: f64, step: f64| sum + step.abs();
                    $body
                }
                $crate::model::Norm::Maximum => {
                    let $add = |most, step: f64| super::build::greater(most, step.abs());
                    $body
                }
                _ => {
                    let $add = |sum, step: f64| step.mul_add(step, sum);
                    $body
                }
            },
        )
    };
}
pub(super) use with_norm;

/// One query at a time, and the tree of its cloud.
pub(super) struct Gauge<'a, Add> {
    pub tree: &'a Tree,
    pub query: Vec<f64>,
    pub add: Add,
    space: Space,
    sums: [Sums; 1],
}

impl<'a, Add: Fn(f64, f64) -> f64> Gauge<'a, Add> {
    pub fn new(tree: &'a Tree, space: Space, add: Add) -> Self {
        Self { tree, query: vec![0.0; space.columns], add, space, sums: Default::default() }
    }

    /// Takes up one of the queries that were gathered together.
    #[inline(always)]
    pub fn take_query(&mut self, gathered: &[Column], lane: usize) {
        self.query.iter_mut().zip(gathered).for_each(|(to, column)| *to = column[lane]);
    }

    #[inline(always)]
    pub fn sums_to_boxes(&self, level: usize, node: usize) -> Column {
        let (axes, mut sums) = (self.query.len(), [0.0; TOGETHER]);
        let corners = &self.tree.levels[level].corners[node * axes..][..axes];
        for ([lows, highs], &value) in corners.iter().zip(&self.query) {
            for at in 0..TOGETHER {
                let gap = greater(greater(lows[at] - value, value - highs[at]), 0.0);
                sums[at] = (self.add)(sums[at], gap);
            }
        }
        sums
    }

    #[inline(always)]
    pub fn sums_to_points(&self, leaf: usize) -> Column {
        let (axes, mut sums) = (self.query.len(), [0.0; TOGETHER]);
        for (column, &value) in self.tree.leaves[leaf * axes..][..axes].iter().zip(&self.query) {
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
}
