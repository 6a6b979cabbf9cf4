//! The kernels of `inbox.cl`.

use super::launcher::kernels;
use super::sources::common_source;
use crate::compute::{Buffer, Source};
use crate::model::{Limits, kernel_file};

kernels! {
    /// A work-item for each row.
    EmptyInboxes = "empty_inboxes" {
        inboxes: &'a Buffer,
        rows: usize,
    }

    /// A work-group for each query.
    ExchangeCandidates = "exchange_candidates" {
        inboxes: &'a Buffer,
        heaps: &'a Buffer,
        inbox_radii: &'a Buffer,
        list: &'a Buffer,
        links: &'a Buffer,
        stretches: &'a Buffer,
        radii: &'a Buffer,
        chunk_rows: &'a Buffer,
        chunk_start: u32,
        room: usize,
        first_wave: usize,
    }

    /// A work-item for each waiting row.
    FillInboxes = "fill_inboxes" {
        inboxes: &'a Buffer,
        heaps: &'a Buffer,
        inbox_radii: &'a Buffer,
        list: &'a Buffer,
        links: &'a Buffer,
        point_facts: &'a Buffer,
        first_waiting: usize,
        waiting: usize,
        room: usize,
    }
}

pub(crate) fn inbox_source(limits: &Limits) -> Source {
    common_source(limits).with_files(&[kernel_file!("quantile.cl"), kernel_file!("inbox.cl")])
}
