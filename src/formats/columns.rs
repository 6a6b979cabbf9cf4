//! The value of `--columns`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

/// Names, numbers from 0, and inclusive ranges of numbers.
#[derive(Clone, Debug)]
pub struct Columns(Vec<String>);

/// The error for a name that a file lacks.
#[derive(Debug)]
pub struct NoSuchColumn(pub String);

impl fmt::Display for NoSuchColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Columns {
    type Err = anyhow::Error;

    fn from_str(list: &str) -> Result<Self> {
        let items: Vec<_> = list.split(',').map(|item| item.trim().to_owned()).collect();
        ensure!(!items.contains(&String::new()), "expected a list such as lat,lon or 0-63");
        Ok(Self(items))
    }
}

impl Columns {
    pub(super) fn has_numbers(&self) -> bool {
        self.0.iter().any(|item| parse_range(item).is_some())
    }

    /// The positions meant in a file of `width` columns, whose header is `names` if it has one.
    pub(super) fn resolve(&self, width: usize, names: &[String]) -> Result<Vec<usize>> {
        // Below a header such as `,0,1`, the numbers of one list are all names or all positions.
        let mut numbers = self.0.iter().filter(|item| parse_range(item).is_some());
        let numbers_are_names = numbers.all(|number| names.contains(number));
        let mut chosen = Vec::new();
        for item in &self.0 {
            let range = parse_range(item).filter(|_| !numbers_are_names);
            let position = if range.is_none() { position_of(item, names)? } else { None };
            let (first, last) = match (position, range) {
                (Some(position), _) => (position, position),
                (None, Some(range)) => range,
                (None, None) if names.is_empty() => {
                    bail!(NoSuchColumn(format!(
                        "there is no header to find the column {item:?} in; give its number"
                    )))
                }
                (None, None) => bail!(NoSuchColumn(format!(
                    "no column is named {item:?}; the header has {names:?}"
                ))),
            };
            ensure!(first <= last, "the range of columns {item} runs backwards");
            ensure!(last < width, "there is no column {last}: the {width} columns count from 0");
            chosen.try_reserve(last + 1 - first).context("no room for the list of columns")?;
            chosen.extend(first..=last);
        }
        Ok(chosen)
    }
}

/// The fields of a point cloud that are asked for, or else x, y and, if there is one, z.
pub fn chosen_or_coordinates(columns: Option<&Columns>, names: &[String]) -> Result<Vec<usize>> {
    if let Some(columns) = columns {
        return columns.resolve(names.len(), names);
    }
    let is_flat = !names.iter().any(|name| name.eq_ignore_ascii_case("z"));
    let axes: Columns = if is_flat { "x,y" } else { "x,y,z" }.parse()?;
    axes.resolve(names.len(), names).context("choose the coordinates with --columns")
}

/// Nothing, if there are no names.
pub fn names_at(chosen: &[usize], names: &[String]) -> Vec<String> {
    chosen.iter().filter_map(|&column| names.get(column).cloned()).collect()
}

/// Whether a column is one of those named, as `--columns` would match it.
pub fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|own| own.to_lowercase() == name.to_lowercase())
}

fn parse_range(item: &str) -> Option<(usize, usize)> {
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    Some((first.parse().ok()?, last.parse().ok()?))
}

/// Letter case counts only where it tells two columns apart.
fn position_of(name: &str, names: &[String]) -> Result<Option<usize>> {
    let lower = name.to_lowercase();
    let mut matches: Vec<_> =
        (0..names.len()).filter(|&i| names[i].to_lowercase() == lower).collect();
    if matches.iter().any(|&i| names[i] == name) {
        matches.retain(|&i| names[i] == name);
    }
    ensure!(matches.len() <= 1, "columns {matches:?} are all named {name:?}; give a number");
    Ok(matches.first().copied())
}
