//! `.xyz`: text in which three columns are coordinates, and others are colours or the like.

use anyhow::{Result, ensure};

use super::columns::Columns;
use super::format::Format;
use super::matrix::Bytes;
use super::table::Table;
use super::text::{Kind, Outline, decode, every_column, read_points};
use crate::PointSource;

pub struct Xyz;

impl Format for Xyz {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        let text = decode(&file)?;
        // CloudCompare starts its header so.
        let text = text.strip_prefix("//").unwrap_or(&text);
        let Some((count, place)) = count_line(text) else {
            return read_points(text, columns, coordinates);
        };
        // The line stays, blank, so that the others keep their numbers.
        let mut lines: Vec<_> = text.splitn(3, '\n').collect();
        lines[place] = "";
        let table = read_points(&lines.join("\n"), columns, coordinates)?;
        let rows = table.matrix.points().rows();
        ensure!(rows == count, "line {} promises {count} points, but there are {rows}", place + 1);
        Ok(table)
    }
}

/// The number of points, if the first or second line gives it, and which of them does.
fn count_line(text: &str) -> Option<(usize, usize)> {
    let is_one_column = text.trim_end().lines().next_back()?.trim().parse::<f64>().is_ok();
    let mut lines = text.lines().take(2).enumerate().filter(|_| !is_one_column);
    lines.find_map(|(position, line)| Some((line.trim().parse().ok()?, position)))
}

/// The columns named x, y and z, or else the first three that hold numbers.
fn coordinates(outline: &Outline, warnings: &mut Vec<String>) -> Result<Vec<usize>> {
    let named = |axis| outline.names.iter().position(|name| name.eq_ignore_ascii_case(axis));
    if let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(named) {
        return Ok(vec![x, y, z]);
    }
    let all = 0..outline.columns.len();
    let numbers: Vec<_> = all.filter(|&column| outline.columns[column] == Kind::Numbers).collect();
    let Some(chosen) = numbers.get(..3) else { return every_column(outline) };
    if numbers.len() > 3 {
        warnings.push(format!(
            "columns {chosen:?} of an .xyz file are its coordinates; --columns picks others"
        ));
    }
    Ok(chosen.to_vec())
}
