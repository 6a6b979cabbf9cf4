//! Delimited text as people save it.

mod number;
mod outline;
mod rows;
#[cfg(test)]
mod tests;
pub mod xyz;

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use clknn::ndarray::Array2;

use super::{Columns, Table};
use outline::{Kind, Outline};
use rows::Rows;
pub use rows::clean;

pub fn parse(file: &[u8], columns: Option<&Columns>) -> Result<Table> {
    parse_decoded(&decode(file)?, columns, every_column)
}

pub fn decode(file: &[u8]) -> Result<Cow<'_, str>> {
    let (mut text, ..) = encoding_rs::UTF_8.decode(file);
    if !text.contains('\n') {
        // The CSV parser ends a comment only at a line feed.
        text = text.replace('\r', "\n").into();
    }
    ensure!(
        !text.contains('\0'),
        "the file is binary, or UTF-16 with no byte-order mark; text must be UTF-8, and a binary \
         file needs its extension"
    );
    Ok(text)
}

fn parse_decoded(
    text: &str,
    columns: Option<&Columns>,
    default_columns: fn(&Outline) -> Result<Vec<usize>>,
) -> Result<Table> {
    let Some(outline) = Outline::of(text)? else { return without_points(text) };
    let chosen = match columns {
        Some(columns) => columns.resolve(outline.columns.len(), &outline.names)?,
        None => default_columns(&outline)?,
    };
    check_comments(text, &outline)?;
    let values = read_values(text, &outline, &chosen, columns.is_some())?;
    let names = chosen.iter().filter_map(|&column| outline.names.get(column).cloned()).collect();
    let array = Array2::from_shape_vec((values.len() / chosen.len(), chosen.len()), values)?;
    Ok(Table { matrix: array.into(), names, clouds: None })
}

/// An empty file or a lone header is a table of no rows. More than that is some other document.
fn without_points(text: &str) -> Result<Table> {
    let mut rows = 0;
    Rows::new(text, b',').visit(|cells, place| {
        rows += 1;
        ensure!(
            rows == 1 && !cells.iter().any(|cell| number::resembles(cell)),
            "found no rows of numbers: {place} starts with {}",
            quote(cells[0])
        );
        Ok(true)
    })?;
    Ok(Table { matrix: Array2::<f64>::zeros((0, 0)).into(), names: Vec::new(), clouds: None })
}

/// All columns but the blank margins that spreadsheets leave.
fn every_column(outline: &Outline) -> Result<Vec<usize>> {
    let mut chosen = Vec::new();
    for column in (0..outline.columns.len()).filter(|&column| !outline.is_margin(column)) {
        ensure!(
            outline.names.get(column).is_none_or(|name| !name.is_empty()),
            "column {column} has no name, like the row numbers that pandas and R add; choose the \
             coordinates with --columns"
        );
        chosen.push(column);
    }
    Ok(chosen)
}

/// Refuses a line that starts like a comment but may be a point, with a label such as `#12` or a
/// spreadsheet's `#N/A` in its first cell.
fn check_comments(text: &str, outline: &Outline) -> Result<()> {
    let is_sheet_error = |cell: &str| {
        !cell.contains(|c: char| c == ' ' || c.is_lowercase()) && cell.contains(['/', '!', '?'])
    };
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.starts_with('#')) {
        let cells: Vec<_> = line.split(char::from(outline.separator)).map(str::trim).collect();
        let fits = |(cell, &kind): (&&str, _)| kind != Kind::Numbers || number::resembles(cell);
        let is_labelled_point = outline.columns[0] == Kind::Labels
            && cells.len() == outline.columns.len()
            && cells.iter().zip(&outline.columns).all(fits);
        ensure!(
            !is_labelled_point && !is_sheet_error(cells[0]),
            "line {number} may be a comment or a point that starts with {}; delete the line, or \
             put that cell in quotes",
            quote(cells[0])
        );
    }
    Ok(())
}

fn read_values(
    text: &str,
    outline: &Outline,
    chosen: &[usize],
    by_request: bool,
) -> Result<Vec<f64>> {
    let width = outline.columns.len();
    let needed = chosen.iter().max().map_or(0, |last| last + 1);
    let is_margin = |&column: &usize| !by_request && outline.is_margin(column);
    let margins: Vec<_> = (0..width).filter(is_margin).collect();
    let mut marks = number::Marks::default();
    let mut values = Vec::new();
    let mut rows_seen = 0;

    Rows::new(text, outline.separator).visit(|cells, place| {
        rows_seen += 1;
        if rows_seen <= outline.preamble {
            if outline.names.is_empty() {
                log::warn!("{place}, which starts with {}, is skipped as a title", quote(cells[0]));
            }
            return Ok(true);
        }
        // Files joined end to end repeat their header.
        if cells == outline.names {
            return Ok(true);
        }
        let count = cells.len();
        // The CSV parser lets a quote that is never closed take in the rest of the file.
        ensure!(
            !cells[count - 1].contains('\n') || place.ends_with_quote(),
            "the quote before {} is not closed by {place}",
            quote(cells[count - 1])
        );
        // Only a real separator keeps the columns in place when a cell is blank.
        let least = if outline.separator == b' ' { width } else { needed };
        ensure!(
            (least..=width).contains(&count),
            "{place}, which starts with {}, should have {width} values but has {count}",
            quote(cells[0])
        );
        if let Some(column) = margins.iter().find(|&&c| cells.get(c).is_some_and(|c| !c.is_empty()))
        {
            bail!("{place} has a value in column {column}, which is empty in the lines above");
        }
        if values.is_empty() && outline.names.is_empty() && counts_from_zero(cells) {
            log::warn!("{place} is read as a point; if it only numbers the columns, delete it");
        }
        values.try_reserve(chosen.len()).context("no room for the values")?;
        for &column in chosen {
            let cell = cells[column];
            match number::parse(cell) {
                Some(value) if value.is_finite() => values.push(value),
                _ => bail!("{place}, {}", describe_fault(outline, column, cell)),
            }
            marks.note(cell, place);
        }
        Ok(true)
    })?;
    marks.check(outline.separator)?;
    Ok(values)
}

/// pandas heads unnamed columns 0, 1, 2, ...
fn counts_from_zero(cells: &[&str]) -> bool {
    cells.len() > 2 && cells.iter().enumerate().all(|(column, cell)| cell.parse() == Ok(column))
}

fn describe_fault(outline: &Outline, column: usize, cell: &str) -> String {
    let name = outline.names.get(column).map_or(String::new(), |name| format!(" ({name})"));
    let fault = if cell.is_empty() {
        "the value is missing".to_owned()
    } else if number::parse(cell).is_some() {
        format!("{} is not a finite number", quote(cell))
    } else if number::parse(&cell.replace(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'], ""))
        .is_some()
    {
        format!("{} is not a number; save the file with no thousands separators", quote(cell))
    } else if outline.columns[column] == Kind::Labels {
        format!("{} is not a number; choose the coordinates with --columns", quote(cell))
    } else {
        format!("{} is not a number", quote(cell))
    };
    format!("column {column}{name}: {fault}")
}

/// A cell as a message shows it. One stray quote can make a cell of the rest of the file.
pub fn quote(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
