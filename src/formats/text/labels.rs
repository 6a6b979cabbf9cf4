//! Masks and labels in text: a value on each line, or a column of a table.

use anyhow::{Context, Result, bail, ensure};

use super::number;
use super::outline::Outline;
use super::rows::{Dialect, Gap, clean, quote};
use crate::formats::columns::Columns;
use crate::formats::label::{Label, TakeLabel};
use crate::formats::part::Part;

/// Only integers and truth values are taken, since nothing would tell a header from other labels.
pub fn read_lines(text: &str, take: TakeLabel) -> Result<()> {
    let lines = text.lines().map(clean).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    for (position, (line, number)) in lines.enumerate() {
        match integer(line) {
            Some(value) => take(Label::Integer(value)).with_context(|| format!("line {number}"))?,
            // A damaged first value that passes for a header leaves the count one short.
            None if position == 0 && line.starts_with(char::is_alphabetic) => {}
            None => bail!("line {number}: {} is not one integer, true or false", quote(line)),
        }
    }
    Ok(())
}

pub fn read_column(text: &str, wanted: &Columns, part: Part, take: TakeLabel) -> Result<()> {
    let outline = Outline::of(text, part).ok().flatten();
    let plain = Dialect { separator: part.separator.unwrap_or(b','), has_comments: true };
    let dialect = outline.as_ref().map_or(plain, |outline| outline.dialect);
    // A table of words has no numbers to show where its rows begin, and starts with its header.
    let outline =
        outline.filter(|own| wanted.resolve(own.columns.len(), &own.heading.names).is_ok());
    let (mut above, mut names) =
        outline.as_ref().map_or((1, vec![]), |own| (own.heading.rows, own.heading.names.clone()));
    let mut column = None;
    let name_holes = |gap: Gap, take: TakeLabel| {
        let holes = if part.are_names && part.keeps_holes { gap.rows } else { 0 };
        (0..holes).try_for_each(|_| take(Label::Text(String::new())))
    };
    let last_gap = dialect.visit_rows(text, |row| {
        if above > 0 {
            above -= 1;
            if outline.is_none() {
                names = row.cells.iter().map(|&name| name.to_owned()).collect();
            }
            return Ok(true);
        }
        if outline.as_ref().is_some_and(|outline| outline.is_header_again(row.cells)) {
            return Ok(true);
        }
        let width = outline.as_ref().map_or(names.len(), |outline| outline.columns.len());
        let column = match column {
            Some(column) => column,
            None => match *wanted.resolve(width, &names)? {
                [only] => *column.insert(only),
                _ => bail!("name one column as FILE:NAME"),
            },
        };
        let (place, count) = (row.place, row.cells.len());
        let has_moved = count > width || count < width && dialect.splits_at_blanks();
        ensure!(!has_moved, "{place} should have {width} values but has {count}");
        let cell = row.cells.get(column).filter(|cell| !cell.is_empty());
        if part.are_names {
            name_holes(row.gap_above, take)?;
            return take(Label::Text(row.text_of(column).to_owned())).map(|()| true);
        }
        let label = cell.context("the value is missing").map(|cell| label_of(cell));
        label.and_then(&mut *take).with_context(|| place.to_string())?;
        Ok(true)
    })?;
    name_holes(last_gap, take)
}

/// Codes such as `007` and `12e4` are text, and `7.0` and `7.0e+00` are how floats are written.
fn label_of(cell: &str) -> Label {
    let may_be_spelled = cell.contains('.') || number::truth(cell).is_some();
    integer(cell).filter(|_| may_be_spelled).map_or_else(|| Label::of_text(cell), Label::Integer)
}

fn integer(cell: &str) -> Option<i128> {
    // `numpy.savetxt` writes integers as floats. Past 2^53, two may have become one.
    let whole_float = || {
        let value = cell.parse::<f64>().ok()?;
        (value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64).then_some(value as i128)
    };
    number::truth(cell).map(i128::from).or_else(|| cell.parse().ok()).or_else(whole_float)
}
