//! Sorts a search's queries by the labels that they may find, so that each label's rows are met once.

use ndarray::ArrayView2;

use super::room::{collected, reserved};
use crate::model::Result;

/// Ascending rows of the queries, which may all find the rows with these distinct labels. A query with several labels
/// may be among several askers, which then have no label in common.
pub(super) struct Askers {
    pub rows: Vec<u32>,
    /// `None` for any.
    pub labels: Option<Vec<i64>>,
}

/// The labels have a row for each of so many queries, or one for all.
pub(super) fn askers_of(
    labels: Option<ArrayView2<'_, i64>>,
    queries: usize,
) -> Result<Vec<Askers>> {
    let all = |labels| Ok(vec![Askers { rows: collected(queries, 0..queries as u32)?, labels }]);
    let labels = match labels {
        _ if queries == 0 => return Ok(Vec::new()),
        None => return all(None),
        Some(labels) => labels,
    };
    let pairs = labels.indexed_iter().map(|((row, _), &label)| (label, row as u32));
    let mut pairs = collected(labels.len(), pairs)?;
    pairs.sort_unstable();
    pairs.dedup();
    if labels.nrows() == 1 {
        return all(Some(collected(pairs.len(), pairs.iter().map(|pair| pair.0))?));
    }

    type Run<'a> = &'a [(i64, u32)];
    fn rows_of(run: Run<'_>) -> impl Iterator<Item = u32> {
        run.iter().map(|pair| pair.1)
    }
    let mut runs = collected(pairs.len(), pairs.chunk_by(|one, next| one.0 == next.0))?;
    runs.sort_unstable_by(|one, other| rows_of(one).cmp(rows_of(other)));
    let mut askers = reserved(runs.len())?;
    for alike in runs.chunk_by(|one, next| rows_of(one).eq(rows_of(next))) {
        let labels = Some(collected(alike.len(), alike.iter().map(|run| run[0].0))?);
        askers.push(Askers { rows: collected(alike[0].len(), rows_of(alike[0]))?, labels });
    }
    Ok(askers)
}
