//! Checks and converts rows that are on the host.

use std::sync::Arc;

use ndarray::Axis;

use crate::model::{Error, Metric, PointSource, Points, Result, RowForm, unit_vector, zeroed};
use crate::system::parallel;

/// Refuses the first row that the metric refuses. `whose` follows the row's number in the message,
/// and rows count from `first_row`.
pub(crate) fn check_rows(
    rows: Points<'_>,
    metric: Metric,
    whose: &str,
    first_row: usize,
) -> Result<()> {
    let Some(objection) = metric.definition().objection else { return Ok(()) };
    let form = metric.definition().form;
    let is_suspect = |row| form != RowForm::Coordinates || !rows.is_surely_moderate(row);
    check_suspects(rows, (whose, first_row), is_suspect, objection)
}

/// The same for any objection, among the rows that are suspect.
pub(crate) fn check_suspects(
    rows: Points<'_>,
    (whose, first_row): (&str, usize),
    is_suspect: impl Fn(usize) -> bool + Sync,
    objection: impl Fn(&[f64]) -> Option<String> + Sync,
) -> Result<()> {
    let checked = parallel::map(rows.split_for_threads(), |share| {
        let mut values = vec![0.0; rows.columns()];
        share.into_iter().filter(|&row| is_suspect(row)).try_for_each(|row| {
            rows.widen_row(row, &mut values);
            objection(&values).map_or(Ok(()), |fault| {
                Err(Error::invalid(format!("row {}{whose} {fault}", first_row + row)))
            })
        })
    });
    checked.into_iter().collect()
}

/// Turns latitudes and longitudes into unit vectors.
pub(crate) fn to_sphere(degrees: Points<'_>) -> Result<Arc<dyn PointSource>> {
    let mut vectors = zeroed::<f64>(degrees.rows(), 3)?;
    let length = parallel::share_length(degrees.rows(), 1, 1 << 14);
    let shares = parallel::ranges(degrees.rows(), length);
    let jobs = shares.zip(vectors.axis_chunks_iter_mut(Axis(0), length)).collect();
    parallel::map(jobs, |(share, mut vectors)| {
        let mut pair = [0.0; 2];
        for (row, mut to) in share.zip(vectors.rows_mut()) {
            degrees.widen_row(row, &mut pair);
            to.assign(&ndarray::aview1(&unit_vector(pair[0], pair[1])));
        }
    });
    Ok(Arc::new(vectors))
}
