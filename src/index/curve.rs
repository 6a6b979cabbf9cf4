//! Orders rows along the space-filling curve of a shard's frame.

use std::ops::Range;

use super::points::ShardPoints;
use crate::compute::{Buffer, Groups, Run};
use crate::kernels::{DeviceRows, MergeMany, MergePass, SortRuns, tree_source};
use crate::model::{Result, Role};
use crate::plan::TreePlan;

pub(crate) struct CurveSort<'a> {
    pub points: &'a ShardPoints,
    /// The encoded search, or for the points themselves their encoded clouds.
    pub search: &'a Buffer,
    /// Scratch, of half of [`TreePlan::SORT_BYTES`] a row in each.
    pub entries: [&'a Buffer; 2],
}

impl<'a> CurveSort<'a> {
    /// Orders a range of rows, and gives the buffer with their entries.
    pub fn sort(
        self,
        run: &mut Run<'_>,
        rows: DeviceRows<'_>,
        role: Role,
        range: Range<usize>,
    ) -> Result<&'a Buffer> {
        let Self { points, search, entries: [mut from, mut to] } = self;
        let plan = TreePlan::new(run.limits(), points.design.space.columns, points.count());
        let program = run.program(&tree_source(run.limits(), &plan, rows.element))?;
        let (count, are_queries) = (range.len(), role == Role::Queries);
        let kernel = SortRuns {
            rows: rows.buffer,
            frame: &points.frame,
            search,
            entries: from,
            spare: to,
            clouds: points.clouds.count(),
            first_row: range.start,
            count,
            are_queries,
        };
        let mut width = TreePlan::RUN_LENGTH;
        let runs = Groups { count: count.div_ceil(width), entries: usize::MAX };
        run.launch_groups("sort", &program, runs, &kernel)?;

        // Keys start with the cloud, so runs that each begin a cloud are in order already.
        let begins_cloud = |row: usize| points.clouds.starts.binary_search(&(row as u32)).is_ok();
        let is_sorted =
            |width| (width..count).step_by(width).all(|row| !are_queries && begins_cloud(row));
        let share = if run.limits().is_cpu() { 256 } else { 4 };
        let most_ways = plan.merged_ways(count);
        while !is_sorted(width) {
            let mut ways = 2;
            while ways < most_ways && !is_sorted(ways * width) {
                ways *= 2;
            }
            if most_ways > 2 {
                run.launch_items(
                    "sort",
                    &program,
                    count,
                    &MergeMany { from, to, count, width, ways },
                )?;
            } else {
                let kernel = MergePass { from, to, count, width, share };
                run.launch_items("sort", &program, count.div_ceil(share), &kernel)?;
            }
            (from, to, width) = (to, from, ways * width);
        }
        Ok(from)
    }
}
