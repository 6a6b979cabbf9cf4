//! Works out from a file's first rows what separates its cells and where its points begin.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::number;
use super::rows::Rows;

/// On a tie the earlier wins: a comma may be a decimal mark, and a space may be padding.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
const SAMPLE_ROWS: usize = 200;

type Sample = Vec<Vec<String>>;

pub struct Outline {
    pub separator: u8,
    /// Rows above the first point: titles and the header.
    pub preamble: usize,
    /// Empty if there is no header.
    pub names: Vec<String>,
    /// For each column, what the sampled points hold in it.
    pub columns: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Numbers,
    Labels,
    Empty,
}

impl Outline {
    /// `None` if no row of the sample holds a number.
    pub fn of(text: &str) -> Result<Option<Self>> {
        let (separator, sample) = best_split(text)?;
        let body: Vec<_> = sample.iter().filter(|row| count_numbers(row) > 0).collect();
        let Some(width) = usual_width(&body) else { return Ok(None) };
        let body: Vec<_> = body.into_iter().filter(|row| row.len() == width).collect();
        let mut columns: Vec<_> = (0..width).map(|column| kind_of(&body, column)).collect();

        // A damaged first point must fail as a point. Taken for a header or a title, it would
        // shift every index by one.
        let is_point = |row: &Vec<String>| {
            let is_title = row.len() != width && count_numbers(row) * 2 < row.len();
            let values = row.iter().zip(&columns).filter(|&(_, &kind)| kind == Kind::Numbers);
            let mut values =
                values.map(|(cell, _)| cell).filter(|cell| !cell.is_empty()).peekable();
            !is_title
                && values.peek().is_some()
                && (values.clone().any(|cell| number::parse(cell).is_some())
                    || values.all(|cell| number::resembles(cell)))
        };
        let preamble = sample.iter().position(is_point).unwrap_or(0);
        let names = find_header(&sample[..preamble], width)
            .or_else(|| commented_header(text, separator, width))
            .unwrap_or_default();
        let widest = sample[preamble..].iter().map(Vec::len).max().unwrap_or(0);
        // Columns at the end that are headed but mostly blank, such as notes.
        if widest > width || separator != b' ' {
            columns.resize(width.max(names.len()), Kind::Empty);
        }
        let names = if names.len() == columns.len() { names } else { Vec::new() };
        Ok(Some(Self { separator, preamble, names, columns }))
    }

    /// Whether a column has neither values nor a name.
    pub fn is_margin(&self, column: usize) -> bool {
        self.columns[column] == Kind::Empty && self.names.get(column).is_none_or(String::is_empty)
    }
}

/// The separator that reveals the most numbers, and the first rows as it splits them.
fn best_split(text: &str) -> Result<(u8, Sample)> {
    let mut best = (0, b',', Sample::new());
    for separator in SEPARATORS {
        let mut sample = Sample::new();
        Rows::new(text, separator).visit(|cells, _| {
            sample.push(cells.iter().map(|&cell| cell.to_owned()).collect());
            Ok(sample.len() < SAMPLE_ROWS)
        })?;
        // The median, so that the numbers in a title or in a few labels decide nothing.
        let mut counts: Vec<_> =
            sample.iter().map(|row| count_numbers(row)).filter(|&count| count > 0).collect();
        counts.sort_unstable();
        let score = counts.get(counts.len() / 2).map_or(0, |median| median * counts.len());
        if score > best.0 {
            best = (score, separator, sample);
        }
    }
    Ok((best.1, best.2))
}

fn count_numbers(row: &[String]) -> usize {
    row.iter().filter(|cell| number::parse(cell).is_some()).count()
}

/// The width that holds the most numbers; on a tie, the one met first.
fn usual_width(rows: &[&Vec<String>]) -> Option<usize> {
    let mut tally = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        tally.entry(row.len()).or_insert((0, Reverse(position))).0 += count_numbers(row);
    }
    tally.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}

fn kind_of(rows: &[&Vec<String>], column: usize) -> Kind {
    let cells = || rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty());
    match (cells().count(), cells().filter(|cell| number::parse(cell).is_some()).count()) {
        (0, _) => Kind::Empty,
        (filled, numbers) if numbers * 2 >= filled => Kind::Numbers,
        _ => Kind::Labels,
    }
}

/// The last row above the points that is wide enough to name them. One with repeats, such as a row
/// of units, is the second choice.
fn find_header(preamble: &[Vec<String>], width: usize) -> Option<Vec<String>> {
    let is_distinct = |row: &&Vec<String>| BTreeSet::from_iter(*row).len() == row.len();
    preamble.iter().filter(|row| row.len() >= width).max_by_key(is_distinct).cloned()
}

/// `numpy.savetxt` writes the header as the last comment above the points.
fn commented_header(text: &str, separator: u8, width: usize) -> Option<Vec<String>> {
    let comment = text.lines().map_while(|line| line.strip_prefix('#')).last()?;
    let names = comment.split(char::from(separator)).map(str::trim).filter(|name| !name.is_empty());
    let names: Vec<_> = names.map(str::to_owned).collect();
    (names.len() == width && count_numbers(&names) == 0).then_some(names)
}
