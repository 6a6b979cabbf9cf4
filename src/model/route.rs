//! The ways in which a search can go through an index.

use super::error::{Error, ErrorKind};

/// Which rows a search meets. `search/route.rs` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The index as it is.
    Whole,
    /// A copy of the rows that the filters allow, made for this search.
    View,
    /// Such a copy that the index keeps, for a filter that comes again. For labels it has all the rows, in their order.
    Kept,
    /// The caller's candidates, or the rows that the filters allow, each measured where it lies.
    Listed,
    /// The index's cells, but for those that a bound rules out.
    Cells,
    /// All the rows, each along its first few principal axes.
    Prefix,
}

impl Route {
    pub const ALL: [Self; 6] =
        [Self::Whole, Self::View, Self::Kept, Self::Listed, Self::Cells, Self::Prefix];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole",
            Self::View => "view",
            Self::Kept => "kept",
            Self::Listed => "listed",
            Self::Cells => "cells",
            Self::Prefix => "prefix",
        }
    }

    /// Whether a descent takes it, within the whole index.
    pub fn is_of_a_screen(self) -> bool {
        matches!(self, Self::Cells | Self::Prefix)
    }

    /// The error for a test that has forced it in vain.
    pub fn inapplicable(self) -> Error {
        let message = format!("the {} route does not apply to this search", self.name());
        Error::new(ErrorKind::Unsupported, message)
    }
}
