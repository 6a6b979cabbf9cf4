//! Works out from a file's first rows what its columns hold and where its points begin.
//!
//! A damaged first point must fail as a point. Taken for a header or a title, it would shift every
//! index by one. So a row that may be a point is either read as one or skipped with a warning.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use csv::StringRecord;

use super::number;
use super::rows::{Dialect, quote};
use super::sample::{self, SampledRow};

pub struct Outline {
    pub dialect: Dialect,
    /// For each row above the first point, what it is skipped as, if that deserves a warning.
    pub preamble: Vec<Option<String>>,
    /// Empty if there is no header.
    pub names: Vec<String>,
    /// For each column, what the sampled points hold in it.
    pub columns: Vec<Kind>,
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

impl Outline {
    /// `None` if no row of the sample holds a number.
    pub fn of(text: &str) -> Result<Option<Self>> {
        if text.contains("\n#")
            && let Some(outline) = Self::in_dialect(text, sample::best_dialect(text, false)?)?
            && outline.all_points_start_with_hash(text)?
        {
            return Ok(Some(outline));
        }
        Self::in_dialect(text, sample::best_dialect(text, true)?)
    }

    /// Below a header, such lines start with labels like `#ff8800`, and are no comments.
    fn all_points_start_with_hash(&self, text: &str) -> Result<bool> {
        let mut is_so = self.names.first().is_some_and(|name| !name.starts_with('#'));
        let mut rows_seen = 0;
        self.dialect.visit_rows(text, |row| {
            rows_seen += 1;
            is_so &= rows_seen <= self.preamble.len()
                || row.cells[0].starts_with('#')
                || row.cells == self.names;
            Ok(is_so)
        })?;
        Ok(is_so)
    }

    fn in_dialect(text: &str, dialect: Dialect) -> Result<Option<Self>> {
        let sample = sample::first_rows(text, dialect, usize::MAX)?;
        let body: Vec<_> = sample.iter().filter(|row| row.numbers > 0).collect();
        let Some(width) = usual_width(&body) else { return Ok(None) };
        let body: Vec<_> = body.into_iter().filter(|row| row.cells.len() == width).collect();
        let mut columns: Vec<_> = (0..width).map(|column| kind_of(&body, column)).collect();

        let first_point = sample.iter().position(|row| is_point(row, &columns)).unwrap_or(0);
        let (above, below) = sample.split_at(first_point);
        let header = find_header(above, &columns);
        let names = header.map(|row| above[row].cells.iter().map(str::to_owned).collect());
        let mut names: Vec<_> =
            names.or_else(|| commented_header(text, dialect, width)).unwrap_or_default();
        // Columns at the end that are headed but mostly blank, such as notes.
        if !dialect.splits_at_blanks() || below.iter().any(|row| row.cells.len() > width) {
            columns.resize(width.max(names.len()), Kind::Empty);
        }
        if names.len() != columns.len() {
            names.clear();
        }
        let mut outline = Self { dialect, preamble: Vec::new(), names, columns };
        outline.preamble = outline.skipped(above, header.filter(|_| !outline.names.is_empty()));
        Ok(Some(outline))
    }

    /// The rows of `above` up to the first that is more likely a point with no values.
    fn skipped(&self, above: &[SampledRow], header: Option<usize>) -> Vec<Option<String>> {
        let role = |(position, row): (usize, &SampledRow)| {
            let is_full = row.cells.len() == self.columns.len();
            let has_label = filled(row, &self.columns, |kind| kind == Kind::Labels)
                .any(|(cell, _)| cell != "-");
            match header {
                Some(header) if position < header => Some(is_full.then(|| {
                    let start = quote(&above[header].cells[0]);
                    format!("a title, and the line that starts with {start} as the header")
                })),
                Some(header) if position == header => {
                    Some(has_repeats(&row.cells).then(|| "the header".to_owned()))
                }
                _ if self.names.is_empty() => {
                    let is_padded =
                        !self.dialect.splits_at_blanks() && row.written_cells == self.columns.len();
                    (!(has_label && is_padded)).then(|| Some("a title".to_owned()))
                }
                _ => {
                    let units = filled(row, &self.columns, Kind::has_values).count();
                    let is_units = !has_label && row.numbers == 0 && (is_full || units > 1);
                    is_units.then(|| Some("a row of units".to_owned()))
                }
            }
        };
        above.iter().enumerate().map_while(role).collect()
    }

