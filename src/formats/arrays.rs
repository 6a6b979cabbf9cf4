//! What the formats share that hold several arrays, each with a name and a shape.

use anyhow::{Context, Result, bail};

use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::part::Part;
use super::table::Table;

const MOST_LISTED: usize = 12;

/// The array that is named, or else the only one with the shape of points.
pub fn choose<'a>(arrays: &'a [(String, Vec<u64>)], wanted: Option<&str>) -> Result<&'a str> {
    let fits = |(name, shape): &&(String, Vec<u64>)| match wanted {
        Some(wanted) => name == wanted,
        None => arrays.len() == 1 || matches!(shape.len(), 2 | 3),
    };
    let fitting: Vec<_> = arrays.iter().filter(fits).collect();
    match (&*fitting, wanted) {
        ([(name, _)], _) => Ok(name),
        _ if arrays.is_empty() => bail!("the file holds no arrays"),
        (_, Some(wanted)) => bail!("no array is named {wanted:?}; the file has {}", list(arrays)),
        (_, None) => bail!("name an array as FILE:NAME; the file has {}", list(arrays)),
    }
}

fn list(arrays: &[(String, Vec<u64>)]) -> String {
    let mut entries: Vec<_> =
        arrays.iter().map(|(name, shape)| format!("{name} {shape:?}")).collect();
    entries.sort();
    if entries.len() > MOST_LISTED {
        entries.splice(MOST_LISTED.., [format!("and {} more", arrays.len() - MOST_LISTED)]);
    }
    entries.join(", ")
}

/// The rows and columns of a 2-D array, or those of all the clouds of a 3-D one with their number.
pub fn as_points(shape: &[u64]) -> Result<(u64, u64, Option<usize>)> {
    match *shape {
        [rows, columns] => Ok((rows, columns, None)),
        [clouds, size, columns] => {
            let rows = clouds.checked_mul(size).context("the header has no valid 'shape'")?;
            Ok((rows, columns, Some(clouds.try_into()?)))
        }
        [length] => bail!(
            "the array is 1-D, of length {length}, but must be 2-D with a point in each row; \
             save it with reshape(1, -1) for one point, or reshape(-1, 1) for one column"
        ),
        _ => bail!(
            "the array is {}-D, of shape {shape:?}, but must be 2-D with a point in each row, or \
             3-D for a batch of clouds",
            shape.len()
        ),
    }
}

/// Reads an array whose values lie row after row, and fill `values`.
pub fn read(
    values: Bytes,
    (scalar, big_endian): (Scalar, bool),
    shape: &[u64],
    part: Part,
) -> Result<Table> {
    let (rows, columns, clouds) = as_points(shape)?;
    let layout = Layout { big_endian, ..Layout::dense(&values, 0, scalar, rows, columns)? };
    Ok(Table { clouds, ..Table::new(Matrix::read(values, layout, part.columns)?) })
}
