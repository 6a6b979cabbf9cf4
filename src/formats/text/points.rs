//! Reads the points of a text.

use anyhow::{Context, Result, anyhow, bail, ensure};
use ndarray::Array2;

use super::outline::Outline;
use super::rows::{Dialect, Gap, Place, Row, quote};
use super::sample::Kind;
use super::{doubts, number};
use crate::formats::columns::{is_among, names_at};
use crate::formats::part::{Part, Role};
use crate::formats::row_numbers::check_for_row_numbers;
use crate::formats::table::Table;

/// `usual_columns` chooses the coordinates if the user has not.
pub fn read_points(
    text: &str,
    part: Part,
    usual_columns: &dyn Fn(&Outline) -> Result<Vec<usize>>,
) -> Result<Table> {
    let Some(outline) = Outline::of(text, part)? else { return without_points(text) };
    let (wanted, names) = (part.wanted_columns()?, &outline.heading.names);
    let chosen = match &wanted {
        Some(wanted) => match (wanted.resolve(outline.columns.len(), names), part.name) {
            (Err(error), Some(_)) => {
                bail!("this format has no named arrays, so FILE:NAME must name columns: {error}")
            }
            (chosen, _) => chosen?,
        },
        None => usual_columns(&outline)?,
    };
    ensure!(!chosen.is_empty(), "no column is left for the coordinates");
    doubts::check_comments(text, &outline)?;

    let is_margin = |&column: &usize| wanted.is_none() && outline.is_margin(column);
    let margins = (0..outline.columns.len()).filter(is_margin).collect();
    let reader = Reader { outline: &outline, chosen: &chosen, margins, part };
    let mut table = reader.read(text)?;
    (table.names, table.has_header) = (names_at(&chosen, names), !names.is_empty());
    if wanted.is_none() {
        let is_whole = |&column: &usize| outline.are_whole[column];
        let stands_out = is_whole(&chosen[0]) && !chosen.iter().all(is_whole);
        check_for_row_numbers(&table, part.role, stands_out, |at| outline.describe(chosen[at]))?;
    }
    if part.separator.is_none() && (wanted.is_none() || chosen == [0]) {
        table.doubt = doubts::about_decimal_commas(text, &outline)?;
    }
    Ok(table)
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
    let is_doubtful = |line: &str| line.starts_with('#') && !line.starts_with("# ");
    if let Some(position) = text.lines().position(is_doubtful) {
        bail!(
            "found no rows of numbers, since line {} and any others that start with # are skipped \
             as comments; if they are points, put a header above them",
            position + 1
        );
    }
    Ok(Table::new(Array2::<f64>::zeros((0, 0))))
}

/// All columns but row names, labels and the blank margins that spreadsheets leave.
pub fn every_column(outline: &Outline, part: Part) -> Result<Vec<usize>> {
    let names = &outline.heading.names;
    let is_label =
        |column| names.get(column).is_some_and(|name: &String| is_among(name, part.left_out));
    let all = usize::from(outline.heading.has_row_names)..outline.columns.len();
    let chosen: Vec<_> = all.filter(|&at| !outline.is_margin(at) && !is_label(at)).collect();
    if let Some(&column) = chosen.iter().find(|&&column| outline.is_unnamed(column)) {
        let name = &names[column];
        let but = if name.is_empty() { String::new() } else { format!(" but {name:?}") };
        bail!(
            "column {column} has no name{but}, like the row numbers that pandas and R add; choose \
             the coordinates with --columns"
        );
    }
    Ok(chosen)
}

struct Reader<'a> {
    outline: &'a Outline,
    chosen: &'a [usize],
    /// The columns that must stay empty.
    margins: Vec<usize>,
    part: Part<'a>,
}

/// The rows so far.
#[derive(Default)]
struct Rows<'text> {
    values: Vec<f64>,
    count: usize,
    marks: number::Marks<'text>,
    first_hole: Option<String>,
    first_skipped: Option<Place<'text>>,
    /// The first of the last rows that are all labelled like `Total`, and the points above it.
    summary: Option<(Place<'text>, usize)>,
}

