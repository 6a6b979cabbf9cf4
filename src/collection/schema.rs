//! What all rows of a collection have in common, and the checks of the caller's rows against it.

use crate::api::check_form;
use crate::host::check_rows;
use crate::model::{Element, ElementType, Error, Metric, Points, Result, Role, check_shape};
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
            let message = format!(
                "the points are {given} and the collection holds {own}; NewRows::round converts them"
            );
            return Err(Error::invalid(message));
        }
        check_shape((rows.rows(), columns), what)?;
        check_form(self.metric, (element, columns), what)?;
        self.check_values(rows, role, 0)
    }

    /// In the messages, the rows count from `first_row`.
    pub fn check_values(self, rows: Points<'_>, role: Role, first_row: usize) -> Result<()> {
        let whose = format!(" of the {}", role.name());
        rows.check_values(&whose, first_row)?;
        in_standard_mode(|| check_rows(rows, self.metric, &whose, first_row))
    }

    /// The rows that these bytes are, if they are aligned for their type.
    pub fn view(self, bytes: &[u8]) -> Option<Points<'_>> {
        fn of<T: Element>(bytes: &[u8], columns: usize) -> Option<Points<'_>> {
            Points::from_slice::<T>(bytemuck::try_cast_slice(bytes).ok()?, columns).ok()
        }
        match self.element {
            ElementType::F32 | ElementType::Bf16 => of::<f32>(bytes, self.columns),
            ElementType::F64 => of::<f64>(bytes, self.columns),
            ElementType::F16 => of::<half::f16>(bytes, self.columns),
            ElementType::U8 => of::<u8>(bytes, self.columns),
            ElementType::I8 => of::<i8>(bytes, self.columns),
        }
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
