//! Groups queries by the size of their clouds, so that each group can share its launches.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::shard_search::ShardSearch;
use crate::compute::Resident;
use crate::plan::Shape;

/// Queries whose clouds differ in size by less than a factor of four.
#[derive(Default)]
pub(super) struct Class<'a> {
    /// They ascend, unless they are in the order of their cells.
    pub rows: Cow<'a, [u32]>,
    /// Each cloud or home, and how many of the rows are its queries.
    pub runs: Vec<(usize, usize)>,
    /// By cells, the home of each query, at its own row.
    pub homes: Option<Resident>,
}

impl<'a> Class<'a> {
    /// Clouds with no points in this shard are a class of their own.
    pub fn all(on: &ShardSearch<'_>, pending: &'a [u32]) -> Vec<Self> {
        let (mut classes, mut start) = (BTreeMap::<_, Self>::new(), 0);
        while let Some(&first) = pending.get(start) {
            let cloud = on.query_starts.partition_point(|&row| row <= first) - 1;
            let end = pending.partition_point(|&row| row < on.query_starts[cloud + 1]);
            let magnitude = on.points_met(cloud).div_ceil(128).checked_ilog(4);
            let class = classes.entry(magnitude).or_default();
            // Usually there is one class, and nothing to copy.
            if class.rows.len() == start {
                class.rows = pending[..end].into();
            } else {
                class.rows.to_mut().extend_from_slice(&pending[start..end]);
            }
            class.runs.push((cloud, end - start));
            start = end;
        }
        classes.into_values().collect()
    }

    pub fn shape(&self, on: &ShardSearch<'_>, columns: usize, k: usize) -> Shape {
        let sizes = || self.runs.iter().map(|&(cloud, _)| on.points_met(cloud));
        let (points, fewest_points) = (sizes().max().unwrap_or(0), sizes().min().unwrap_or(0));
        Shape { points, fewest_points, queries: self.rows.len(), columns, k }
    }
}