impl Reader<'_> {
    fn read(&self, text: &str) -> Result<Table> {
        let (mut rows, mut seen) = (Rows::default(), 0);
        let most = self.part.rows.unwrap_or(usize::MAX);
        let last_gap = self.outline.dialect.visit_rows(text, |row| {
            seen += 1;
            if seen > self.outline.heading.rows && !self.outline.is_header_again(row.cells) {
                self.add_holes(row.gap_above, &mut rows)?;
                let first_gap = row.gap_above.first.filter(|_| !self.part.keeps_holes);
                rows.first_skipped = rows.first_skipped.or(first_gap);
                if rows.count < most {
                    self.add_point(&row, &mut rows)?;
                }
            }
            Ok(rows.count < most)
        })?;
        self.add_holes(last_gap, &mut rows)?;
        rows.marks.check(self.outline.dialect.separator)?;
        if let Some((place, above)) = rows.summary.filter(|_| rows.count < most) {
            let remedy = match self.part.role {
                Role::Points => {
                    format!("give --rows {above} to leave it out, or --rows {}", rows.count)
                }
                _ => "delete it, or give it another label".to_owned(),
            };
            bail!("{place} may be a point, or may sum up the others; {remedy}");
        }
        let warning = rows.first_skipped.map(|place| {
            format!(
                "{place} has only empty cells; such rows get no index, unless --skip-invalid keeps \
                 them as holes"
            )
        });
        let array = Array2::from_shape_vec((rows.count, self.chosen.len()), rows.values)?;
        Ok(Table { warning, first_hole: rows.first_hole, ..Table::new(array) })
    }

    /// A spreadsheet's empty row looks like a point with no values, and is one if holes are expected.
    fn add_holes(&self, gap: Gap, rows: &mut Rows) -> Result<()> {
        let lines = if self.outline.columns.len() == 1 { gap.empty_lines } else { 0 };
        let holes = if self.part.keeps_holes { gap.rows + lines } else { 0 };
        let count = holes.saturating_mul(self.chosen.len());
        rows.values.try_reserve(count).context("no room for the values")?;
        rows.values.extend(std::iter::repeat_n(f64::NAN, count));
        rows.count += holes;
        Ok(())
    }

    fn add_point<'text>(&self, row: &Row<'text, '_>, rows: &mut Rows<'text>) -> Result<()> {
        let (&Row { cells, place, .. }, outline) = (row, self.outline);
        self.check_cells_are_in_place(row)?;
        let is_summary =
            cells.iter().find(|cell| !cell.is_empty()).copied().is_some_and(doubts::is_summary);
        rows.summary = is_summary.then(|| rows.summary.unwrap_or((place, rows.count)));
        rows.values.try_reserve(self.chosen.len()).context("no room for the values")?;
        for &column in self.chosen {
            let cell = cells.get(column).copied().unwrap_or_default();
            let describe = || format!("{place}, {}", outline.describe(column));
            let value = read_value(cell, outline.columns[column]).with_context(describe);
            let value = value.map_err(|error| match is_summary {
                true => {
                    anyhow!("{error:#}; if the line sums up the others, give --rows {}", rows.count)
                }
                false => error,
            })?;
            if !value.is_finite() && rows.first_hole.is_none() {
                rows.first_hole = Some(match cell.is_empty() || number::is_missing(cell) {
                    true => format!("{}: the value is missing", describe()),
                    false => format!("{}: {} is not a finite number", describe(), quote(cell)),
                });
            }
            rows.values.push(value);
            rows.marks.note(cell, place);
        }
        rows.count += 1;
        Ok(())
    }

    fn check_cells_are_in_place(&self, row: &Row) -> Result<()> {
        let &Row { cells, written_cells, place, .. } = row;
        let (count, width, dialect) =
            (cells.len(), self.outline.columns.len(), self.outline.dialect);
        // The CSV parser lets a quote that is never closed take in the rest of the file.
        ensure!(
            !cells[count - 1].contains('\n') || place.ends_with_quote(),
            "the quote before {} is not closed by {place}",
            quote(cells[count - 1])
        );
        // Only a real separator keeps the columns in place when a cell is blank.
        let is_short = written_cells < width
            && (dialect.splits_at_blanks() || self.chosen.iter().any(|&at| at >= written_cells));
        if is_short || count > width {
            let start = quote(cells[0]);
            let remedy = match dialect.separator == b',' && self.outline.are_whole == [true; 2] {
                true => format!("; the columns may be {}", doubts::ONE_COLUMN),
                false => String::new(),
            };
            bail!(
                "{place}, which starts with {start}, should have {width} values but has {count}{remedy}"
            );
        }
        let is_filled = |&&column: &&usize| cells.get(column).is_some_and(|cell| !cell.is_empty());
        if let Some(column) = self.margins.iter().find(is_filled) {
            bail!("{place} has a value in column {column}, which is empty in the lines above");
        }
        Ok(())
    }
}

fn read_value(cell: &str, kind: Kind) -> Result<f64> {
    const GROUPING: [char; 6] = ['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'];
    let remedy = match number::coordinate(cell) {
        Some(value) if value.is_finite() => {
            return number::check_integer_is_kept(cell, value).map(|()| value);
        }
        Some(value) => return Ok(value),
        None if cell.is_empty() || number::is_missing(cell) => return Ok(f64::NAN),
        None if number::parse(&cell.replace(GROUPING, "")).is_some() => {
            "; save the file with no thousands separators"
        }
        None if kind == Kind::Labels => "; choose the coordinates with --columns",
        None => "",
    };
    bail!("{} is not a number{remedy}", quote(cell))
}
