//! The box of a periodic index, and what may lie in it.

use crate::host::check_suspects;
use crate::index::{Origin, Rows};
use crate::model::{Error, Metric, Points, Report, Result, RowForm, if_able};

/// Past this, the square of a length overflows.
const GREATEST_LENGTH: f64 = 1e150;

#[derive(Clone, Debug)]
pub(super) struct PeriodicBox {
    /// A column that does not wrap has an infinite one.
    pub lengths: Vec<f64>,
}

impl PeriodicBox {
    /// `None` if no column wraps.
    pub fn new(lengths: Vec<f64>, columns: usize, metric: Metric) -> Result<Option<Self>> {
        let (count, definition) = (lengths.len(), metric.definition());
        let is_wrong = |length: &f64| !(0.0..=GREATEST_LENGTH).contains(length);
        let fault = if count != columns {
            format!("the box has {count} lengths, and the points have {columns} dimensions")
        } else if let Some(column) = lengths.iter().position(is_wrong) {
            format!(
                "the box has the length {} in column {column}; it must be from 0 to \
                 {GREATEST_LENGTH:e}, where 0 means that the column does not wrap",
                lengths[column]
            )
        } else if definition.form != RowForm::Coordinates || !definition.has_tree {
            format!("a box wraps differences of coordinates, and the {metric} metric has none")
        } else {
            let of_column = |&length: &f64| if length > 0.0 { length } else { f64::INFINITY };
            let own = Self { lengths: lengths.iter().map(of_column).collect() };
            return Ok(lengths.iter().any(|&length| length > 0.0).then_some(own));
        };
        Err(Error::invalid(fault))
    }

    /// Says how a row lies outside, if it does.
    pub fn objection(&self, row: &[f64]) -> Option<String> {
        let is_outside = |(&value, &length): (&f64, &f64)| {
            length.is_finite() && !(0.0..=length).contains(&value)
        };
        let column = row.iter().zip(&self.lengths).position(is_outside)?;
        let (value, length) = (row[column], self.lengths[column]);
        Some(format!(
            "is outside the box: column {column} is {value}, and must be from 0 to {length}"
        ))
    }

    /// Rows that are on a device are checked there.
    pub fn check(&self, rows: &Rows<'_>, origin: Origin, report: &mut Report) -> Result<()> {
        let whose = format!(" of the {}", origin.role.name());
        let check = |rows: Points<'_>, first: usize| {
            check_suspects(
                rows,
                (&whose, origin.first_row + first),
                |_| true,
                |row| self.objection(row),
            )
        };
        let rows = match rows {
            Rows::Host(rows) => return check(rows.points(), 0),
            Rows::Device(rows) => rows,
        };
        let suspects = match if_able(rows.first_refused(Metric::Euclidean, &self.lengths, report))?
        {
            Some(refused) => refused.map(|row| row..row + 1),
            None => Some(0..rows.rows),
        };
        suspects.map_or(Ok(()), |range| check(rows.read(range.clone())?.points(), range.start))
    }
}
