//! Measures a query against the boxes of a node and the points of a leaf.
//!
//! A box's sum is made from its gaps to the query by the very operations that make a point's from its
//! differences. Rounding keeps their order, so no point inside has a smaller sum.

use super::build::Tree;
use crate::host::norms::{greater, lesser};
use crate::model::{Column, Search, Space, Sums, TOGETHER, shorter_way};
use crate::plan::TreePlan;

/// Enough for the most points that an index holds.
pub(super) const MOST_LEVELS: usize = 7;

/// A guess at the limit that a point with this sum allows, which needs no root.
#[inline(always)]
pub(super) fn a_little_above(sum: f64) -> f64 {
    sum * (1.0 + 2_f64.powi(-30)) + 2.0 * f64::MIN_POSITIVE
}

/// One query at a time, and the tree of its cloud.
#[repr(C, align(64))]
pub(super) struct Yardstick<'a, Add> {
    sums: [Sums; 1],
    leaves: &'a [Column],
    pub tree: &'a Tree,
    pub axes: usize,
    values: [f64; TreePlan::MOST_DIMENSIONS],
    pub add: Add,
    space: Space,
    box_lengths: &'a [f64],
    /// Whether the way round the box can matter to this query.
    wraps: bool,
}

impl<'a, Add: Fn(f64, f64) -> f64> Yardstick<'a, Add> {
    pub fn new(tree: &'a Tree, search: &Search<'a>, add: Add) -> Self {
        let Search { space, box_lengths, .. } = *search;
        let (axes, wraps, (values, sums)) = (space.columns, search.wraps(), Default::default());
        Self { tree, leaves: &tree.leaves, axes, values, add, space, box_lengths, wraps, sums }
    }

    #[inline(always)]
    fn query(&self) -> &[f64] {
        &self.values[..self.axes]
    }

    #[inline(always)]
    pub fn set_query(&mut self, values: impl Iterator<Item = f64>) {
        self.values.iter_mut().zip(values).for_each(|(to, value)| *to = value);
    }

    /// Says that no sum above this limit is wanted. Far from the walls, the box then makes no difference.
    #[inline(always)]
    pub fn aim(&mut self, limit: f64) {
        self.wraps = self.is_near_wall(self.query().iter().map(|&value| [value; 2]), limit);
    }

    /// The same for any query between these sides.
    #[inline(always)]
    pub fn aim_from(&mut self, sides: &[[f64; 2]], limit: f64) {
        self.wraps = self.is_near_wall(sides.iter().copied(), limit);
    }

    #[inline(always)]
    fn is_near_wall(&self, sides: impl Iterator<Item = [f64; 2]>, limit: f64) -> bool {
        self.box_lengths.iter().zip(sides).any(|(&length, [low, high])| {
            let gap = lesser(low, length - high) - length * 2_f64.powi(-48);
            length.is_finite() && (self.add)(0.0, greater(gap, 0.0)) <= limit
        })
    }

    /// Takes up one of the queries that were gathered together.
    #[inline(always)]
    pub fn take_query(&mut self, gathered: &[Column], lane: usize) {
        self.set_query(gathered.iter().map(|column| column[lane]));
    }

    #[inline(always)]
    pub fn sums_to_boxes(&self, level: usize, node: usize) -> Column {
        self.least_sums(self.query().iter().map(|&value| [value; 2]), self.corners(level, node))
    }

    /// For each axis, the lowest and the highest values of a node's children.
    #[inline(always)]
    pub fn corners(
        &self,
        level: usize,
        node: usize,
    ) -> impl Iterator<Item = [&'a Column; 2]> + use<'a, Add> {
        let axes = self.axes;
        self.tree.levels[level].corners[node * axes..][..axes].iter().map(<[Column; 2]>::each_ref)
    }

    #[inline(always)]
    pub fn leaf(&self, leaf: usize) -> &'a [Column] {
        &self.leaves[leaf * self.axes..][..self.axes]
    }

    /// No query between the sides has a smaller sum to a point in each box.
    #[inline(always)]
    pub fn least_sums<'c>(
        &self,
        sides: impl Iterator<Item = [f64; 2]>,
        boxes: impl Iterator<Item = [&'c Column; 2]>,
    ) -> Column {
        self.add_up(
            sides.zip(boxes),
            |near, _| near,
            |near, far, length| lesser(near, length - far),
        )
    }

    /// None has a greater one, unless that is above the limit that was aimed at.
    #[inline(always)]
    pub fn greatest_sums<'c>(
        &self,
        sides: impl Iterator<Item = [f64; 2]>,
        boxes: impl Iterator<Item = [&'c Column; 2]>,
    ) -> Column {
        self.add_up(sides.zip(boxes), |_, far| far, |near, far, length| lesser(far, length - near))
    }

    /// Adds up what a step makes of the least and the greatest difference in each column.
    #[inline(always)]
    fn add_up<'c>(
        &self,
        axes: impl Iterator<Item = ([f64; 2], [&'c Column; 2])>,
        direct: impl Fn(f64, f64) -> f64,
        in_box: impl Fn(f64, f64, f64) -> f64,
    ) -> Column {
        let mut sums = [0.0; TOGETHER];
        let steps = |[from, to]: [f64; 2], low: f64, high: f64| {
            (greater(greater(low - to, from - high), 0.0), greater(to - low, high - from))
        };
        if self.wraps {
            for ((sides, [lows, highs]), &length) in axes.zip(self.box_lengths) {
                for at in 0..TOGETHER {
                    let (near, far) = steps(sides, lows[at], highs[at]);
                    sums[at] = (self.add)(sums[at], in_box(near, far, length));
                }
            }
            return sums;
        }
        for (sides, [lows, highs]) in axes {
            for at in 0..TOGETHER {
                let (near, far) = steps(sides, lows[at], highs[at]);
                sums[at] = (self.add)(sums[at], direct(near, far));
            }
        }
        sums
    }

    /// No two points of a child's box have a greater sum.
    #[inline(always)]
    pub fn sum_across_box(&self, level: usize, node: usize, lane: usize) -> f64 {
        self.corners(level, node)
            .fold(0.0, |sum, [lows, highs]| (self.add)(sum, highs[lane] - lows[lane]))
    }

    #[inline(always)]
    pub fn sums_to_points(&self, points: &[Column]) -> Column {
        let (columns, mut sums) = (points.iter().zip(self.query()), [0.0; TOGETHER]);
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
