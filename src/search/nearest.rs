//! The entry to this layer. It serves the options that no strategy knows: a radius for each query,
//! and a periodic box.

use super::corpus::Corpus;
use super::follow::follow_route;
use super::found::{Delivery, Found, Held};
use super::periodic::wrap_around;
use crate::index::Rows;
use crate::model::{NO_MATCH, Result, Results, Search};

pub(crate) fn nearest(
    corpus: &Corpus,
    mut queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    if search.radii.is_none() && search.periodic.is_none() {
        return follow_route(corpus, queries, search, delivery);
    }
    let Found { held, mut report } =
        follow_route(corpus, queries.clone(), search, Delivery::WithQueries)?;
    let mut results = held.into_host()?;
    if let Some(periodic) = search.periodic {
        let queries = queries.move_to_host()?.points();
        wrap_around(corpus, queries, (search, periodic), &mut results, &mut report)?;
    }
    if search.radii.is_some() {
        cut_at_own_radii(&mut results, &search);
    }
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
