//! The value of `--columns`.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

/// Names, numbers from 0, and inclusive ranges of numbers.
#[derive(Clone, Debug)]
pub struct Columns(Vec<String>);

impl FromStr for Columns {
    type Err = anyhow::Error;

    fn from_str(list: &str) -> Result<Self> {
        let items: Vec<_> = list.split(',').map(|item| item.trim().to_owned()).collect();
        ensure!(!items.contains(&String::new()), "expected a list such as lat,lon or 0-63");
        Ok(Self(items))
    }
}

impl Columns {
    /// The positions meant in a file of `width` columns, whose header is `names` if it has one.
    pub(super) fn resolve(&self, width: usize, names: &[String]) -> Result<Vec<usize>> {
        let mut chosen = Vec::new();
        for item in &self.0 {
            let (first, last) = match (position_of(item, names)?, parse_range(item)) {
                (Some(position), _) => (position, position),
                (None, Some(range)) => range,
                (None, None) if names.is_empty() => {
                    bail!("there is no header to find the column {item:?} in; give its number")
                }
                (None, None) => bail!("no column is named {item:?}; the header has {names:?}"),
            };
            ensure!(first <= last, "the range of columns {item} runs backwards");
            ensure!(last < width, "there is no column {last}: the {width} columns count from 0");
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

pub fn names_at(chosen: &[usize], names: &[String]) -> Vec<String> {
    chosen.iter().map(|&column| names[column].clone()).collect()
}

/// Whether a column of this name is likely only to tell the rows apart.
pub fn is_like_an_id(name: &str) -> bool {
    const NAMES: &[&str] =
        &["#", "id", "fid", "objectid", "index", "idx", "row", "no", "no.", "nr"];
    let name = name.to_lowercase();
    NAMES.contains(&&*name) || name.ends_with("_id") || name.ends_with(" id")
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
