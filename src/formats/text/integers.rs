//! Text with an integer or a truth value on each line: masks and labels.

use anyhow::{Context, Result, bail};

use super::number;
use super::rows::{clean, quote};
use crate::formats::format::TakeInteger;

pub fn read(text: &str, take: TakeInteger) -> Result<()> {
    let lines = text.lines().map(clean).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    for (position, (line, number)) in lines.enumerate() {
        match integer(line) {
            Some(value) => take(value).with_context(|| format!("line {number}"))?,
            // A damaged first value that passes for a header leaves the count one short.
            None if position == 0 && line.starts_with(char::is_alphabetic) => {}
            None => bail!("line {number}: {} is not one integer, true or false", quote(line)),
        }
    }
    Ok(())
}

fn integer(cell: &str) -> Option<i128> {
    // `numpy.savetxt` writes integers as floats. Past 2^53, two may have become one.
    let whole_float = || {
        let value = cell.parse::<f64>().ok()?;
        (value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64).then_some(value as i128)
    };
    number::truth(cell).map(i128::from).or_else(|| cell.parse().ok()).or_else(whole_float)
}
