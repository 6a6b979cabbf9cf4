//! A shard's points under a tree of boxes. `cl/pruned/layout.cl` describes the buffers.

use super::curve::CurveSort;
use super::points::ShardPoints;
use crate::compute::{Buffer, Groups, Resident, Run};
use crate::kernels::{FillBoxes, FillExtents, FillLeaves, encode_clouds, tree_source};
use crate::model::{Result, Role, Space};
use crate::plan::TreePlan;
use crate::system::parallel;

/// The levels of boxes that one launch fills.
const LEVELS_PER_LAUNCH: usize = 10;

pub(crate) struct Tree {
    pub coordinates: Resident,
    pub rows: Resident,
    pub leaf_keys: Resident,
    pub boxes: Resident,
    pub contents: Resident,
}

impl Tree {
    pub(super) fn allocate(run: &mut Run<'_>, space: Space, rows: usize) -> Result<Self> {
        let sizes = TreePlan::new(run.limits(), space.columns, rows).buffer_sizes();
        let [coordinates, rows, leaf_keys, boxes, contents] = sizes;
        Ok(Self {
            coordinates: run.resident(coordinates)?,
            rows: run.resident(rows)?,
            leaf_keys: run.resident(leaf_keys)?,
            boxes: run.resident(boxes)?,
            contents: run.resident(contents)?,
        })
    }

    /// Fits the frame and builds the tree, for any queue to use.
    pub(super) fn fill(&self, run: &mut Run<'_>, points: &ShardPoints) -> Result<()> {
        let count = points.count();
        let plan = TreePlan::new(run.limits(), points.design.space.columns, count);
        let program = run.program(&tree_source(run.limits(), &plan, points.element()))?;
        points.fit_frame(run, &program)?;

        let (words, entry_bytes) =
            (encode_clouds(&points.clouds, 1), count * TreePlan::SORT_BYTES / 2);
        let lease = run.lease([size_of_val(&words[..]), entry_bytes, entry_bytes])?;
        let [search, entries, spare] = &lease.buffers;
        if points.clouds.count() > 1 {
            run.write(search, &words)?;
        }
        let curve = CurveSort { points, search, entries: [entries, spare] };
        let entries = curve.sort(run, points.device_rows(), Role::Points, 0..count)?;

        let (coordinates, rows) = (&*self.coordinates, &*self.rows);
        let leaves = FillLeaves {
            points: &points.buffer,
            frame: &points.frame,
            entries,
            coordinates,
            rows,
            leaf_keys: &self.leaf_keys,
            count,
        };
        run.launch_items("tree", &program, count.next_multiple_of(TreePlan::LEAF), &leaves)?;

        for (top_depth, levels) in launches_of_levels(&plan, points) {
            let kernel = FillBoxes {
                points: &points.buffer,
                coordinates,
                rows,
                boxes: &self.boxes,
                contents: &self.contents,
                count,
                depth: plan.depth,
                top_depth,
                levels,
            };
            let nodes = Groups { count: 1 << top_depth, entries: 1 << levels };
            run.launch_groups("tree", &program, nodes, &kernel)?;
        }
        run.wait_and_recycle(lease)
    }

    /// Writes each node's extent for an encoded search, to a buffer from a word on.
    pub fn fill_extents(
        &self,
        run: &mut Run<'_>,
        points: &ShardPoints,
        search: &Buffer,
        (extent_space, extents_at): (&Buffer, usize),
    ) -> Result<()> {
        let (count, rows) = (points.count(), &*self.rows);
        let plan = TreePlan::new(run.limits(), points.design.space.columns, count);
        let program = run.program(&tree_source(run.limits(), &plan, points.element()))?;
        launches_of_levels(&plan, points).try_for_each(|(top_depth, levels)| {
            let depth = plan.depth;
            let kernel = FillExtents {
                search,
                rows,
                extent_space,
                extents_at,
                count,
                depth,
                top_depth,
                levels,
            };
            let nodes = Groups { count: 1 << top_depth, entries: 1 << levels };
            run.launch_groups("filter", &program, nodes, &kernel)
        })
    }
}

/// From the leaves up, the highest depth that each launch fills, and its number of levels.
fn launches_of_levels(
    plan: &TreePlan,
    points: &ShardPoints,
) -> impl Iterator<Item = (usize, usize)> {
    let (end, height) = (plan.depth + 1, TreePlan::height_of_clouds(&points.clouds.starts));
    let heights = parallel::ranges(height + 1, LEVELS_PER_LAUNCH);
    heights.map(move |heights| (end - heights.end, heights.len()))
}
