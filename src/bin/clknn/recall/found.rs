//! The file with someone's answer.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clknn::formats::{Indices, filled, room_for};
use clknn::ndarray::{Array2, ArrayView2, Axis, Slice};
use clknn::{MAX_POINTS, NO_MATCH};

/// The number of queries that a file's indices are for, at least.
pub fn queries_of(indices: &Indices) -> usize {
    match indices {
        Indices::Rows(rows) => rows.nrows(),
        Indices::Listing(lines) => {
            lines.column(0).fold(0.0, |most, &own| own.max(most)).min(MAX_POINTS as f64) as usize
                + 1
        }
    }
}

/// A row of k indices for each query, with `NO_MATCH` for -1.
pub fn in_rows(
    (path, indices): (&Path, Indices),
    points: usize,
    queries: usize,
    k: Option<usize>,
) -> Result<Array2<usize>> {
    let read = || {
        let numbers = match indices {
            Indices::Rows(rows) => rows,
            Indices::Listing(lines) => from_listing(lines.view(), queries, k)?,
        };
        let (rows, columns) = numbers.dim();
        ensure!(rows == queries, "the file has {rows} rows, but there are {queries} queries");
        let k = k.unwrap_or(columns);
        ensure!(k <= columns, "k is {k}, but the file has only {columns} indices for each query");
        as_indices(numbers.slice_axis(Axis(1), Slice::from(..k)), points)
    };
    read().with_context(|| path.display().to_string())
}

fn is_below(number: f64, end: usize) -> bool {
    number.fract() == 0.0 && (0.0..end as f64).contains(&number)
}

fn as_indices(numbers: ArrayView2<f64>, points: usize) -> Result<Array2<usize>> {
    let is_wrong = |number: f64| number != -1.0 && !is_below(number, points);
    if let Some(((row, column), number)) = numbers.indexed_iter().find(|(_, n)| is_wrong(**n)) {
        bail!(
            "row {row}, column {column} is {number}, which is neither -1 nor the index of one of \
             the {points} points"
        );
    }
    let mut indices = room_for(numbers.shape())?;
    indices.extend(
        numbers.iter().map(|&number| if number < 0.0 { NO_MATCH } else { number as usize }),
    );
    Ok(Array2::from_shape_vec(numbers.dim(), indices)?)
}

/// From a line for each neighbour to a row for each query, of at most `k`.
fn from_listing(lines: ArrayView2<f64>, queries: usize, k: Option<usize>) -> Result<Array2<f64>> {
    ensure!(!lines.is_empty(), "the file holds no indices");
    let mut lengths = filled(&[queries], 0)?;
    for line in lines.rows() {
        let (query, rank) = (line[0], line[1]);
        ensure!(
            is_below(query, queries),
            "it lists query {query}, but there are {queries} queries"
        );
        let length = &mut lengths[query as usize];
        ensure!(rank == *length as f64, "query {query} has rank {rank} out of its order");
        *length += 1;
    }
    let k = lengths.into_iter().max().unwrap_or(0).min(k.unwrap_or(usize::MAX));
    let values = filled(&[queries, k], -1.0).context("-k can score fewer of each query's lines")?;
    let mut rows = Array2::from_shape_vec((queries, k), values)?;
    for line in lines.rows().into_iter().filter(|line| line[1] < k as f64) {
        rows[[line[0] as usize, line[1] as usize]] = line[2];
    }
    Ok(rows)
}
