//! The kernels of `duplicates.cl`.

use super::launcher::kernels;
use super::sources::{SEARCH, common_source};
use crate::compute::{Buffer, Source};
use crate::model::{Limits, kernel_file};

kernels! {
    /// A work-item for each row.
    Fingerprint = "fingerprint" {
        points: &'a Buffer,
        fingerprints: &'a Buffer,
        count: usize,
        words: usize,
    }

    /// A work-item for each row.
    Confirm = "confirm" {
        points: &'a Buffer,
        originals: &'a Buffer,
        count: usize,
        words: usize,
    }

    /// A work-item for each word.
    CopyMask = "copy_mask" {
        search: &'a Buffer,
        mask: &'a Buffer,
        words: usize,
    }
}

/// They read rows in words of `word_bytes`.
pub(crate) fn duplicates_source(limits: &Limits, word_bytes: usize) -> Source {
    let word = match word_bytes {
        8 => "ulong",
        4 => "uint",
        2 => "ushort",
        _ => "uchar",
    };
    common_source(limits).with_files(&[SEARCH, kernel_file!("duplicates.cl")]).define("WORD", word)
}
