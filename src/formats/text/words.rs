//! Word vectors, as GloVe, word2vec and fastText write them: a word and its numbers on each line.
//!
//! A word may be `"`, `#`, `,` or a number, so none of the rules of delimited text apply.

use anyhow::{Context, Result, bail, ensure};
use ndarray::{Array2, Axis};

use super::lines::decode;
use super::number;
use super::rows::quote;
use crate::formats::format::Format;
use crate::formats::matrix::{Bytes, Matrix};
use crate::formats::part::Part;
use crate::formats::table::Table;

/// The lines by which word vectors are told from other text.
const TELLING_LINES: usize = 3;

pub struct WordVectors;

impl Format for WordVectors {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_has_no_name()?;
        read(&decode(&file)?, part)
    }
}

/// The lines that are not empty, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines().zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty())
}

/// The numbers of words and of dimensions, which all but GloVe put on the first line.
fn counts(text: &str) -> Option<(usize, usize)> {
    let (words, dimensions) = lines(text).next()?.0.trim_ascii().split_once([' ', '\t'])?;
    Some((words.parse().ok()?, dimensions.trim_ascii().parse().ok()?))
}

/// Whether the first lines each hold a word and then equally many numbers, as no other points do.
pub fn are_in(text: &str) -> bool {
    let counts = counts(text);
    let width_of = |(line, _): (&str, usize)| {
        let mut cells = line.split_ascii_whitespace();
        let word = cells.next()?;
        let is_word = !number::resembles(word) && number::truth(word).is_none();
        let is_one_cell = word.len() == 1 || !word.contains([',', ';', '|']);
        let width = cells.try_fold(0, |width, cell| cell.parse::<f64>().ok().map(|_| width + 1))?;
        (is_word && is_one_cell && !word.starts_with(['#', '"']) && width > 1).then_some(width)
    };
    let sample = lines(text).skip(counts.iter().len()).take(TELLING_LINES);
    let mut widths = counts.map(|(_, width)| Some(width)).into_iter().chain(sample.map(width_of));
    let (Some(Some(first)), Some(second)) = (widths.next(), widths.next()) else { return false };
    widths.chain([second]).all(|width| width == Some(first))
}

pub fn read(text: &str, part: Part) -> Result<Table> {
    let counts = counts(text);
    let mut width = counts.map(|(_, width)| width);
    let (mut values, mut rows) = (Vec::new(), 0);
    for (line, number) in
        lines(text).skip(counts.iter().len()).take(part.rows.unwrap_or(usize::MAX))
    {
        let cells: Vec<_> = line.split_ascii_whitespace().collect();
        let width = *width.get_or_insert(cells.len() - 1);
        read_line(&cells, width, &mut values).with_context(|| format!("line {number}"))?;
        rows += 1;
    }
    if let Some((promised, _)) = counts.filter(|_| part.rows != Some(rows)) {
        ensure!(rows == promised, "the first line promises {promised} words, but there are {rows}");
    }
    let width = width.filter(|_| rows > 0).unwrap_or(0);
    let mut matrix = Matrix::from(Array2::from_shape_vec((rows, width), values)?);
    if let Some(columns) = part.columns.filter(|_| rows > 0) {
        matrix = matrix.select(Axis(1), &columns.resolve(width, &[])?)?;
    }
    Ok(Table::new(matrix).noting_holes())
}

/// The numbers are counted from the end, since some of GloVe's words hold spaces.
fn read_line(cells: &[&str], width: usize, values: &mut Vec<f64>) -> Result<()> {
    ensure!(width > 0, "expected a word and then its numbers, with spaces between them");
    let (word, numbers) = cells.split_at(cells.len().saturating_sub(width));
    if word.is_empty() || word[1..].iter().any(|cell| cell.parse::<f64>().is_ok()) {
        bail!("{} should have {width} values but has {}", quote(cells[0]), cells.len() - 1);
    }
    values.try_reserve(width).context("no room for the values")?;
    for cell in numbers {
        let value =
            cell.parse().ok().with_context(|| format!("{} is not a number", quote(cell)))?;
        number::check_integer_is_kept(cell, value)?;
        values.push(value);
    }
    Ok(())
}
