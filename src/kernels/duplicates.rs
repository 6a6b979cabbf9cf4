//! The kernels of `duplicates.cl`.

use super::launcher::kernels;
use super::sources::{SEARCH, common_source};
use crate::compute::{Buffer, Source};
use crate::model::{Limits, kernel_file};

kernels! {
    /// A work-item for each row.
    StartTable = "start_table" {
        votes: &'a Buffer,
        repeats: &'a Buffer,
        count: usize,
    }

    /// A work-item for each row.
    ElectRows = "elect_rows" {
        points: &'a Buffer,
        places: &'a Buffer,
        votes: &'a Buffer,
        count: usize,
        words: usize,
    }

    /// A work-item for each row.
    ListRepeats = "list_repeats" {
        points: &'a Buffer,
        places: &'a Buffer,
        votes: &'a Buffer,
        repeats: &'a Buffer,
        count: usize,
        words: usize,
    }

    /// A work-item for each row of the heaps.
    NoteEarlier = "note_earlier" {
        heaps: &'a Buffer,
        earlier: &'a Buffer,
        heaped: usize,
    }

    /// A work-item for each row.
    CountStandIns = "count_stand_ins" {
        search: &'a Buffer,
        heaps: &'a Buffer,
        earlier: &'a Buffer,
        stand_ins: &'a Buffer,
        count: usize,
        heaped: usize,
        enough: usize,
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
