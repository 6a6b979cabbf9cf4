//! The check of a search's values, where it waits until the search has seen a suspect one.

use std::sync::OnceLock;

use super::index::Index;
use crate::index::{Origin, Rows};
use crate::model::{Check, Report, Result};

pub(super) struct Postponed<'a> {
    index: &'a Index,
    /// Unless they have been checked.
    queries: Option<(Rows<'a>, Origin)>,
    outcome: OnceLock<Result<()>>,
}

impl<'a> Postponed<'a> {
    /// `None` if nothing is left to check.
    pub fn new(index: &'a Index, queries: Option<(Rows<'a>, Origin)>) -> Option<Self> {
        let outcome = OnceLock::new();
        (queries.is_some() || !index.is_checked()).then_some(Self { index, queries, outcome })
    }
}

impl Check for Postponed<'_> {
    fn complete(&self) -> Result<()> {
        let check = || {
            self.index.check_points()?;
            let Some((rows, origin)) = self.queries.clone() else { return Ok(()) };
            self.index.admission.prepare(rows, origin, None, &mut Report::for_times()).map(drop)
        };
        self.outcome.get_or_init(check).clone()
    }
}