    /// Whether the header leaves a column blank, or has what pandas or readr put for a blank.
    pub fn is_unnamed(&self, column: usize) -> bool {
        self.names.get(column).is_some_and(|name| {
            let number = name.strip_prefix("Unnamed: ").or_else(|| name.strip_prefix("..."));
            name.is_empty() || number.is_some_and(|number| number.parse::<f64>().is_ok())
        })
    }

    /// A column as a message shows it.
    pub fn describe(&self, column: usize) -> String {
        let name = self.names.get(column).map_or(String::new(), |name| format!(" ({name})"));
        format!("column {column}{name}")
    }

    /// Whether a column has neither values nor a name.
    pub fn is_margin(&self, column: usize) -> bool {
        self.columns[column] == Kind::Empty && (self.names.is_empty() || self.is_unnamed(column))
    }
}

/// The cells of a row that are not empty, in the columns of some kinds.
fn filled<'a>(
    row: &'a SampledRow,
    columns: &'a [Kind],
    is_wanted: fn(Kind) -> bool,
) -> impl Iterator<Item = (&'a str, Kind)> {
    let cells = row.cells.iter().zip(columns.iter().copied());
    cells.filter(move |&(cell, kind)| is_wanted(kind) && !cell.is_empty())
}

fn is_point(row: &SampledRow, columns: &[Kind]) -> bool {
    let is_title = row.cells.len() != columns.len() && row.numbers * 2 < row.cells.len();
    let values = || filled(row, columns, Kind::has_values);
    let is_value = |(cell, kind)| match kind {
        Kind::Truths => number::truth(cell).is_some(),
        _ => number::parse(cell).is_some(),
    };
    !is_title
        && values().next().is_some()
        && (values().any(is_value) || values().all(|(cell, _)| number::resembles(cell)))
}

/// The width that holds the most numbers; on a tie, the one met first.
fn usual_width(rows: &[&SampledRow]) -> Option<usize> {
    let mut tally = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        tally.entry(row.cells.len()).or_insert((0, Reverse(position))).0 += row.numbers;
    }
    tally.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}

fn kind_of(rows: &[&SampledRow], column: usize) -> Kind {
    let cells = || rows.iter().map(|row| &row.cells[column]).filter(|cell| !cell.is_empty());
    match cells().count() {
        0 => Kind::Empty,
        count if cells().filter_map(number::parse).count() * 2 >= count => Kind::Numbers,
        count if cells().filter_map(number::coordinate).count() * 2 >= count => Kind::Truths,
        _ => Kind::Labels,
    }
}

/// The last row above the points that could name them. One with numbers, or with repeats as a row
/// of units has, is the second choice.
fn find_header(above: &[SampledRow], columns: &[Kind]) -> Option<usize> {
    let value_columns = columns.iter().filter(|kind| kind.has_values()).count();
    let candidates = above.iter().enumerate().filter(|(_, row)| {
        // A separator within a label moves a point's numbers along.
        let is_shifted_point = row.cells.len() > columns.len() && row.numbers >= value_columns;
        row.cells.len() >= columns.len()
            && !is_shifted_point
            && filled(row, columns, Kind::has_values).next().is_some()
    });
    let best = candidates.max_by_key(|(_, row)| (row.numbers == 0, !has_repeats(&row.cells)));
    best.map(|(position, _)| position)
}

fn has_repeats(cells: &StringRecord) -> bool {
    let mut seen = HashSet::new();
    !cells.iter().all(|cell| cell.is_empty() || seen.insert(cell))
}

/// `numpy.savetxt` writes the header as the last comment above the points.
fn commented_header(text: &str, dialect: Dialect, width: usize) -> Option<Vec<String>> {
    let line =
        text.lines().take_while(|line| dialect.has_comments && line.starts_with('#')).last()?;
    // In `#,x,y` the sign itself heads the row numbers.
    let is_name = !dialect.splits_at_blanks() && line.as_bytes().get(1) == Some(&dialect.separator);
    let readings = [Some(&line[1..]), is_name.then_some(line)];
    readings.into_iter().flatten().find_map(|line| {
        let mut names = dialect.split_comment(line);
        names.retain(|name| !name.is_empty());
        let is_header = names.len() == width && names.iter().all(|n| number::parse(n).is_none());
        is_header.then(|| names.into_iter().map(str::to_owned).collect())
    })
}
