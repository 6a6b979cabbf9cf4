//! Parquet: a table whose columns hold numbers, or lists of them.

mod column;

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::assembly::{Assembly, common_type};
use super::columns::{Columns, is_like_an_id};
use super::format::ReadOnly;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::unpack::{bytes_of, check_growth};
use super::window::Window;
use column::Column;

pub struct Parquet;

impl ReadOnly for Parquet {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let file_bytes = file.len();
        let reader = SerializedFileReader::new(bytes::Bytes::from_owner(Window::whole(file)));
        let reader = reader.context("not a Parquet file, or a damaged one")?;
        let header = reader.metadata().file_metadata();
        let present = u64::try_from(header.num_rows()).context("the number of rows is negative")?;
        let rows = part.rows_of(present);
        let columns = Column::all_of(&reader, file_bytes);

        let named: Option<Columns> = part.array.map(str::parse).transpose()?;
        let mut warnings = Vec::new();
        let chosen = match named.as_ref().or(part.columns) {
            Some(wanted) => {
                let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
                wanted.resolve(names.len(), &names)?.into_iter().map(|at| &columns[at]).collect()
            }
            None => usual_columns(&columns, &mut warnings)?,
        };

        let types: Result<Vec<_>> = chosen.iter().map(|column| column.scalar()).collect();
        let scalar = common_type(types?);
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
        Ok(Table { names: names.collect(), warnings, ..Table::new(assembly.into_matrix()?) }
            .noting_holes())
    }
}

/// The one column of lists of numbers if there is one, or else all but the index that pandas adds.
fn usual_columns<'a>(
    columns: &'a [Column<'a>],
    warnings: &mut Vec<String>,
) -> Result<Vec<&'a Column<'a>>> {
    let is_of_vectors = |column: &&Column| column.is_list() && column.scalar().is_ok();
    let lists: Vec<_> = columns.iter().filter(is_of_vectors).collect();
    match lists.len() {
        0 => {}
        1 => return Ok(lists),
        _ => {
            let names: Vec<_> = lists.iter().map(|column| &column.name).collect();
            bail!("the columns {names:?} all hold lists of numbers; choose with --columns")
        }
    }
    let is_data = |column: &&Column| !column.name.starts_with("__index_level_");
    let chosen: Vec<_> = columns.iter().filter(is_data).collect();
    for Column { name, .. } in &chosen {
        if is_like_an_id(name) {
            warnings.push(format!(
                "the column {name:?} is read as a coordinate; --columns can leave it out"
            ));
        }
    }
    Ok(chosen)
}

fn copy(
    column: &Column,
    rows: u64,
    width: usize,
    mut put: impl FnMut(usize, &[f64]) -> Result<()>,
) -> Result<()> {
    let (missing, mut row) = (vec![f64::NAN; width], 0);
    column.visit_rows(|values| {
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
