//! Groups queries by the size of their clouds, so that each group can share its launches.

use std::collections::BTreeMap;

use super::Job;
use crate::plan::Work;

/// Queries whose clouds differ in size by less than a factor of four.
#[derive(Default)]
pub(super) struct Class {
    /// They ascend.
    pub rows: Vec<u32>,
    /// Each cloud, and how many of the rows are its queries.
    pub runs: Vec<(usize, usize)>,
}

impl Class {
    /// Clouds with no points in this shard are a class of their own.
    pub fn all(job: &Job<'_>, mut pending: &[u32]) -> Vec<Self> {
        let mut classes = BTreeMap::<_, Self>::new();
        while let Some(&first) = pending.first() {
            let cloud = job.query_starts.partition_point(|&start| start <= first) - 1;
            let count = pending.partition_point(|&row| row < job.query_starts[cloud + 1]);
            let magnitude = job.shard.clouds.size(cloud).div_ceil(128).checked_ilog(4);
            let class = classes.entry(magnitude).or_default();
            class.rows.extend_from_slice(&pending[..count]);
            class.runs.push((cloud, count));
            pending = &pending[count..];
        }
        classes.into_values().collect()
    }

    pub fn work(&self, job: &Job<'_>, columns: usize, k: usize) -> Work {
        let sizes = || self.runs.iter().map(|&(cloud, _)| job.shard.clouds.size(cloud));
        let (points, fewest_points) = (sizes().max().unwrap_or(0), sizes().min().unwrap_or(0));
        Work { points, fewest_points, queries: self.rows.len(), columns, k }
    }
}
