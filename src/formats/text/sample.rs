//! A file's first rows, split at the separator that suits them, and what their columns hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use csv::StringRecord;

use super::number;
use super::rows::Dialect;

/// On a tie the earlier wins: a comma may be a decimal mark, and a space may be padding.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
const MOST_ROWS: usize = 200;

/// A sample of very wide rows ends at this size, once it has enough rows to pass a header.
const MOST_BYTES: usize = 4 << 20;
const LEAST_ROWS: usize = 8;

/// The cells of each row by which a separator is judged.
const JUDGED_CELLS: usize = 4096;

pub struct SampledRow {
    pub cells: StringRecord,
    /// The number of cells with the empty ones at the end.
    pub written_cells: usize,
    /// How many cells hold a number or a truth value.
    pub numbers: usize,
    pub line: usize,
    /// How many quotes the line has, if it starts with one.
    pub quotes_from_start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Numbers,
    Truths,
    Labels,
    Empty,
}

impl Kind {
    pub fn has_values(self) -> bool {
        matches!(self, Self::Numbers | Self::Truths)
    }
}

/// The separator that reveals the most numbers, unless one is given.
pub fn best_dialect(text: &str, given: Option<u8>, has_comments: bool) -> Result<Dialect> {
    if let Some(separator) = given {
        return Ok(Dialect { separator, has_comments });
    }
    let mut best = (0, Dialect { separator: b',', has_comments });
    for separator in SEPARATORS {
        let dialect = Dialect { separator, has_comments };
        let rows = first_rows(text, dialect, JUDGED_CELLS)?;
        // The median, so that the numbers in a title or in a few labels decide nothing.
        let mut counts: Vec<_> = rows.iter().map(|row| row.numbers).filter(|&n| n > 0).collect();
        counts.sort_unstable();
        let score = counts.get(counts.len() / 2).map_or(0, |median| median * counts.len());
        if score > best.0 {
            best = (score, dialect);
        }
    }
    Ok(best.1)
}

pub fn first_rows(text: &str, dialect: Dialect, most_cells: usize) -> Result<Vec<SampledRow>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    let (mut counted, mut line) = (0, 1);
    dialect.visit_rows(text, |row| {
        let cells: StringRecord = row.cells.iter().take(most_cells).collect();
        let numbers = cells.iter().filter_map(number::coordinate).count();
        bytes += cells.as_slice().len() + cells.len();
        let before = row.place.text();
        line += before[counted..].matches('\n').count();
        counted = before.len();
        let own = before.rsplit('\n').next().filter(|own| own.starts_with('"'));
        let quotes_from_start = own.map_or(0, |own| own.matches('"').count());
        let written_cells = row.written_cells;
        rows.push(SampledRow { cells, written_cells, numbers, line, quotes_from_start });
        Ok(rows.len() < if bytes < MOST_BYTES { MOST_ROWS } else { LEAST_ROWS })
    })?;
    Ok(rows)
}

/// The cells of a row that are not empty, in the columns of some kinds.
pub fn filled<'a>(
    row: &'a SampledRow,
    columns: &'a [Kind],
    is_wanted: fn(Kind) -> bool,
) -> impl Iterator<Item = (&'a str, Kind)> {
    let cells = row.cells.iter().zip(columns.iter().copied());
    cells.filter(move |&(cell, kind)| is_wanted(kind) && !cell.is_empty())
}

/// The width that holds the most numbers; on a tie, the one met first.
pub fn usual_width(rows: &[&SampledRow]) -> Option<usize> {
    let mut tally = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        tally.entry(row.cells.len()).or_insert((0, Reverse(position))).0 += row.numbers;
    }
    tally.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}

pub fn kind_of(rows: &[&SampledRow], column: usize) -> Kind {
    let cells = || rows.iter().map(|row| &row.cells[column]).filter(|cell| !cell.is_empty());
    match cells().filter(|cell| !number::is_missing(cell)).count() {
        0 if cells().next().is_none() => Kind::Empty,
        count if cells().filter_map(number::parse).count() * 2 >= count => Kind::Numbers,
        count if cells().filter_map(number::coordinate).count() * 2 >= count => Kind::Truths,
        _ => Kind::Labels,
    }
}

/// Whether a column has nothing but integers that are written as such.
pub fn is_whole(rows: &[SampledRow], column: usize) -> bool {
    let mut cells = rows.iter().filter_map(|row| row.cells.get(column));
    cells.all(|cell| number::is_whole(cell) || number::parse(cell).is_none())
}
