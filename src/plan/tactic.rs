//! A strategy, with the way in which it does less than all pairs.

use crate::model::{Route, Strategy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tactic {
    pub strategy: Strategy,
    pub saving: Saving,
}

/// Only a screen has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Saving {
    None,
    /// A query meets only those that their bound leaves.
    Cells,
    /// It scores the rows along so many principal axes.
    Prefix(usize),
}

impl Tactic {
    pub fn whole(strategy: Strategy) -> Self {
        Self { strategy, saving: Saving::None }
    }
}

impl Saving {
    pub const KINDS: usize = 3;

    pub fn kind(self) -> usize {
        match self {
            Self::None => 0,
            Self::Cells => 1,
            Self::Prefix(_) => 2,
        }
    }

    pub fn route(self) -> Route {
        [Route::Whole, Route::Cells, Route::Prefix][self.kind()]
    }
}
