//! Refuses a radius search whose result would be far too large, before the work is done.

use super::corpus::Corpus;
use super::found::Delivery;
use super::nearest::nearest;
use crate::index::Rows;
use crate::model::{NO_MATCH, QueryIndices, Result, Scatter, Search};

const SAMPLED_QUERIES: usize = 64;

/// The points are thinned out until a query that takes its fair share of the limit has this many.
const THINNED_SHARE: f64 = 256.0;

/// A sampled query's matches are counted up to so many fair shares.
const COUNTED_SHARES: f64 = 4.0;

/// A result that fits is refused with a chance below e to the minus this.
const CERTAINTY: f64 = 30.0;

/// Counts the matches of a sample of the queries among a sample of the points. If that shows more
/// than `allowed` matches in all beyond doubt, it gives an estimate that errs on the low side.
pub(super) fn forecast_excess(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    allowed: f64,
) -> Result<Option<f64>> {
    let (count, points) = (queries.rows(), search.point_clouds.total_rows());
    let fair_share = allowed / count as f64;
    let kept = (THINNED_SHARE / fair_share).min(1.0);
    let k = ((COUNTED_SHARES * fair_share * kept).ceil() as usize).clamp(1, points);

    let scatter = Scatter::new(points);
    let mut mask = vec![false; points];
    for row in (0..(points as f64 * kept) as usize).map(|position| scatter.row(position)) {
        mask[row] = search.mask.is_none_or(|own| own[row]);
    }
    let scatter = Scatter::new(count);
    let mut rows: Vec<u32> =
        (0..SAMPLED_QUERIES.min(count)).map(|position| scatter.row(position) as u32).collect();
    rows.sort_unstable();
    let listed = search.indices_of(&rows);
    let sample = Search { k, mask: Some(&mask), indices: QueryIndices::Listed(&listed), ..search };
    let found = nearest(corpus, queries.select(&rows)?, sample, Delivery::WithQueries)?;
    let found = found.held.into_host()?;

    // Each query adds at most 1 to `seen`, so Chernoff's bound applies.
    let seen = found.indices.iter().filter(|&&index| index != NO_MATCH).count() as f64 / k as f64;
    let expected = rows.len() as f64 * fair_share * kept / k as f64;
    let is_certain = seen > expected && seen * (seen / expected).ln() - seen + expected > CERTAINTY;
    Ok(is_certain.then_some(allowed * seen / expected))
}
