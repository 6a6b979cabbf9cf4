//! Builds the tree of one cloud, by halving it again and again across its widest axis.

use std::ops::Range;

use crate::host::aligned::Aligned;
use crate::host::gather::{gather, group_from};
use crate::host::norms::{greater, lesser};
use crate::model::{Column, NO_ROW, Points, Result, TOGETHER, vectorised, zeroed_vec};
use crate::system::parallel;

/// The points that are worth a job for another thread.
const POINTS_PER_JOB: usize = 1 << 12;

/// Child `c` of node `i` is node `16 i + c` of the level below, or that leaf.
pub(in crate::host) struct Tree {
    /// Leaf after leaf, a column for each axis. The last point is repeated to fill the last leaf.
    pub(super) leaves: Aligned<Column>,
    /// The row of each point, or `NO_ROW` for a repeat.
    pub(super) rows: Vec<u32>,
    /// From the lowest to the root. An empty cloud has none.
    pub(super) levels: Vec<Level>,
}

pub(super) struct Level {
    /// For each node and axis, its children's lowest values and then their highest.
    pub corners: Aligned<[Column; 2]>,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub children: u16,
    /// A bit for each child whose points are all equal.
    pub are_equal: u16,
    /// The lowest row under each child, and the number of its points.
    pub first_rows: [u32; TOGETHER],
    pub sizes: [u32; TOGETHER],
}

/// Some points: all their values of the first axis, then of the second, and so on.
struct Block<'a> {
    values: &'a mut [f64],
    rows: &'a mut [u32],
}

impl Tree {
    pub fn bytes(rows: usize, columns: usize) -> usize {
        // The build needs everything twice.
        2 * rows * (8 * columns + 4)
    }

    pub fn new(points: Points<'_>, cloud: Range<usize>) -> Result<Self> {
        let (axes, count) = (points.columns(), cloud.len().next_multiple_of(TOGETHER));
        let (mut leaves, mut rows) =
            (Aligned::<Column>::try_zeroed(count / TOGETHER * axes)?, zeroed_vec(count)?);
        let mut gathered = vec![[0.0; TOGETHER]; axes];
        for (nth, first) in cloud.clone().step_by(TOGETHER).enumerate() {
            gather(points, &group_from(first..cloud.end), 0, &mut gathered);
            for (axis, column) in gathered.iter().enumerate() {
                leaves[axis * count / TOGETHER + nth] = *column;
            }
        }
        rows.fill(NO_ROW);
        rows.iter_mut().zip(cloud).for_each(|(to, row)| *to = row as u32);

        let (mut values, mut spare_rows) = (zeroed_vec(count * axes)?, zeroed_vec(count)?);
        let own = Block { values: leaves.as_flattened_mut(), rows: &mut rows };
        divide(own, Block { values: &mut values, rows: &mut spare_rows }, true);
        drop((values, spare_rows));

        let mut levels = Vec::new();
        if count > 0 {
            let leaf = |at: usize, axis: usize| [&leaves[at * axes + axis][..]; 2];
            levels.push(Level::above(count / TOGETHER, axes, leaf, |at| {
                let own = &rows[at * TOGETHER..][..TOGETHER];
                (own, own.iter().map(|&row| u32::from(row != NO_ROW)).sum())
            }));
        }
        while let Some(Level { corners, nodes }) = levels.last().filter(|top| top.nodes.len() > 1) {
            let present = |at: usize| ..usize::from(nodes[at].children);
            let sides = |at: usize, axis: usize| {
                corners[at * axes + axis].each_ref().map(|side| &side[present(at)])
            };
            levels.push(Level::above(nodes.len(), axes, sides, |at| {
                (&nodes[at].first_rows[present(at)], nodes[at].sizes.iter().sum())
            }));
        }
        Ok(Self { leaves, rows, levels })
    }
}

