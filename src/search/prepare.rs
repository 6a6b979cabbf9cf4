//! Pays in advance for the searches that an index will have, by a rehearsal with some of its own points.

use super::corpus::Corpus;
use super::found::Delivery;
use super::nearest::nearest;
use crate::model::{Clouds, Error, Result, Search, Watcher};

/// Past so many queries a plan hardly changes, so more are rehearsed only while they take little work.
const LEAST_QUERIES: usize = 1 << 14;
const MOST_PRODUCTS: usize = 1 << 36;
const MOST_VALUES: usize = 1 << 27;

/// The ascending rows, among points of this shape, that stand in for so many queries.
pub(crate) fn rehearsed_rows(
    queries: usize,
    k: usize,
    (points, columns): (usize, usize),
) -> Result<Vec<u32>> {
    if queries == 0 || k == 0 {
        let message = format!(
            "the searches to prepare have {queries} queries and k = {k}; both must be at least 1"
        );
        return Err(Error::invalid(message));
    }
    let affordable =
        (MOST_PRODUCTS / points / columns).min(MOST_VALUES / (columns + 3 * k.min(points)));
    let count = queries.min(affordable.max(LEAST_QUERIES));
    Ok((0..count).map(|nth| (nth * points / count) as u32).collect())
}

pub(crate) fn prepare(corpus: &Corpus, queries: usize, k: usize) -> Result<()> {
    let clouds = &*corpus.blueprint.clouds;
    let (points, k) = (clouds.total_rows(), k.min(clouds.largest()));
    let rows = rehearsed_rows(queries, k, (points, corpus.space.columns))?;
    let start_of = |&offset: &usize| rows.partition_point(|&row| (row as usize) < offset);
    let sizes = clouds.offsets().windows(2).map(|ends| start_of(&ends[1]) - start_of(&ends[0]));
    let (clouds, unwatched) = ([clouds.clone(), Clouds::of_sizes(sizes)], Watcher::new(0, 0, None));

    let all = corpus.points(0..points)?;
    let own = if rows.len() == points { all } else { all.select(&rows)? };
    let box_lengths = &corpus.blueprint.box_lengths;
    let search = Search {
        prepares: true,
        box_lengths,
        ..Search::plain(corpus.space, k, &clouds, &unwatched)
    };
    nearest(corpus, own, search, Delivery::WithQueries).map(drop)
}
