//! Works out what the lines above a text's points are: titles, a header and units.
//!
//! A point that is taken for one of those would shift every index by one, and so would one of those
//! that is taken for a point. So a line that may be either is refused, until the user says which.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use csv::StringRecord;

use super::number;
use super::rows::{Dialect, quote};
use super::sample::{Kind, SampledRow, filled, is_whole};
use crate::formats::columns::is_among;
use crate::formats::part::Header;

const AXES: &[&str] = &["x", "y", "z", "lat", "lon", "lng", "long", "latitude", "longitude"];
const UNITS: &[&str] = &[
    "m",
    "km",
    "cm",
    "mm",
    "um",
    "µm",
    "μm",
    "nm",
    "Å",
    "pc",
    "au",
    "ft",
    "in",
    "mi",
    "px",
    "s",
    "ms",
    "sec",
    "min",
    "h",
    "deg",
    "rad",
    "kg",
    "g",
    "mg",
    "K",
    "degC",
    "Pa",
    "hPa",
    "kPa",
    "Hz",
    "ppm",
    "metre",
    "meter",
    "kilometre",
    "kilometer",
    "feet",
    "degree",
    "radian",
    "second",
    "pixel",
    "unit",
];

#[derive(Default)]
pub struct Heading {
    /// The number of rows above the first point.
    pub rows: usize,
    /// Empty if there is no header.
    pub names: Vec<String>,
    /// Whether the first column names the rows, so that the header has nothing above it.
    pub has_row_names: bool,
}

/// A text's first rows, and what the user has said of its header.
pub struct Top<'a> {
    pub text: &'a str,
    pub dialect: Dialect,
    pub sample: &'a [SampledRow],
    pub said: Header,
}

impl Top<'_> {
    /// It adds to `columns` those at the end that are headed but mostly blank, such as notes.
    pub fn heading(&self, columns: &mut Vec<Kind>) -> Result<Heading> {
        let width = columns.len();
        let first_point = self.sample.iter().position(|row| is_point(row, columns)).unwrap_or(0);
        let (above, below) = self.sample.split_at(first_point);
        let header = find_header(above, columns);
        let names = header.map(|row| names_in(&above[row]));
        let names = names.or_else(|| self.commented_header(width)).unwrap_or_default();
        if !self.dialect.splits_at_blanks() || below.iter().any(|row| row.cells.len() > width) {
            columns.resize(width.max(names.len()), Kind::Empty);
        }
        if names.len() != columns.len() {
            return self.below_titles(above, below, columns);
        }
        if let Some([.., upper, lower]) = header.map(|header| &above[..=header]) {
            self.check_which_is_the_header(upper, lower)?;
        }
        let mut rows = header.map_or(0, |header| header + 1);
        // Any other row is more likely a point that lacks its values, and fails as one.
        while let Some(row) = above.get(rows).filter(|row| may_be_units(row, columns)) {
            ensure!(
                is_units(row) || self.is_told_yes(),
                "line {}, which starts with {}, may be a row of units or a damaged point; if it is \
                 no point, give --header yes",
                row.line,
                quote(&row.cells[0])
            );
            rows += 1;
        }
        Ok(Heading { rows, names, has_row_names: false })
    }

    fn is_told_yes(&self) -> bool {
        matches!(self.said, Header::Yes | Header::Always)
    }

    /// No row above the numbers names all the columns.
    fn below_titles(
        &self,
        above: &[SampledRow],
        below: &[SampledRow],
        columns: &[Kind],
    ) -> Result<Heading> {
        let lacks_its_values = |row: &SampledRow| {
            has_label(row, columns)
                && !self.dialect.splits_at_blanks()
                && row.written_cells == columns.len()
        };
        if let Some(rows) = above.iter().position(lacks_its_values) {
            return Ok(Heading { rows, ..Heading::default() });
        }
        let rows = above.len();
        Ok(match above.last() {
            Some(last) if self.heads_all_but_row_names(last, below, columns.len())? => {
                let names = [vec![String::new()], names_in(last)].concat();
                Heading { rows, names, has_row_names: true }
            }
            _ if self.is_header_of_numbers(below, columns)? => {
                Heading { rows: rows + 1, names: names_in(&below[0]), has_row_names: false }
            }
            _ => Heading { rows, ..Heading::default() },
        })
    }

    /// R's `write.table` starts each row with its name, and puts nothing above those.
    fn heads_all_but_row_names(
        &self,
        last: &SampledRow,
        points: &[SampledRow],
        width: usize,
    ) -> Result<bool> {
        if last.numbers > 0 || [last.cells.len(), last.written_cells] != [width - 1; 2] {
            return Ok(false);
        }
        if last.quotes_from_start > 0 && (1..2 * width).contains(&points[0].quotes_from_start) {
            return Ok(true);
        }
        let firsts: Option<Vec<u64>> = points.iter().map(|row| row.cells[0].parse().ok()).collect();
        let may_be_so = firsts.is_some_and(|firsts| {
            let has_fractions = (1..width).any(|column| !is_whole(points, column));
            let counts = firsts[0] <= 1 && firsts.windows(2).all(|two| two[1] == two[0] + 1);
            // Rows that were picked from a table keep their names.
            let ascends = firsts[0] > 0 && firsts.is_sorted_by(|one, next| one < next);
            counts && firsts[0] == 1 || has_fractions && (counts || ascends)
        });
        // With a comma between two integers, it is the separator that is in doubt.
        if !may_be_so || (width, self.dialect.separator) == (2, b',') && is_whole(points, 1) {
            return Ok(false);
        }
        ensure!(
            self.said != Header::Unsaid,
            "line {} may be a title, or a header with row names below it as R writes them; give \
             --header no for a title, or --header yes",
            last.line
        );
        Ok(self.is_told_yes())
    }

    /// pandas heads columns that have no names 0, 1, 2 and so on.
    fn is_header_of_numbers(&self, rows: &[SampledRow], columns: &[Kind]) -> Result<bool> {
        let (first, rest) = (&rows[0], &rows[1..]);
        if first.cells.len() != columns.len() {
            return Ok(false);
        }
        let numbers = || first.cells.iter().filter(|cell| number::parse(cell).is_some());
        let counts =
            numbers().zip(0..).all(|(cell, column): (_, usize)| cell == column.to_string());
        let is_doubtful = counts
            && !rest.is_empty()
            && match numbers().count() {
                0 => false,
                // Many a list starts with 0, but its writer spells all the numbers alike.
                1 => columns.len() == 1 && rest.iter().all(|row| !number::is_whole(&row.cells[0])),
                _ => true,
            };
        let is_name = |(cell, _)| number::coordinate(cell).is_none() && !number::is_missing(cell);
        Ok(match self.said {
            Header::Unsaid if is_doubtful => bail!(
                "line {} may be a point, or a header that numbers the columns as pandas does; give \
                 --header no for a point, or --header yes",
                first.line
            ),
            Header::Unsaid | Header::No => false,
            Header::Yes => is_doubtful || filled(first, columns, Kind::has_values).any(is_name),
            Header::Always => true,
        })
    }

    /// Of two rows of names, the lower may be a damaged point. Words with blanks between are a title.
    fn check_which_is_the_header(&self, upper: &SampledRow, lower: &SampledRow) -> Result<()> {
        let is_name = |cell: &str| !cell.is_empty() && !cell.ends_with(':') && !cell.contains(' ');
        let are_rivals = upper.cells.len() == lower.cells.len()
            && upper.numbers == 0
            && upper.cells != lower.cells
            && upper.cells.iter().all(is_name)
            && !names_an_axis(lower)
            && !self.dialect.splits_at_blanks()
            && upper.cells.len() > 1;
        ensure!(
            !are_rivals || self.is_told_yes(),
            "line {}, which starts with {}, may be the header or a damaged point below the header; \
             if it is no point, give --header yes",
            lower.line,
            quote(&lower.cells[0])
        );
        Ok(())
    }

    /// `numpy.savetxt` writes the header as the last comment above the points.
    fn commented_header(&self, width: usize) -> Option<Vec<String>> {
        let Self { text, dialect, .. } = self;
        let line =
            text.lines().take_while(|line| dialect.has_comments && line.starts_with('#')).last()?;
        // In `#,x,y` the sign itself heads the row numbers.
        let is_name =
            !dialect.splits_at_blanks() && line.as_bytes().get(1) == Some(&dialect.separator);
        let readings = [Some(&line[1..]), is_name.then_some(line)];
        readings.into_iter().flatten().find_map(|line| {
            let mut names = dialect.split_comment(line);
            names.retain(|name| !name.is_empty());
            let is_header =
                names.len() == width && names.iter().all(|n| number::parse(n).is_none());
            is_header.then(|| names.into_iter().map(str::to_owned).collect())
        })
    }
}

