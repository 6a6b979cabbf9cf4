//! The ways in which a search can go through an index.

use super::error::{Error, ErrorKind};

/// Which rows a search meets. `search/route.rs` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The index as it is.
    Whole,
    /// A copy of the rows that the filters allow, made for this search.
    View,
    /// A copy of all the rows in the order of their labels, which the index keeps.
    ByLabel,
    /// The index's cells, but for those that a bound rules out.
    Cells,
    /// The second index of far clusters.
    Recentred,
}

impl Route {
    pub const ALL: [Self; 5] =
        [Self::Whole, Self::View, Self::ByLabel, Self::Cells, Self::Recentred];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole",
            Self::View => "view",
            Self::ByLabel => "by-label",
            Self::Cells => "cells",
            Self::Recentred => "recentred",
        }
    }

    /// The error for a test that has forced it in vain.
    pub fn inapplicable(self) -> Error {
        let message = format!("the {} route does not apply to this search", self.name());
        Error::new(ErrorKind::Unsupported, message)
    }
}