impl Level {
    /// `sides` gives a child's lowest and highest values on an axis, among others. `rows` gives rows
    /// among which is its lowest, and its size.
    fn above<'a>(
        children: usize,
        axes: usize,
        sides: impl Fn(usize, usize) -> [&'a [f64]; 2],
        rows: impl Fn(usize) -> (&'a [u32], u32),
    ) -> Self {
        let count = children.div_ceil(TOGETHER);
        let (mut corners, mut nodes) =
            (Aligned::<[Column; 2]>::zeroed(count * axes), vec![Node::default(); count]);
        for child in 0..children {
            let (at, lane, mut are_equal) = (child / TOGETHER, child % TOGETHER, true);
            for (axis, [lows, highs]) in corners[at * axes..][..axes].iter_mut().enumerate() {
                let [own_lows, own_highs] = sides(child, axis);
                lows[lane] = own_lows.iter().copied().fold(f64::INFINITY, lesser);
                highs[lane] = own_highs.iter().copied().fold(f64::NEG_INFINITY, greater);
                are_equal &= lows[lane] == highs[lane];
            }
            nodes[at].children += 1;
            nodes[at].are_equal |= u16::from(are_equal) << lane;
            let (rows, size) = rows(child);
            nodes[at].first_rows[lane] = rows.iter().copied().fold(NO_ROW, u32::min);
            nodes[at].sizes[lane] = size;
        }
        Self { corners, nodes }
    }
}

impl<'a> Block<'a> {
    fn split_at(self, count: usize) -> [Self; 2] {
        let axes = self.values.len() / self.rows.len();
        let (values, other_values) = self.values.split_at_mut(count * axes);
        let (rows, other_rows) = self.rows.split_at_mut(count);
        [Self { values, rows }, Self { values: other_values, rows: other_rows }]
    }

    #[inline(always)]
    fn widest_axis(&self) -> usize {
        let (mut widest, mut most) = (0, 0.0);
        for (axis, values) in self.values.chunks_exact(self.rows.len()).enumerate() {
            let (mut lows, mut highs) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
            for eight in values.as_chunks::<8>().0 {
                for at in 0..8 {
                    (lows[at], highs[at]) =
                        (lesser(lows[at], eight[at]), greater(highs[at], eight[at]));
                }
            }
            let width =
                highs.into_iter().fold(highs[0], greater) - lows.into_iter().fold(lows[0], lesser);
            if width > most {
                (widest, most) = (axis, width);
            }
        }
        widest
    }
}

/// An integer in the order of the values.
#[inline(always)]
fn key_of(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits().cast_signed();
    bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed()
}

/// Puts the points in the order of the leaves. Each halving moves them to the other block, and they
/// end in this one if it `is_home`. Points of equal value keep their order, so that a walk meets
/// duplicates in the order of their rows.
fn divide(own: Block<'_>, other: Block<'_>, is_home: bool) {
    let count = own.rows.len();
    if count <= TOGETHER {
        if !is_home {
            other.values.copy_from_slice(own.values);
            other.rows.copy_from_slice(own.rows);
        }
        return;
    }
    // The cut falls between two children of the node that these points make.
    let child = TOGETHER.pow((count - 1).ilog(TOGETHER));
    let left = ((count + child) / (2 * child)).max(1) * child;
    let (axes, right) = (own.values.len() / count, count - left);

    let keys: &mut [i64] = bytemuck::cast_slice_mut(&mut other.values[..count]);
    let across = vectorised(
        #[inline(always)]
        |_| {
            let across = &own.values[own.widest_axis() * count..][..count];
            for (key, &value) in keys.iter_mut().zip(across) {
                *key = key_of(value);
            }
            across
        },
    );
    let (below, &mut pivot, _) = keys.select_nth_unstable(left);
    let mut ties = below.iter().filter(|&&key| key == pivot).count();
    let mut lefts = 0;
    for (at, &value) in across.iter().enumerate() {
        let is_tied = (key_of(value) == pivot) & (ties > 0);
        let goes_left = (key_of(value) < pivot) | is_tied;
        let rights = at - lefts;
        let (row, first, stride) = std::hint::select_unpredictable(
            goes_left,
            (lefts, lefts, left),
            (left + rights, left * axes + rights, right),
        );
        other.rows[row] = own.rows[at];
        for axis in 0..axes {
            other.values[first + axis * stride] = own.values[axis * count + at];
        }
        (lefts, ties) = (lefts + usize::from(goes_left), ties - usize::from(is_tied));
    }

    let halves = other.split_at(left).into_iter().zip(own.split_at(left));
    let go_on = |(own, other)| divide(own, other, !is_home);
    match count >= 2 * POINTS_PER_JOB {
        true => drop(parallel::map(halves.collect(), go_on)),
        false => halves.for_each(go_on),
    }
}
