//! The kernel of `renumber.cl`.

use super::launcher::kernels;
use crate::compute::{Buffer, Source};
use crate::model::kernel_file;

kernels! {
    /// A work-item for each index.
    Renumber = "renumber" {
        indices: &'a Buffer,
        first: u64,
        end: u64,
        size: usize,
    }
}

pub(crate) fn renumber_source() -> Source {
    Source::default().with_files(&[kernel_file!("renumber.cl")])
}
