//! Signs that a line or a column of text is not what it is taken for.

use anyhow::{Result, ensure};

use super::number;
use super::outline::Outline;
use super::rows::quote;

/// Says why two columns of integers with a comma between them may be one with decimal commas.
///
/// Without a line above them that could be its header, they are believed once a would-be fraction
/// ends in 0, as no spreadsheet writes it, and none starts with 0, as no integer does.
pub fn about_decimal_commas(text: &str, outline: &Outline) -> Result<Option<String>> {
    let Outline { dialect, heading, are_whole, .. } = outline;
    if dialect.separator != b',' || *are_whole != [true; 2] || !heading.names.is_empty() {
        return Ok(None);
    }
    let (mut first, mut rows_seen, mut is_possible) = (None, 0, true);
    let (mut is_likely, mut is_unlikely) = (false, false);
    dialect.visit_rows(text, |row| {
        rows_seen += 1;
        if rows_seen <= heading.rows {
            is_likely = row.written_cells == 1;
            return Ok(true);
        }
        let line = row.place.text().rsplit('\n').next().unwrap_or_default().trim();
        let (whole, fraction) = line.split_once(',').unwrap_or_default();
        is_possible = number::is_whole(whole) && fraction.starts_with(|c: char| c.is_ascii_digit());
        is_likely |= fraction.len() > 1 && fraction.starts_with('0');
        is_unlikely |= fraction.ends_with('0');
        first.get_or_insert((row.place, line));
        Ok(is_possible)
    })?;
    let doubted = first.filter(|_| is_possible && (is_likely || !is_unlikely));
    Ok(doubted.map(|(place, line)| {
        format!(
            "{place}: {} may be two columns, or {ONE_COLUMN}, or else --separator ,",
            quote(line)
        )
    }))
}

pub const ONE_COLUMN: &str = "one with a decimal comma; for that, give --separator ';'";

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
    words.iter().any(|word| label.trim_end_matches(':').eq_ignore_ascii_case(word))
}
