//! The kernel that every screen supplies. `scan.cl` has its contract.

use super::launcher::kernels;
use crate::compute::{Buffer, Source};
use crate::model::kernel_file;

kernels! {
    /// A work-group for each block of queries and each slice of the points.
    DistanceScores = "distance_scores" {
        points: &'a Buffer,
        biases: &'a Buffer,
        queries: &'a Buffer,
        cutoffs: &'a Buffer,
        point_labels: &'a Buffer,
        query_labels: &'a Buffer,
        found: &'a Buffer,
        counts: &'a Buffer,
        blocks: &'a Buffer,
        visitors: &'a Buffer,
        overflow: &'a Buffer,
        overflow_counts: &'a Buffer,
        overflow_room: usize,
        block_size: usize,
        query_count: u32,
        tiles: u32,
        units: usize,
        pocket_room: usize,
        sampling: bool,
    }
}

/// What each scan's source starts with.
pub(crate) fn scan_source() -> Source {
    Source::default().with_files(&[kernel_file!("common.cl"), kernel_file!("scan.cl")])
}
