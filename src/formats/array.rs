//! An array as NumPy and HDF5 know it: a shape, and numbers or records that fill it.

use anyhow::{Context, Result, bail, ensure};
use ndarray::Axis;

use super::columns::chosen_or_coordinates;
use super::fields::{self, Field, Number};
use super::label::{Label, TakeLabel};
use super::layout::{Layout, Scalar};
use super::matrix::Matrix;
use super::memory::room_for;
use super::part::{Part, Role};
use super::table::Table;
use super::window::Window;

pub struct Array {
    /// The values fill it from `offset` to its end.
    pub file: Window,
    pub offset: usize,
    pub element: Element,
    pub shape: Vec<u64>,
    pub is_fortran: bool,
}

pub enum Element {
    Number(Number),
    Record { size: usize, fields: Vec<Field> },
}

impl Element {
    pub fn size(&self) -> usize {
        match self {
            Self::Number(number) => number.scalar.size(),
            Self::Record { size, .. } => *size,
        }
    }

    /// An array's shape as a table, in which a record's fields are columns.
    pub fn widen(&self, mut shape: Vec<u64>) -> Vec<u64> {
        if let Self::Record { fields, .. } = self {
            shape.push(fields.len() as u64);
        }
        shape
    }
}

impl Array {
    /// Its values lie row after row, and fill `file`.
    pub fn new(file: Window, element: Element, shape: Vec<u64>) -> Self {
        Self { file, offset: 0, element, shape, is_fortran: false }
    }

    /// `part.name` is some of a record's fields.
    pub fn into_table(self, part: Part) -> Result<Table> {
        if let Element::Record { fields, .. } = &self.element {
            let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
            let chosen = chosen_or_coordinates(part.wanted_columns()?.as_ref(), &names)?;
            let records = self.records()?;
            let chosen: Vec<_> = chosen.iter().map(|&at| (&fields[at], &records)).collect();
            return fields::gather(&chosen, part);
        }
        part.check_has_no_name()?;
        let (rows, width, clouds) = match *self.shape {
            [length] if part.role == Role::List => (length, 1, None),
            _ => as_points(&self.shape)?,
        };
        let layout = self.layout(rows, width)?;
        let mut matrix = Matrix::read(Box::new(self.file), layout, part.columns)?;
        // In Fortran's order, the first rows of all clouds come before the second of any.
        if let Some(clouds) = clouds.filter(|_| self.is_fortran && layout.rows > 0) {
            let (size, mut order) = (layout.rows / clouds, room_for(&[layout.rows])?);
            order.extend((0..layout.rows).map(|row| row % size * clouds + row / size));
            matrix = matrix.select(Axis(0), &order)?;
        }
        Ok(Table { clouds, ..Table::new(matrix) })
    }

    /// The elements of a 1-D array.
    pub fn records(&self) -> Result<fields::Records> {
        let ([rows], size) = (&*self.shape, self.element.size()) else {
            bail!("the array has the shape {:?}, but must be 1-D", self.shape);
        };
        let rows = Layout::dense(&self.file, self.offset, Scalar::U8, *rows, size as u64)?.rows;
        let bytes = self.file.narrowed(self.offset as u64, (rows * size) as u64)?;
        Ok(fields::Records { bytes, size, rows })
    }

    /// `part.name` is a record's field.
    pub fn read_labels(&self, part: Part, shape: &[usize], take: TakeLabel) -> Result<()> {
        let mut take = |position: usize, scalar: Scalar, bits| {
            let integer = scalar.integer(bits);
            let integer = integer.context("the array holds floats; save it as bool or integers")?;
            take(Label::Integer(integer)).with_context(|| format!("entry {position}"))
        };
        if let Element::Record { fields, .. } = &self.element {
            let field = fields.iter().find(|field| Some(&*field.name) == part.name);
            let field = field.context("the array has fields; name one as FILE:NAME")?;
            ensure!(field.count == 1, "the field holds {} values in each row", field.count);
            let (records, number) = (self.records()?, field.number()?);
            let bits = |row| records.bits(row, field.offset, number);
            return (0..records.rows).try_for_each(|row| take(row, number.scalar, bits(row)));
        }
        part.check_has_no_name()?;
        let layout = match *self.shape {
            [length] => self.layout(length, 1)?,
            [rows, columns] => self.layout(rows, columns)?,
            ref own => bail!("the array has the shape {own:?}, but needs one value for each row"),
        };
        let (rows, columns) = (layout.rows, layout.columns);
        ensure!(
            rows == 1 || columns == 1 || [rows, columns] == shape,
            "the array has the shape [{rows}, {columns}], but needs {shape:?}"
        );
        (0..rows * columns).try_for_each(|at| {
            take(at, layout.scalar, layout.bits(&self.file, at / columns, at % columns))
        })
    }

    fn layout(&self, rows: u64, columns: u64) -> Result<Layout> {
        let Element::Number(Number { scalar, big_endian }) = self.element else {
            bail!("the array holds records, not numbers");
        };
        let dense = Layout::dense(&self.file, self.offset, scalar, rows, columns)?;
        let strides = if self.is_fortran { (1, dense.rows) } else { dense.strides };
        Ok(Layout { big_endian, strides, ..dense })
    }
}

/// The rows and columns of a 2-D array, or those of all the clouds of a 3-D one with their number.
fn as_points(shape: &[u64]) -> Result<(u64, u64, Option<usize>)> {
    match *shape {
        [rows, columns] => Ok((rows, columns, None)),
        [clouds, size, columns] => {
            let rows = clouds.checked_mul(size).context("the header has no valid 'shape'")?;
            Ok((rows, columns, Some(clouds.try_into()?)))
        }
        [length] => bail!(
            "the array is 1-D, of length {length}, but must be 2-D with a point in each row; \
             save it with reshape(1, -1) for one point, or reshape(-1, 1) for one column"
        ),
        _ => bail!(
            "the array is {}-D, of shape {shape:?}, but must be 2-D with a point in each row, or \
             3-D for a batch of clouds",
            shape.len()
        ),
    }
}
