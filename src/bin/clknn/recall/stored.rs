//! Scores against ground truth that is in a file.

use std::path::Path;

use anyhow::{Result, ensure};
use clknn::{MAX_POINTS, NO_MATCH, formats};

use super::Score;
use super::found::{in_rows, queries_of};

/// Later entries of the truth count too, as far as its distances show that they tie with the k-th.
pub fn score(found_path: &Path, truth_path: &Path, k: Option<usize>) -> Result<Score> {
    let (found, (truth, distances)) =
        (formats::read_indices(found_path)?, formats::read_truth(truth_path)?);
    let queries = queries_of(&found).max(queries_of(&truth));
    let truth = in_rows((truth_path, truth), MAX_POINTS, queries, None)?;
    let found = in_rows((found_path, found), MAX_POINTS, queries, k)?;
    let (name, k, stored) = (truth_path.display(), found.ncols(), truth.ncols());
    ensure!(
        k <= stored,
        "{name} has {stored} neighbours for each query, and {k} are scored; see -k"
    );
    ensure!(
        distances.as_ref().is_none_or(|own| own.dim() == truth.dim()),
        "{name}: its indices and its distances differ in shape"
    );
    let mut score = Score { hits: 0, neighbours: 0, queries, k };
    for (query, (found, truth)) in found.rows().into_iter().zip(truth.rows()).enumerate() {
        let is_tied = |at: usize| {
            distances.as_ref().is_some_and(|own| own[[query, at]] == own[[query, k - 1]])
        };
        let right = truth
            .iter()
            .enumerate()
            .take_while(|&(at, &index)| index != NO_MATCH && (at < k || is_tied(at)));
        let mut found = found.to_vec();
        found.sort_unstable();
        score.hits +=
            right.clone().filter(|(_, index)| found.binary_search(index).is_ok()).take(k).count();
        score.neighbours += right.take(k).count();
    }
    Ok(score)
}
