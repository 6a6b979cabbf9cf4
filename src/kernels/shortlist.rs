//! The kernel of `gpu/shortlist.cl`, for a device whose searches the host finishes.

use super::launcher::kernels;
use super::sources::{SEARCH, source_for_rows};
use crate::compute::{Buffer, Source};
use crate::model::{Limits, Metric, kernel_file};

kernels! {
    /// A work-group for each query.
    Shortlist = "shortlist" {
        points: &'a Buffer,
        queries: &'a Buffer,
        search: &'a Buffer,
        list: &'a Buffer,
        stretches: &'a Buffer,
        radii: &'a Buffer,
        work: &'a Buffer,
        shortlists: &'a Buffer,
        totals: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        columns: usize,
        k: usize,
        room: usize,
        gain: u32,
    }
}

pub(crate) fn shortlist_source(limits: &Limits, metric: Metric) -> Source {
    let files = [SEARCH, kernel_file!("quantile.cl"), kernel_file!("gpu/shortlist.cl")];
    source_for_rows(limits, metric).with_files(&files)
}
