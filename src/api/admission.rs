//! What an index asks of the values of its points and its queries.

use super::holes::{Holes, fill_holes};
use super::periodic_box::PeriodicBox;
use crate::index::{Mapping, Origin, Rows, prepare};
use crate::model::{Metric, Report, Result, RowForm};

pub(super) struct Admission {
    pub metric: Metric,
    pub periodic_box: Option<PeriodicBox>,
    pub skips_invalid: bool,
}

pub(super) struct Admitted<'a> {
    pub rows: Rows<'a>,
    pub origin: Origin,
    pub holes: Option<Holes>,
}

impl Admission {
    /// Replaces the rows that are to be skipped. [`prepare`](Self::prepare) follows.
    pub fn admit<'a>(&self, mut rows: Rows<'a>, mut origin: Origin) -> Result<Admitted<'a>> {
        let refuses = |row: &[f64]| match &self.periodic_box {
            Some(periodic_box) => periodic_box.objection(row),
            None => self.metric.definition().objection?(row),
        };
        let holes = match self.skips_invalid {
            true => fill_holes(&mut rows, &mut origin, self.metric, refuses)?,
            false => None,
        };
        Ok(Admitted { rows, origin, holes })
    }

    /// Whether [`prepare`](Self::prepare) would only check values that the host's strategies can vouch for.
    pub fn can_wait_for(&self, rows: &Rows<'_>, origin: Origin) -> bool {
        matches!(rows, Rows::Host(_))
            && !origin.is_finite
            && self.periodic_box.is_none()
            && self.metric.definition().form == RowForm::Coordinates
    }

    /// Checks the rows, and turns them into those that are searched.
    pub fn prepare<'a>(
        &self,
        rows: Rows<'a>,
        origin: Origin,
        mapping: Option<Mapping<'_>>,
        report: &mut Report,
    ) -> Result<Rows<'a>> {
        let rows = prepare(rows, origin, self.metric, mapping, report)?;
        if let Some(periodic_box) = &self.periodic_box {
            periodic_box.check(&rows, origin, report)?;
        }
        Ok(rows)
    }
}
