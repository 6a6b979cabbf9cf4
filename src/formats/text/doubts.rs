//! Signs that a line or a column of text is not what it is taken for.

use anyhow::{Result, ensure};
use ndarray::ArrayView2;

use super::number;
use super::outline::Outline;
use super::rows::quote;
use crate::formats::columns::is_like_an_id;

/// A warning for a coordinate that, by its name or its values, seems only to tell rows apart.
pub fn about_row_numbers(
    outline: &Outline,
    chosen: &[usize],
    values: ArrayView2<f64>,
) -> Option<String> {
    /// Fewer rows may count up by chance.
    const LEAST_ROWS: usize = 10;
    let name = |column: usize| outline.names.get(column).map(|name| name.to_lowercase());
    let is_named_so = |&column: &usize| name(column).is_some_and(|name| is_like_an_id(&name));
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
pub fn check_comments(text: &str, outline: &Outline) -> Result<()> {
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
            && values.all(|cell| number::resembles(cell) || number::truth(cell).is_some());
        ensure!(
            !is_labelled_point && !is_sheet_error(cells[0]),
            "line {number} may be a comment or a point that starts with {}; delete the line, or \
             put that cell in quotes",
            quote(cells[0])
        );
    }
    Ok(())
}

pub fn is_summary(label: &str) -> bool {
    let words = ["total", "totals", "grand total", "sum", "mean", "average"];
    words.iter().any(|word| label.eq_ignore_ascii_case(word))
}

/// pandas heads unnamed columns 0, 1, 2, ..., after a blank for its row numbers.
pub fn counts_from_zero(cells: &[&str]) -> bool {
    let counted = cells.strip_prefix(&[""]).unwrap_or(cells);
    cells.len() > 2 && counted.iter().enumerate().all(|(column, cell)| cell.parse() == Ok(column))
}
