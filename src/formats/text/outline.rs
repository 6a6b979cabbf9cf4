//! Works out from a file's first rows what its columns hold and where its points begin.

use anyhow::Result;

use super::heading::{Heading, Top};
use super::rows::Dialect;
use super::sample::{self, Kind};
use crate::formats::part::{Header, Part, Role};
use crate::formats::row_numbers::is_no_name;

pub struct Outline {
    pub dialect: Dialect,
    pub heading: Heading,
    /// For each column, what the sampled points hold in it.
    pub columns: Vec<Kind>,
    /// For each column, whether it has no number there but integers.
    pub are_whole: Vec<bool>,
}

impl Outline {
    /// `None` if no row of the sample holds a number.
    pub fn of(text: &str, part: Part) -> Result<Option<Self>> {
        let read = |has_comments| {
            let dialect = sample::best_dialect(text, part.separator, has_comments)?;
            // Indices may well start with 0, 1, and a header among them shows in their count.
            let is_trusted = part.role == Role::List && part.name.is_none();
            Self::in_dialect(text, dialect, if is_trusted { Header::No } else { part.header })
        };
        if text.contains("\n#")
            && let Ok(Some(outline)) = read(false)
            && outline.all_points_start_with_hash(text)?
        {
            return Ok(Some(outline));
        }
        read(true)
    }

    /// Below a header, such lines start with labels like `#ff8800`, and are no comments.
    fn all_points_start_with_hash(&self, text: &str) -> Result<bool> {
        let mut is_so = self.heading.names.first().is_some_and(|name| !name.starts_with('#'));
        let mut rows_seen = 0;
        self.dialect.visit_rows(text, |row| {
            rows_seen += 1;
            is_so &= rows_seen <= self.heading.rows
                || row.cells[0].starts_with('#')
                || row.cells == self.heading.names;
            Ok(is_so)
        })?;
        Ok(is_so)
    }

    fn in_dialect(text: &str, dialect: Dialect, said: Header) -> Result<Option<Self>> {
        let sample = sample::first_rows(text, dialect, usize::MAX)?;
        let body: Vec<_> = sample.iter().filter(|row| row.numbers > 0).collect();
        let Some(width) = sample::usual_width(&body) else { return Ok(None) };
        let body: Vec<_> = body.into_iter().filter(|row| row.cells.len() == width).collect();
        let mut columns = (0..width).map(|column| sample::kind_of(&body, column)).collect();
        let heading = Top { text, dialect, sample: &sample, said }.heading(&mut columns)?;
        let points = &sample[heading.rows..];
        let are_whole = (0..columns.len()).map(|column| sample::is_whole(points, column)).collect();
        Ok(Some(Self { dialect, heading, columns, are_whole }))
    }

    /// Whether a row repeats the header, as files that are joined end to end do. Below a header of
    /// numbers, such a row is a point.
    pub fn is_header_again(&self, cells: &[&str]) -> bool {
        let names = &self.heading.names[usize::from(self.heading.has_row_names)..];
        cells == names && !cells.iter().all(|cell| super::number::parse(cell).is_some())
    }

    /// Whether the header leaves a column without a name.
    pub fn is_unnamed(&self, column: usize) -> bool {
        self.heading.names.get(column).is_some_and(|name| is_no_name(name))
    }

    /// A column as a message shows it.
    pub fn describe(&self, column: usize) -> String {
        let name = self.heading.names.get(column);
        format!("column {column}{}", name.map_or(String::new(), |name| format!(" ({name})")))
    }

    /// Whether a column has neither values nor a name.
    pub fn is_margin(&self, column: usize) -> bool {
        self.columns[column] == Kind::Empty
            && (self.heading.names.is_empty() || self.is_unnamed(column))
    }
}
