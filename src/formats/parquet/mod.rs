//! Parquet: a table whose columns hold numbers, or lists of them.

mod cell;
mod column;
mod usual;

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::assembly::{Assembly, common_type};
use super::columns::Columns;
use super::format::Format;
use super::label::{Label, TakeLabel};
use super::layout::Scalar;
use super::matrix::Bytes;
use super::memory::{bytes_of, filled};
use super::part::Part;
use super::row_numbers::check_for_row_numbers;
use super::table::Table;
use super::unpack::check_growth;
use super::window::Window;
use column::Column;
use usual::usual_columns;

pub struct Parquet;

impl Format for Parquet {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let (file_bytes, reader) = (file.len(), open(file)?);
        let header = reader.metadata().file_metadata();
        let present = u64::try_from(header.num_rows()).context("the number of rows is negative")?;
        let rows = part.rows_of(present);
        let columns = Column::all_of(&reader, file_bytes);

        let wanted = part.wanted_columns()?;
        let chosen = match &wanted {
            Some(wanted) => resolve(wanted, &columns)?,
            None => usual_columns(&columns, header, part.left_out)?,
        };

        let types: Vec<_> = chosen.iter().map(|column| column.scalar()).collect::<Result<_>>()?;
        let scalar = common_type(types.iter().copied());
        let widths: Vec<_> = chosen.iter().map(|column| column.width()).collect::<Result<_>>()?;
        let width = widths.iter().sum();
        check_growth(file_bytes, bytes_of(&[rows, width as u64], scalar.size()))?;
        let mut assembly = Assembly::new(scalar, rows, width)?;
        let mut first = 0;
        for (column, &width) in chosen.iter().zip(&widths) {
            copy(column, rows, width, |row, values| assembly.put(row, first, values))
                .with_context(|| format!("column {:?}", column.name))?;
            first += width;
        }

        let has_lists = chosen.iter().any(|column| column.is_list());
        let names = chosen.iter().filter(|_| !has_lists).map(|column| column.name.clone());
        let table = Table { names: names.collect(), ..assembly.into_table()? }.noting_holes();
        if wanted.is_none() && !has_lists {
            let is_integer = |scalar: &Scalar| scalar.integer(0).is_some();
            let stands_out = is_integer(&types[0]) && !types.iter().all(is_integer);
            let describe = |at: usize| format!("the column {:?}", chosen[at].name);
            check_for_row_numbers(&table, part.role, stands_out, describe)?;
        }
        Ok(table)
    }

    fn read_labels(&self, file: Bytes, part: Part, _: &[usize], take: TakeLabel) -> Result<()> {
        let (file_bytes, reader) = (file.len(), open(file)?);
        let columns = Column::all_of(&reader, file_bytes);
        let chosen = match part.wanted_columns()? {
            Some(wanted) => resolve(&wanted, &columns)?,
            None => usual_columns(&columns, reader.metadata().file_metadata(), &[])?,
        };
        ensure!(chosen.len() == 1, "name one column as FILE:NAME");
        let (column, mut rows) = (chosen[0], 0..);
        ensure!(
            !column.is_list() && !column.holds_times(),
            "the column {:?} must hold integers, truth values or text",
            column.name
        );
        column.visit_rows(|values: &[Option<Label>]| {
            let row = rows.next().unwrap_or(0u64);
            let label = values.first().cloned().flatten().context("the value is missing");
            label.and_then(&mut *take).with_context(|| format!("row {row}"))?;
            Ok(ControlFlow::Continue(()))
        })
    }
}

fn open(file: Bytes) -> Result<SerializedFileReader<bytes::Bytes>> {
    SerializedFileReader::new(bytes::Bytes::from_owner(Window::whole(file)))
        .context("not a Parquet file, or a damaged one")
}

fn resolve<'a>(wanted: &Columns, columns: &'a [Column<'a>]) -> Result<Vec<&'a Column<'a>>> {
    let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    Ok(wanted.resolve(names.len(), &names)?.into_iter().map(|at| &columns[at]).collect())
}

fn copy(
    column: &Column,
    rows: u64,
    width: usize,
    mut put: impl FnMut(usize, &[f64]) -> Result<()>,
) -> Result<()> {
    let (missing, mut row) = (filled(&[width], f64::NAN)?, 0);
    column.visit_rows(|values: &[f64]| {
        if row as u64 == rows {
            return Ok(ControlFlow::Break(()));
        }
        let values = if values.is_empty() { &missing } else { values };
        let length = values.len();
        ensure!(length == width, "row {row} has {length} values, but the first has {width}");
        put(row, values)?;
        row += 1;
        Ok(ControlFlow::Continue(()))
    })?;
    ensure!(row as u64 == rows, "the file promises {rows} rows, but there are {row}");
    Ok(())
}
