//! Signs that a column only tells the rows apart.

use anyhow::{Result, bail};

use super::memory::filled;
use super::part::Role;
use super::table::Table;
use crate::PointSource;

/// Whether a column of this name is likely only to tell the rows apart.
pub fn is_like_an_id(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "#",
        "id",
        "fid",
        "objectid",
        "rowid",
        "index",
        "idx",
        "row",
        "row_nr",
        "row_number",
        "level_0",
        "no",
        "no.",
        "nr",
    ];
    let lower = name.to_lowercase();
    let stem = name.strip_suffix("Id").or_else(|| name.strip_suffix("ID"));
    NAMES.contains(&&*lower)
        || ["_id", " id", ".id", "-id"].iter().any(|end| lower.ends_with(end))
        || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

/// Whether a name is blank, or what pandas or readr put for a blank.
pub fn is_no_name(name: &str) -> bool {
    let number = name.strip_prefix("Unnamed: ").or_else(|| name.strip_prefix("..."));
    name.is_empty() || number.is_some_and(|number| number.parse::<f64>().is_ok())
}

/// Refuses a column that the user has not chosen and that may only tell the rows apart.
///
/// `stands_out` says that the first column has integers beside others with fractions. `describe`
/// names one of the table's columns.
pub fn check_for_row_numbers(
    table: &Table,
    role: Role,
    stands_out: bool,
    describe: impl Fn(usize) -> String,
) -> Result<()> {
    // Fewer rows may count up by chance.
    let least_rows = if stands_out { 3 } else { 10 };
    let points = table.matrix.points();
    let counts_from = |start: usize| {
        let mut values = filled(&[points.columns()], 0.0)?;
        anyhow::Ok((0..points.rows()).all(|row| {
            points.widen_row(row, &mut values);
            values[0] == (start + row) as f64
        }))
    };
    let counts_up = role == Role::Points
        && points.rows() >= least_rows
        && points.columns() > 1
        && table.names.first().is_none_or(|name| !name.eq_ignore_ascii_case("x"))
        && (counts_from(0)? || counts_from(1)?);
    let named = table.names.iter().position(|name| role != Role::List && is_like_an_id(name));
    match named.or(counts_up.then_some(0)) {
        Some(column) => bail!(
            "{} may be a coordinate, or may only number the rows; choose the coordinates with \
             --columns",
            describe(column)
        ),
        None => Ok(()),
    }
}
