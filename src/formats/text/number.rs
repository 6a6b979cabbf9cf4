//! Numbers with a decimal point or a decimal comma.

use anyhow::{Result, bail, ensure};

use super::rows::Place;

pub fn parse(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| {
        // In "1, 2" split at the space, the comma is a separator.
        let respelled = cell.contains([',', '\u{2212}']) && !cell.ends_with(',');
        respelled.then(|| cell.replace(',', ".").replace('\u{2212}', "-").parse().ok())?
    })
}

/// `true` and `false`, in any letter case.
pub fn truth(cell: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|&value| cell.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

/// A number, or a truth value as 1 or 0.
pub fn coordinate(cell: &str) -> Option<f64> {
    parse(cell).or_else(|| truth(cell).map(f64::from))
}

/// Refuses an integer that became another one as it was parsed into `value`.
pub fn check_integer_is_kept(cell: &str, value: f64) -> Result<()> {
    let size = value.abs();
    if size < (1u64 << f64::MANTISSA_DIGITS) as f64 {
        return Ok(());
    }
    let digits = cell.trim_start_matches(['-', '+', '\u{2212}', '0']);
    // Some programs print a large float as its shortest digits, padded with zeros.
    let is_kept = digits == format!("{size:.0}") || digits == size.to_string();
    ensure!(
        is_kept || !digits.bytes().all(|byte| byte.is_ascii_digit()),
        "float64 cannot hold the integer {cell} exactly"
    );
    Ok(())
}

/// Whether a cell is an integer that is written as one.
pub fn is_whole(cell: &str) -> bool {
    let digits = cell.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(cell);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a cell is how R, pandas, a spreadsheet or a database marks a missing value.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: &[&str] = &["na", "n/a", "#n/a", "<na>", "null", "none", "missing", "\\n", "?"];
    MARKS.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Whether a cell is a number, a damaged one or the mark of a missing one, and so is no heading.
pub fn resembles(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['-', '+', '.', '\u{2212}', '$', '(']);
    digits.starts_with(|c: char| c.is_ascii_digit())
        || parse(cell).is_some()
        || is_missing(cell)
        // Spreadsheets write a zero so, and people a missing value.
        || cell == "-"
}

/// Watches a file's points and commas, lest a thousands separator be read as a decimal mark.
#[derive(Default)]
pub struct Marks<'a> {
    point: Option<(String, Place<'a>)>,
    comma: Option<(String, Place<'a>)>,
    comma_is_decimal: bool,
}

impl<'a> Marks<'a> {
    pub fn note(&mut self, cell: &str, place: Place<'a>) {
        if self.point.is_none() && cell.contains('.') {
            self.point = Some((cell.to_owned(), place));
        }
        if let Some((whole, fraction)) = cell.split_once(',') {
            self.comma.get_or_insert_with(|| (cell.to_owned(), place));
            let whole = whole.trim_start_matches(['-', '+', '\u{2212}']);
            let could_group = (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && fraction.len() == 3
                && fraction.bytes().all(|byte| byte.is_ascii_digit());
            self.comma_is_decimal |= !could_group;
        }
    }

    pub fn check(self, separator: u8) -> Result<()> {
        let Some((comma, comma_place)) = self.comma else { return Ok(()) };
        if let Some((point, point_place)) = self.point {
            bail!(
                "{comma_place} has {comma:?} and {point_place} has {point:?}; save the file with \
                 one decimal mark and no thousands separators"
            );
        }
        // Spreadsheets separate with semicolons just where the comma is the decimal mark.
        ensure!(
            self.comma_is_decimal || separator == b';',
            "{comma_place}: the comma in {comma:?} may mark decimals or thousands; save the file \
             with decimal points and no thousands separators"
        );
        Ok(())
    }
}
