//! Which part of a file is wanted, and what the user has said about it.

use anyhow::{Result, bail};

use super::columns::Columns;

#[derive(Clone, Copy, Default)]
pub struct Part<'a> {
    /// The `NAME` of `FILE:NAME`: an array, or some columns.
    pub name: Option<&'a str>,
    pub columns: Option<&'a Columns>,
    /// Columns that are no coordinates unless they are asked for, since they serve as labels.
    pub left_out: &'a [&'a str],
    /// The most rows, from the first on.
    pub rows: Option<usize>,
    pub role: Role,
    pub header: Header,
    /// What separates the cells of text, unless that is to be worked out.
    pub separator: Option<u8>,
    /// Whether an empty row of text is a hole, and so gets a number.
    pub keeps_holes: bool,
    /// Whether labels are the names of rows. Those of text then stay as they are written, and may be empty.
    pub are_names: bool,
}

/// What the numbers are read for, which decides what about them is doubted.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Points,
    /// They must be as wide as the points, so a column too many shows by itself.
    Queries,
    /// Indices or radii, whose count is known, and which may be a 1-D array.
    List,
}

/// What a line of text is that may be a header or a point.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Header {
    #[default]
    Unsaid,
    No,
    Yes,
    /// Even a first line that looks like any other is a header.
    Always,
}

impl Part<'_> {
    /// How many of a file's rows are wanted.
    pub(super) fn rows_of(self, present: u64) -> u64 {
        self.rows.map_or(present, |most| present.min(most as u64))
    }

    /// The columns that `FILE:NAME` names, or else those that are asked of every file.
    pub(super) fn wanted_columns(self) -> Result<Option<Columns>> {
        Ok(self.name.map(str::parse).transpose()?.or_else(|| self.columns.cloned()))
    }

    pub(super) fn check_has_no_name(self) -> Result<()> {
        match self.name {
            Some(name) => bail!("this format has no named arrays, so it has none named {name:?}"),
            None => Ok(()),
        }
    }
}
