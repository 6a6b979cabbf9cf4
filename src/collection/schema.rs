//! What all rows of a collection have in common, and the checks of the caller's rows against it.

use crate::api::check_form;
use crate::host::check_rows;
use crate::model::{ElementType, Error, Metric, Points, Result, Role, check_shape};
use crate::system::in_standard_mode;

/// Ids are int64 in Python and in files, and indices in results.
pub(super) const MAX_ID: usize = isize::MAX as usize;

/// The names of the columns are stored in a file's header, which has a limit of its own.
const MOST_NAME_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schema {
    pub columns: usize,
    pub element: ElementType,
    pub metric: Metric,
}

impl Schema {
    pub fn new(columns: usize, element: ElementType, metric: Metric) -> Result<Self> {
        check_shape((0, columns), "points")?;
        check_form(metric, (element, columns), "points").map(|()| Self { columns, element, metric })
    }

    pub fn row_bytes(self) -> usize {
        self.columns * self.element.bytes()
    }

    /// Refuses what an index would. A row may not meet an index until long after its call, and the
    /// queries of an empty collection never do.
    pub fn check(self, rows: Points<'_>, role: Role) -> Result<()> {
        let (what, columns, element) = (role.name(), rows.columns(), rows.element_type());
        if columns != self.columns {
            return Err(Error::invalid(format!(
                "the {what} have {columns} dimensions and the collection has {}",
                self.columns
            )));
        }
        if role == Role::Points && element != self.element {
            let (given, own) = (element.name(), self.element.name());
            let message = format!("the points are {given} and the collection holds {own}");
            return Err(Error::invalid(message));
        }
        check_shape((rows.rows(), columns), what)?;
        check_form(self.metric, (element, columns), what)?;
        let whose = format!(" of the {what}");
        rows.check_values(&whose, 0)?;
        in_standard_mode(|| check_rows(rows, self.metric, &whose, 0))
    }

    pub fn check_names(self, names: &[String]) -> Result<()> {
        let (count, columns) = (names.len(), self.columns);
        if count != columns {
            return Err(Error::invalid(format!("there are {count} names for {columns} columns")));
        }
        match names.iter().map(|name| name.len().max(1)).sum() {
            ..=MOST_NAME_BYTES => Ok(()),
            bytes => Err(Error::invalid(format!(
                "the names of the columns take {bytes} bytes, and the limit is {MOST_NAME_BYTES}"
            ))),
        }
    }
}
