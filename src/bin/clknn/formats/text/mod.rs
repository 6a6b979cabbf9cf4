//! Delimited text as people save it.

mod number;
mod outline;
mod rows;
mod sample;
#[cfg(test)]
mod tests;
pub mod xyz;

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use clknn::ndarray::{Array2, ArrayView2};

use super::{Columns, Table};
pub use number::{check_integer_is_kept, truth};
use outline::{Kind, Outline};
use rows::{Dialect, Row};
pub use rows::{clean, quote};

/// Splitting a line takes several times its size in memory.
const MOST_LINE_BYTES: usize = 32 << 20;

pub fn parse(file: &[u8], columns: Option<&Columns>) -> Result<Table> {
    parse_decoded(&decode(file)?, columns, |outline, _| every_column(outline))
}

pub fn decode(file: &[u8]) -> Result<Cow<'_, str>> {
    let (mut text, ..) = encoding_rs::UTF_8.decode(file);
    ensure!(
        !text.contains('\0'),
        "the file is binary, or UTF-16 with no byte-order mark; text must be UTF-8, and a binary \
         file needs its extension"
    );
    if !text.contains('\n') && text.contains('\r') {
        // The CSV parser ends a comment only at a line feed.
        text = text.replace('\r', "\n").into();
    }
    check_line_lengths(text.as_bytes())?;
    Ok(text)
}

fn check_line_lengths(text: &[u8]) -> Result<()> {
    let mut start = 0;
    while let Some(window) = text.get(start..=start + MOST_LINE_BYTES) {
        let Some(end) = window.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) else {
            bail!(
                "line {} is longer than the limit of {} MiB; put each point on its own line, or \
                 save the points as .npy",
                text[..start].iter().filter(|&&byte| byte == b'\n').count() + 1,
                MOST_LINE_BYTES >> 20
            );
        };
        start += end + 1;
    }
    Ok(())
}

