//! `.xyz` and `.pts`: text in which three columns are coordinates, and others are colours or the like.

use anyhow::{Result, ensure};

use super::format::Format;
use super::matrix::Bytes;
use super::memory::room_for;
use super::part::Part;
use super::table::Table;
use super::text::{Kind, Outline, decode, every_column, read_points};
use crate::PointSource;

pub struct Xyz;

impl Format for Xyz {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let text = decode(&file)?;
        // CloudCompare starts its header so.
        let text = text.strip_prefix("//").unwrap_or(&text);
        let Some((count, place)) = count_line(text) else {
            return read_points(text, part, &|outline| coordinates(outline, part));
        };
        let mut lines: Vec<_> = text.splitn(3, '\n').collect();
        let comment = (place == 0 && has_comment_line(text, count)).then(|| lines[1]);
        let next_frame = text.lines().nth(count.saturating_add(place + 1 + comment.iter().len()));
        ensure!(
            part.rows.is_some_and(|rows| rows <= count)
                || next_frame.is_none_or(|line| line.trim().parse::<usize>().is_err()),
            "the file holds several frames or scans; --rows {count} takes the first"
        );
        // The lines stay, blank, so that the others keep their numbers.
        lines[place..=place + comment.iter().len()].fill("");
        let mut rest = room_for(&[text.len() + 1])?;
        lines.iter().for_each(|line| rest.extend(line.bytes().chain([b'\n'])));

        let table = read_points(str::from_utf8(&rest)?, part, &|outline| match comment
            .and_then(place_of_positions)
        {
            Some(first) if first.saturating_add(3) <= outline.columns.len() => {
                Ok((first..first + 3).collect())
            }
            _ => coordinates(outline, part),
        })?;
        let rows = table.matrix.points().rows();
        ensure!(
            rows == count || part.rows == Some(rows) && rows < count,
            "line {} promises {count} points, but there are {rows}",
            place + 1
        );
        Ok(table)
    }
}

/// The number of points, if the first or second line gives it, and which of them does.
fn count_line(text: &str) -> Option<(usize, usize)> {
    let is_one_column = text.trim_end().lines().next_back()?.trim().parse::<f64>().is_ok();
    let mut lines = text.lines().take(2).enumerate().filter(|_| !is_one_column);
    lines.find_map(|(position, line)| Some((line.trim().parse().ok()?, position)))
}

/// A molecule's second line may hold anything, and a scan's is a point or a header.
fn has_comment_line(text: &str, count: usize) -> bool {
    let words = |line: &'_ str| {
        let words = line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty());
        Vec::from_iter(words.map(str::to_lowercase))
    };
    let [second, third] = [1, 2].map(|nth| words(text.lines().nth(nth).unwrap_or_default()));
    let numbers = |words: &[String]| Vec::from_iter(words.iter().map(|w| w.parse::<f64>().is_ok()));
    let is_header = ["x", "y"].iter().all(|axis| second.iter().any(|word| word == axis));
    let leaves_enough =
        text.lines().nth(count.saturating_add(1)).is_some_and(|last| !last.trim().is_empty());
    leaves_enough
        && !(is_header && second.len() == third.len())
        && numbers(&second) != numbers(&third)
}

/// The column of x, if the comment lists the columns, as in `Properties=species:S:1:pos:R:3`.
fn place_of_positions(comment: &str) -> Option<usize> {
    let list = comment.split_once("Properties=")?.1.split_whitespace().next()?.trim_matches('"');
    let mut first = 0usize;
    for [name, _, count] in Vec::from_iter(list.split(':')).as_chunks().0 {
        if name.eq_ignore_ascii_case("pos") {
            return Some(first);
        }
        first = first.checked_add(count.parse().ok()?)?;
    }
    None
}

/// The columns named x, y and z, or else the first three that hold numbers.
fn coordinates(outline: &Outline, part: Part) -> Result<Vec<usize>> {
    let named =
        |axis| outline.heading.names.iter().position(|name| name.eq_ignore_ascii_case(axis));
    if let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(named) {
        return Ok(vec![x, y, z]);
    }
    let all = usize::from(outline.heading.has_row_names)..outline.columns.len();
    let numbers: Vec<_> = all.filter(|&column| outline.columns[column] == Kind::Numbers).collect();
    let Some(chosen) = numbers.get(..3) else { return every_column(outline, part) };
    let is_whole = |&column: &usize| outline.are_whole[column];
    ensure!(
        numbers.get(3).is_none_or(|fourth| is_whole(fourth) || !is_whole(&chosen[0])),
        "{} may be x, or may number the points or give their elements; choose the coordinates with \
         --columns",
        outline.describe(chosen[0])
    );
    Ok(chosen.to_vec())
}
