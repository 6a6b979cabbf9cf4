//! The entry for the k nearest. It serves the one option that their strategies do not know: a radius for
//! each query.

use super::corpus::Corpus;
use super::follow::follow_route;
use super::found::{Delivery, Found, Held};
use crate::index::Rows;
use crate::model::{NO_MATCH, Result, Results, Search};

pub(crate) fn nearest(
    corpus: &Corpus,
    queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    if search.radii.is_none() {
        return follow_route(corpus, queries, search, delivery);
    }
    let Found { held, report } = follow_route(corpus, queries, search, Delivery::WithQueries)?;
    let mut results = held.into_host()?;
    cut_at_own_radii(&mut results, &search);
    Ok(Found { held: Held::Host(results), report })
}

fn cut_at_own_radii(Results { indices, distances }: &mut Results, search: &Search<'_>) {
    for ((row, rank), distance) in distances.indexed_iter_mut() {
        let radius = search.radius_of(row);
        if *distance > radius || radius.is_nan() {
            (indices[[row, rank]], *distance) = (NO_MATCH, f64::INFINITY);
        }
    }
}
