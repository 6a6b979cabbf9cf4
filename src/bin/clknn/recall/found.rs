//! The file with someone's answer.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clknn::NO_MATCH;
use clknn::formats::{self, Indices};
use clknn::ndarray::{Array2, ArrayView2, Axis, Slice};

/// A row of k indices for each query, with `NO_MATCH` for -1.
pub fn read(path: &Path, points: usize, queries: usize, k: Option<usize>) -> Result<Array2<usize>> {
    let indices = formats::read_indices(path)?;
    let read = || {
        let numbers = match indices {
            Indices::Rows(rows) => rows,
            Indices::Listing(lines) => from_listing(lines.view(), queries)?,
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
    Ok(numbers.mapv(|number| if number < 0.0 { NO_MATCH } else { number as usize }))
}

/// From a line for each neighbour to a row for each query.
fn from_listing(lines: ArrayView2<f64>, queries: usize) -> Result<Array2<f64>> {
    ensure!(!lines.is_empty(), "the file holds no indices");
    let mut rows = vec![Vec::new(); queries];
    for line in lines.rows() {
        let (query, rank, index) = (line[0], line[1], line[2]);
        ensure!(
            is_below(query, queries),
            "it lists query {query}, but there are {queries} queries"
        );
        let row = &mut rows[query as usize];
        ensure!(rank == row.len() as f64, "query {query} has rank {rank} out of its order");
        row.push(index);
    }
    let k = rows.iter().map(Vec::len).max().unwrap_or(0);
    Ok(Array2::from_shape_fn((queries, k), |(row, rank)| *rows[row].get(rank).unwrap_or(&-1.0)))
}