/// `default_columns` chooses the coordinates if `columns` does not, and may add warnings.
fn parse_decoded(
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
    check_comments(text, &outline)?;
    let values = read_values(text, &outline, &chosen, columns.is_some(), &mut warnings)?;
    let names = chosen.iter().filter_map(|&column| outline.names.get(column).cloned()).collect();
    let array = Array2::from_shape_vec((values.len() / chosen.len(), chosen.len()), values)?;
    if columns.is_none() {
        warnings.extend(doubt_row_numbers(&outline, &chosen, array.view()));
    }
    Ok(Table { names, warnings, ..Table::new(array) })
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
fn every_column(outline: &Outline) -> Result<Vec<usize>> {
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

/// A warning for a coordinate that, by its name or its values, seems only to tell rows apart.
fn doubt_row_numbers(
    outline: &Outline,
    chosen: &[usize],
    values: ArrayView2<f64>,
) -> Option<String> {
    const NAMES: &[&str] =
        &["#", "id", "fid", "objectid", "index", "idx", "row", "no", "no.", "nr"];
    /// Fewer rows may count up by chance.
    const LEAST_ROWS: usize = 10;
    let name = |column: usize| outline.names.get(column).map(|name| name.to_lowercase());
    let is_named_so = |&column: &usize| {
        name(column).is_some_and(|name| {
            NAMES.contains(&&*name) || name.ends_with("_id") || name.ends_with(" id")
        })
    };
    let counts_up = values.nrows() >= LEAST_ROWS
        && values.ncols() > 1
        && name(chosen[0]).is_none_or(|name| name != "x")
        && [0, 1].iter().any(|&start| {
            values.column(0).iter().zip(start..).all(|(&value, row)| value == row as f64)
        });
    let column = chosen.iter().copied().find(is_named_so).or(counts_up.then_some(chosen[0]))?;
    Some(format!(
        "{} is read as a coordinate; if it only numbers the rows, choose the coordinates with \
         --columns",
        outline.describe(column)
    ))
}

/// Refuses a line that starts like a comment but may be a point, with a label such as `#12` or a
/// spreadsheet's `#N/A` in its first cell.
fn check_comments(text: &str, outline: &Outline) -> Result<()> {
    if !outline.dialect.has_comments {
        return Ok(());
    }
    let is_sheet_error = |cell: &str| {
        !cell.contains(|c: char| c == ' ' || c.is_lowercase()) && cell.contains(['/', '!', '?'])
    };
    let columns = &outline.columns;
    let needed = columns.iter().rposition(|kind| kind.has_values()).map_or(1, |last| last + 1);
    let leading_comments = text.lines().take_while(|line| line.starts_with('#')).count();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.starts_with('#')) {
        let cells = outline.dialect.split_comment(line);
        let values = cells.iter().zip(columns).filter(|(_, kind)| kind.has_values());
        let mut values = values.map(|(cell, _)| cell).filter(|cell| !cell.is_empty()).peekable();
        // A spreadsheet pads a real comment with empty cells too.
        let reads_as_comment = line.starts_with("# ") || number <= leading_comments;
        let is_labelled_point = !columns[0].has_values()
            && (needed..=columns.len()).contains(&cells.len())
            && (values.peek().is_some() || !reads_as_comment)
            && values.all(|cell| number::resembles(cell) || truth(cell).is_some());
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
    warnings: &mut Vec<String>,
) -> Result<Vec<f64>> {
    let width = outline.columns.len();
    let needed = chosen.iter().max().map_or(0, |last| last + 1);
    let is_margin = |&column: &usize| !by_request && outline.is_margin(column);
    let margins: Vec<_> = (0..width).filter(is_margin).collect();
    let mut marks = number::Marks::default();
    let mut values = Vec::new();
    let mut preamble = outline.preamble.iter();
    let (mut first_blank, mut final_summary) = (None, None);

    outline.dialect.visit_rows(text, |Row { cells, place, blank_above, .. }| {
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
        final_summary = is_summary(cells[0]).then_some(place);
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
            (least..=width).contains(&count),
            "{place}, which starts with {}, should have {width} values but has {count}",
            quote(cells[0])
        );
        if let Some(column) = margins.iter().find(|&&c| cells.get(c).is_some_and(|c| !c.is_empty()))
        {
            bail!("{place} has a value in column {column}, which is empty in the lines above");
        }
        if values.is_empty() && outline.names.is_empty() && counts_from_zero(cells) {
            warnings.push(format!(
                "{place} is read as a point; if it only numbers the columns, delete it"
            ));
        }
        values.try_reserve(chosen.len()).context("no room for the values")?;
        for &column in chosen {
            let cell = cells[column];
            let value = read_value(cell, outline.columns[column]);
            values.push(value.with_context(|| format!("{place}, {}", outline.describe(column)))?);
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
    Ok(values)
}

fn is_summary(label: &str) -> bool {
    let words = ["total", "totals", "grand total", "sum", "mean", "average"];
    words.iter().any(|word| label.eq_ignore_ascii_case(word))
}

/// pandas heads unnamed columns 0, 1, 2, ..., after a blank for its row numbers.
fn counts_from_zero(cells: &[&str]) -> bool {
    let counted = cells.strip_prefix(&[""]).unwrap_or(cells);
    cells.len() > 2 && counted.iter().enumerate().all(|(column, cell)| cell.parse() == Ok(column))
}

fn read_value(cell: &str, kind: Kind) -> Result<f64> {
    const GROUPING: [char; 6] = ['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'];
    let remedy = match number::coordinate(cell) {
        Some(value) if value.is_finite() => {
            return check_integer_is_kept(cell, value).map(|()| value);
        }
        Some(_) => bail!("{} is not a finite number", quote(cell)),
        None if cell.is_empty() => bail!("the value is missing"),
        None if number::parse(&cell.replace(GROUPING, "")).is_some() => {
            "; save the file with no thousands separators"
        }
        None if kind == Kind::Labels => "; choose the coordinates with --columns",
        None => "",
    };
    bail!("{} is not a number{remedy}", quote(cell))
}
