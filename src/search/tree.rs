//! Builds the `pruned` strategy's tree. `cl/pruned/layout.cl` describes the buffers.

use std::ops::Range;
use std::sync::Arc;

use super::shard::Shard;
use super::{DeviceRows, size};
use crate::Result;
use crate::accelerator::{Resident, Run};
use crate::plan::{TreePlan, is_cpu};
use crate::points::ElementType;
use crate::runtime::{Arg, Buffer, Program, Source};
use crate::space::Space;

/// The rows that one work-group sorts before any merging between groups.
const RUN_LENGTH: usize = 1024;

/// The levels of boxes that one launch joins.
const LEVELS_PER_LAUNCH: usize = 9;

pub(super) struct Tree {
    /// The coordinates, the rows, the keys, the boxes and the lowest rows.
    buffers: [Resident; 5],
}

/// The scratch of a sort along the curve.
#[derive(Clone, Copy)]
pub(super) struct Sorting<'a> {
    pub terms: &'a Buffer,
    pub entries: [&'a Buffer; 2],
}

impl Tree {
    pub fn allocate(run: &mut Run<'_, '_>, space: Space, rows: usize) -> Result<Self> {
        let sizes = TreePlan::new(run.limits(), space.columns, rows).buffer_sizes();
        let [coordinates, rows, keys, boxes, lowest_rows] = sizes.map(|bytes| run.resident(bytes));
        Ok(Self { buffers: [coordinates?, rows?, keys?, boxes?, lowest_rows?] })
    }

    pub fn plan(run: &Run<'_, '_>, shard: &Shard) -> TreePlan {
        TreePlan::new(run.limits(), shard.design.space.columns, shard.rows)
    }

    pub fn program(run: &Run<'_, '_>, shard: &Shard, element: ElementType) -> Result<Arc<Program>> {
        run.program(&Source::tree(run.limits(), &Self::plan(run, shard), element))
    }

    pub fn args(&self) -> [Arg<'_>; 5] {
        self.buffers.each_ref().map(|buffer| Arg::Buffer(buffer))
    }

    /// Builds the tree over the shard's points, for any queue to use.
    pub fn fill(&self, run: &mut Run<'_, '_>, shard: &Shard) -> Result<()> {
        let (words, entry_bytes) = (shard.clouds.terms(1), shard.rows * TreePlan::SORT_BYTES / 2);
        let lease = run.lease([size_of_val(&words[..]), entry_bytes, entry_bytes])?;
        let [terms, entries, spare] = &lease.buffers;
        run.write(terms, &words)?;
        let sorting = Sorting { terms, entries: [entries, spare] };
        let sorted = sorting.sort(run, shard, (shard.device_rows(), false), 0..shard.rows)?;

        let (program, depth) =
            (Self::program(run, shard, shard.element)?, Self::plan(run, shard).depth);
        let inputs = [&shard.points, sorted].map(Arg::from);
        let args = [&inputs[..], &self.args(), &[size(shard.rows), size(depth)]].concat();
        run.launch_per_item("tree", (&program, "fill_leaves"), 1 << depth, &args)?;

        let ([.., boxes, lowest_rows], mut filled_depth) = (self.args(), depth);
        while filled_depth > 0 {
            let levels = filled_depth.min(LEVELS_PER_LAUNCH);
            filled_depth -= levels;
            let args = [boxes, lowest_rows, size(filled_depth), size(levels)];
            let shape = (1 << filled_depth, 1 << levels);
            run.launch_per_query("tree", (&program, "join_boxes"), shape, &args)?;
        }
        run.finish_with(lease)
    }
}

impl<'a> Sorting<'a> {
    /// Orders a range of rows along the shard's curve, and gives the buffer with their entries.
    pub fn sort(
        self,
        run: &mut Run<'_, '_>,
        shard: &Shard,
        (rows, are_queries): (DeviceRows<'_>, bool),
        range: Range<usize>,
    ) -> Result<&'a Buffer> {
        let (program, count) = (Tree::program(run, shard, rows.element)?, range.len());
        let [mut from, mut to] = self.entries;
        // The rows are consecutive, so any buffer stands in for their list.
        let buffers = [rows.buffer, &shard.frame, self.terms, from, self.terms].map(Arg::from);
        let sizes = [0, range.start, count, are_queries.into()].map(size);
        run.launch_per_item(
            "sort",
            (&program, "curve_keys"),
            count,
            &[&buffers[..], &sizes].concat(),
        )?;

        let args = [from.into(), to.into(), size(count), size(RUN_LENGTH)];
        let runs = (count.div_ceil(RUN_LENGTH), usize::MAX);
        run.launch_per_query("sort", (&program, "sort_runs"), runs, &args)?;

        let share = if is_cpu(run.limits()) { 256 } else { 4 };
        let mut width = RUN_LENGTH;
        // Keys start with the cloud, so runs that each begin a cloud are in order already.
        let begins_cloud = |row: usize| shard.clouds.starts.binary_search(&(row as u32)).is_ok();
        let is_sorted =
            |width| (width..count).step_by(width).all(|row| !are_queries && begins_cloud(row));
        while !is_sorted(width) {
            let args = [from.into(), to.into(), size(count), size(width), size(share)];
            run.launch_per_item("sort", (&program, "merge_pass"), count.div_ceil(share), &args)?;
            (from, to, width) = (to, from, 2 * width);
        }
        Ok(from)
    }
}
