//! Reads the points of a text.

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;

use super::outline::{Kind, Outline};
use super::rows::{Dialect, Row, quote};
use super::{doubts, number};
use crate::formats::columns::Columns;
use crate::formats::table::Table;

/// `default_columns` chooses the coordinates if `columns` does not, and may add warnings.
pub fn read_points(
    text: &str,
    columns: Option<&Columns>,
    default_columns: fn(&Outline, &mut Vec<String>) -> Result<Vec<usize>>,
) -> Result<Table> {
    let Some(outline) = Outline::of(text)? else { return without_points(text) };
    let mut warnings = Vec::new();
    let chosen = match columns {
        Some(columns) => columns.resolve(outline.columns.len(), &outline.names)?,
        None => default_columns(&outline, &mut warnings)?,
    };
    doubts::check_comments(text, &outline)?;
    let (values, first_hole) =
        read_values(text, &outline, &chosen, columns.is_some(), &mut warnings)?;
    let names = chosen.iter().filter_map(|&column| outline.names.get(column).cloned()).collect();
    let array = Array2::from_shape_vec((values.len() / chosen.len(), chosen.len()), values)?;
    if columns.is_none() {
        warnings.extend(doubts::about_row_numbers(&outline, &chosen, array.view()));
    }
    Ok(Table { names, warnings, first_hole, ..Table::new(array) })
}

/// An empty file or a lone header is a table of no rows. More than that is some other document.
fn without_points(text: &str) -> Result<Table> {
    let mut rows = 0;
    Dialect { separator: b',', has_comments: true }.visit_rows(
        text,
        |Row { cells, place, .. }| {
            rows += 1;
            ensure!(
                rows == 1 && !cells.iter().any(|cell| number::resembles(cell)),
                "found no rows of numbers: {place} starts with {}",
                quote(cells[0])
            );
            Ok(true)
        },
    )?;
    let mut table = Table::new(Array2::<f64>::zeros((0, 0)));
    if text.lines().any(|line| line.starts_with('#')) {
        table.warnings.push("the lines that start with # are skipped as comments".to_owned());
    }
    Ok(table)
}

/// All columns but the blank margins that spreadsheets leave.
pub fn every_column(outline: &Outline) -> Result<Vec<usize>> {
    let all = 0..outline.columns.len();
    let chosen: Vec<_> = all.filter(|&column| !outline.is_margin(column)).collect();
    if let Some(&column) = chosen.iter().find(|&&column| outline.is_unnamed(column)) {
        let name = &outline.names[column];
        let but = if name.is_empty() { String::new() } else { format!(" but {name:?}") };
        bail!(
            "column {column} has no name{but}, like the row numbers that pandas and R add; choose \
             the coordinates with --columns"
        );
    }
    Ok(chosen)
}

fn read_values(
    text: &str,
    outline: &Outline,
    chosen: &[usize],
    by_request: bool,
    warnings: &mut Vec<String>,
) -> Result<(Vec<f64>, Option<String>)> {
    let width = outline.columns.len();
    let needed = chosen.iter().max().map_or(0, |last| last + 1);
    let is_margin = |&column: &usize| !by_request && outline.is_margin(column);
    let margins: Vec<_> = (0..width).filter(is_margin).collect();
    let mut marks = number::Marks::default();
    let mut values = Vec::new();
    let mut preamble = outline.preamble.iter();
    let (mut first_blank, mut final_summary, mut first_hole) = (None, None, None);

    outline.dialect.visit_rows(text, |Row { cells, written_cells, place, blank_above }| {
        if let Some(role) = preamble.next() {
            let start = quote(cells[0]);
            let skipped =
                |role| format!("{place}, which starts with {start}, is skipped as {role}");
            warnings.extend(role.as_ref().map(skipped));
            return Ok(true);
        }
        // Files joined end to end repeat their header.
        if cells == outline.names {
            return Ok(true);
        }
        first_blank = first_blank.or(blank_above);
        final_summary = doubts::is_summary(cells[0]).then_some(place);
        let count = cells.len();
        // The CSV parser lets a quote that is never closed take in the rest of the file.
        ensure!(
            !cells[count - 1].contains('\n') || place.ends_with_quote(),
            "the quote before {} is not closed by {place}",
            quote(cells[count - 1])
        );
        // Only a real separator keeps the columns in place when a cell is blank.
        let least = if outline.dialect.splits_at_blanks() { width } else { needed };
        ensure!(
            written_cells >= least && count <= width,
            "{place}, which starts with {}, should have {width} values but has {count}",
            quote(cells[0])
        );
        if let Some(column) = margins.iter().find(|&&c| cells.get(c).is_some_and(|c| !c.is_empty()))
        {
            bail!("{place} has a value in column {column}, which is empty in the lines above");
        }
        if values.is_empty() && outline.names.is_empty() && doubts::counts_from_zero(cells) {
            warnings.push(format!(
                "{place} is read as a point; if it only numbers the columns, delete it"
            ));
        }
        values.try_reserve(chosen.len()).context("no room for the values")?;
        for &column in chosen {
            let cell = cells.get(column).copied().unwrap_or_default();
            let describe = || format!("{place}, {}", outline.describe(column));
            let value = read_value(cell, outline.columns[column]).with_context(describe)?;
            if !value.is_finite() && first_hole.is_none() {
                first_hole = Some(match cell {
                    "" => format!("{}: the value is missing", describe()),
                    _ => format!("{}: {} is not a finite number", describe(), quote(cell)),
                });
            }
            values.push(value);
            marks.note(cell, place);
        }
        Ok(true)
    })?;
    marks.check(outline.dialect.separator)?;
    // Spreadsheets write an empty row so, but pandas also writes a point with no values so.
    warnings.extend(first_blank.map(|place| {
        format!("{place} has only empty cells; such lines are skipped and get no index")
    }));
    warnings.extend(final_summary.map(|place| {
        format!("{place} is read as a point; if it only sums up the others, delete it")
    }));
    Ok((values, first_hole))
}

fn read_value(cell: &str, kind: Kind) -> Result<f64> {
    const GROUPING: [char; 6] = ['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'];
    let remedy = match number::coordinate(cell) {
        Some(value) if value.is_finite() => {
            return number::check_integer_is_kept(cell, value).map(|()| value);
        }
        Some(value) => return Ok(value),
        None if cell.is_empty() => return Ok(f64::NAN),
        None if number::parse(&cell.replace(GROUPING, "")).is_some() => {
            "; save the file with no thousands separators"
        }
        None if kind == Kind::Labels => "; choose the coordinates with --columns",
        None => "",
    };
    bail!("{} is not a number{remedy}", quote(cell))
}
