//! Which part of a file is wanted.

use anyhow::{Result, bail};

use super::columns::Columns;

#[derive(Clone, Copy, Default)]
pub struct Part<'a> {
    /// The array, in a file that holds several.
    pub array: Option<&'a str>,
    pub columns: Option<&'a Columns>,
    /// The most rows, from the first on.
    pub rows: Option<usize>,
}

impl Part<'_> {
    /// How many of a file's rows are wanted.
    pub(super) fn rows_of(self, present: u64) -> u64 {
        self.rows.map_or(present, |most| present.min(most as u64))
    }

    pub(super) fn check_names_no_array(self) -> Result<()> {
        match self.array {
            Some(array) => bail!("this format has no named arrays, so it has none named {array:?}"),
            None => Ok(()),
        }
    }
}
