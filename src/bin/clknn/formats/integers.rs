//! Files with an integer or a truth value for each point: masks and labels.

use anyhow::{Context, Result, bail, ensure};

use super::{Format, npy, text};

/// `shape` is the points' own without its last axis: `[n]`, or `[clouds, n]`.
pub fn parse<T>(
    file: &[u8],
    format: Format,
    shape: &[usize],
    mut convert: impl FnMut(i128) -> Result<T>,
) -> Result<Vec<T>> {
    let values = match format {
        Format::Npy => from_npy(file, shape, &mut convert)?,
        Format::Text(_) => from_text(file, &mut convert)?,
        _ => bail!("masks and labels must be in .npy, .csv, .tsv or .txt files"),
    };
    let (count, rows) = (values.len(), shape.iter().product::<usize>());
    ensure!(count == rows, "the file holds {count} values, but needs one for each of {rows} rows");
    Ok(values)
}

fn from_npy<T>(
    file: &[u8],
    shape: &[usize],
    convert: &mut impl FnMut(i128) -> Result<T>,
) -> Result<Vec<T>> {
    let layout = npy::list_layout(file)?;
    let (rows, columns) = (layout.rows, layout.columns);
    ensure!(
        rows == 1 || columns == 1 || [rows, columns] == shape,
        "the array has the shape [{rows}, {columns}], but needs {shape:?}"
    );
    let value = |position: usize| {
        let bits = layout.bits(file, position / columns, position % columns);
        let integer = layout.scalar.integer(bits);
        let integer = integer.context("the array holds floats; save it as bool or integers")?;
        convert(integer).with_context(|| format!("entry {position}"))
    };
    (0..rows * columns).map(value).collect()
}

fn from_text<T>(file: &[u8], convert: &mut impl FnMut(i128) -> Result<T>) -> Result<Vec<T>> {
    let text = text::decode(file)?;
    let lines = text.lines().map(text::clean).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let mut values = Vec::new();
    for (position, (line, number)) in lines.enumerate() {
        match integer(line) {
            Some(value) => values.push(convert(value).with_context(|| format!("line {number}"))?),
            // A damaged first value that passes for a header leaves the count one short.
            None if position == 0 && line.starts_with(char::is_alphabetic) => {}
            None => bail!("line {number}: {} is not one integer, true or false", text::quote(line)),
        }
    }
    Ok(values)
}

fn integer(cell: &str) -> Option<i128> {
    // `numpy.savetxt` writes integers as floats. Past 2^53, two may have become one.
    let whole_float = || {
        let value = cell.parse::<f64>().ok()?;
        (value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64).then_some(value as i128)
    };
    text::truth(cell).map(i128::from).or_else(|| cell.parse().ok()).or_else(whole_float)
}