fn names_in(row: &SampledRow) -> Vec<String> {
    row.cells.iter().map(str::to_owned).collect()
}

fn names_an_axis(row: &SampledRow) -> bool {
    row.cells.iter().any(|cell| is_among(cell, AXES))
}

fn has_label(row: &SampledRow, columns: &[Kind]) -> bool {
    filled(row, columns, |kind| kind == Kind::Labels).any(|(cell, _)| cell != "-")
}

fn may_be_units(row: &SampledRow, columns: &[Kind]) -> bool {
    let is_full = row.cells.len() == columns.len();
    !has_label(row, columns)
        && row.numbers == 0
        && (is_full || filled(row, columns, Kind::has_values).count() > 1)
}

fn is_units(row: &SampledRow) -> bool {
    row.cells.iter().all(|cell| {
        matches!(cell, "" | "-")
            || cell.starts_with(['(', '['])
            || cell.contains(['°', '%', '²', '³', '^'])
            || cell.split('/').all(|unit| {
                let singular = unit.strip_suffix('s').unwrap_or(unit);
                is_among(unit, UNITS) || is_among(singular, UNITS)
            })
    })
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

/// The last row above the points that could name them. One with numbers is the second choice, and so
/// is one with units or repeats, or one with no axis below one that has them.
fn find_header(above: &[SampledRow], columns: &[Kind]) -> Option<usize> {
    let value_columns = columns.iter().filter(|kind| kind.has_values()).count();
    let candidates = above.iter().enumerate().filter(|(_, row)| {
        // A separator within a label moves a point's numbers along.
        let is_shifted_point = row.cells.len() > columns.len() && row.numbers >= value_columns;
        row.cells.len() >= columns.len()
            && !is_shifted_point
            && filled(row, columns, Kind::has_values).next().is_some()
    });
    let best = candidates.max_by_key(|(_, row)| {
        (row.numbers == 0, !is_units(row), !has_repeats(&row.cells), names_an_axis(row))
    });
    best.map(|(position, _)| position)
}

fn has_repeats(cells: &StringRecord) -> bool {
    let mut seen = HashSet::new();
    !cells.iter().all(|cell| cell.is_empty() || seen.insert(cell))
}
